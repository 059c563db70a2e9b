"""Splitting rows into cells of nearby rows, each small enough for the exact solver."""
