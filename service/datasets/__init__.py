"""Immutable tables of rows: upload, typing and storage."""
