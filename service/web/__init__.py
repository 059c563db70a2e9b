"""What every route shares: request limits, problem replies and the app's resources."""
