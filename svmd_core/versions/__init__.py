"""A model with its description, and training or updating one from start to end."""
