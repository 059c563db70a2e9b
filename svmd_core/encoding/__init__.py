"""From a table's columns to the matrix that a learner sees: one unit per column encoder."""
