"""A request checked against a table; fitting it; predicting; and the stored form."""
