"""Whether rows look like those that a model knows: summaries of rows, and tests on them."""
