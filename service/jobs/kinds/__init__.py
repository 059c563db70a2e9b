"""One unit per kind of job: its route, its checks and its work."""
