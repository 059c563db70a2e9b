"""A model to try on a fresh server."""
