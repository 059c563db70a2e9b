"""Warnings that a model is useless, or that its score promises too much."""
