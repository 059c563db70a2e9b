"""From a table's columns to the matrix that the solver sees."""
