"""Delivering recorded events to the operator's receiver."""
