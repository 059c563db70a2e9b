"""The web console: server-rendered pages over the same logic as the API."""
