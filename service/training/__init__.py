"""From a training request to a fitted pipeline."""
