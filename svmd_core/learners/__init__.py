"""From a matrix to a fitted model: one unit per family of learners."""
