"""The geometry of the charts. `templates/charts.html` draws it."""
