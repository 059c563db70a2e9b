"""Training and cross-validation as durable background jobs."""
