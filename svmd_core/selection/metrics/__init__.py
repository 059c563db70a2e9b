"""Scores of predictions against the truth. Every row counts once, whatever its weight."""
