"""The HTTP server, and what every route shares: limits, problem replies and resources."""
