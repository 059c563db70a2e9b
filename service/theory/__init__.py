"""Learning theory: diagnostics of a version, and the bounds behind them."""
