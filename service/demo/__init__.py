"""The table that a fresh server can be tried on."""
