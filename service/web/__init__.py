"""What every route shares: bounded requests, problem replies and dependencies."""
