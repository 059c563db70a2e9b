"""Calculators for learning theory, which need no stored model."""
