"""Scoring a training request on held-out folds."""
