"""What an operator watches: metrics, logs and the list of live processes."""
