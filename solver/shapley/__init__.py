"""Shapley values of a decision function against one reference row.

A player is a run of adjacent columns. A coalition's worth is f at the row that takes the
coalition's columns from x and all others from the reference.
"""
