"""The routes that an operator watches: health and metrics."""
