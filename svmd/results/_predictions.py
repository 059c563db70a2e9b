"""Predictions."""

from pydantic import Field

from svmd.results._base import Label, Notice, Result


class Prediction(Result):
    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    decision: list[list[float]] | None = None
    distance: list[list[float]] | None = None
    probability: list[list[float]] | None = None
    kept: list[dict[str, Label | None]] | None = None
    next_offset: int | None = None
    warnings: list[Notice]


class CsvPrediction(Result):
    """Predictions as CSV with a header. Text that looks like a formula starts with a '."""

    model: str
    version: int
    text: str = Field(repr=False)
    next_offset: int | None = None
    warnings: list[Notice]
