"""Scoring a request on held-out rows, and searching for its best parameters."""
