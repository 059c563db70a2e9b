"""From a file to a fitted, scored and portable model, with no HTTP, SQL, settings or processes."""
