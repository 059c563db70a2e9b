"""Answering with a stored version."""
