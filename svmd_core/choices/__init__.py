"""What `auto` settles: one unit for each decision that a request leaves open."""
