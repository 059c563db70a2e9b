"""Training, cross-validation and updates as durable background jobs."""
