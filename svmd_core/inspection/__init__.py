"""Looking into a fitted model: its numbers, diagnostics, scores and pictures."""
