"""Tables in memory: columns, their types, and how cells are read as those types."""
