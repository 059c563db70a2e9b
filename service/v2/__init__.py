"""The Open Inference Protocol V2, as a thin layer on the predictor."""
