"""Predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from svmd.results._base import Label, Notice, Result
from svmd.results._explanations import Explanation, Term, explanation_columns
from svmd.results._frames import FrameColumn, Tabular, label_text, record_columns

_OUTLIER_AND_INLIER = (-1, 1)


class Prediction(Result, Tabular):
    """As a frame, it has a row per prediction, and the columns of the server's CSV."""

    model: str
    version: int
    predictions: list[Label]
    classes: list[Label] | None = None
    decision: list[list[float]] | None = None
    distance: list[list[float]] | None = None
    class_score: list[list[float]] | None = None
    probability: list[list[float]] | None = None
    interval: list[list[float]] | None = None
    coverage: float | None = None
    kept: list[dict[str, Label | list[float] | None]] | None = None
    contributions: list[list[list[float]]] | None = None
    terms: list[list[list[Term]]] | None = None
    reference: dict[str, Any] | None = None
    explanation: Explanation | None = None
    next_offset: int | None = None
    warnings: list[Notice]

    def _columns(self) -> list[FrameColumn]:
        outputs = list(self._output_columns())
        output_names = {column.name for column in outputs}
        kept = record_columns(self.kept or ())
        taken = output_names | {column.name for column in kept}
        for position, column in enumerate(kept):
            if (name := column.name) in output_names:
                while name in taken:
                    name = f"kept_{name}"
                kept[position] = replace(column, name=name)
        return kept + outputs

    def _output_columns(self) -> Iterator[FrameColumn]:
        yield FrameColumn("prediction", self.predictions, possible=self.classes or ())
        if self.probability is not None:
            for position, label in enumerate(self.classes or _OUTLIER_AND_INLIER):
                values = [row[position] for row in self.probability]
                yield FrameColumn(f"probability_{label_text(label)}", values)
        if self.interval is not None:
            for position, end in enumerate(("low", "high")):
                yield FrameColumn(f"interval_{end}", [row[position] for row in self.interval])
        # A list from a newer server is taken for an output if it has an entry for each row.
        others = {"decision": self.decision, "distance": self.distance}
        others |= {"class_score": self.class_score, **(self.model_extra or {})}
        for name, rows in others.items():
            if isinstance(rows, list) and rows and len(rows) == len(self.predictions):
                yield from _spread(name, rows)
        if self.explanation is not None and self.contributions:
            yield from explanation_columns(self.explanation, self.contributions, self.terms)


class CsvPrediction(Result):
    """Predictions as CSV with a header. An apostrophe precedes text that looks like a formula."""

    model: str
    version: int
    text: str = Field(repr=False)
    next_offset: int | None = None
    warnings: list[Notice]


def _spread(name: str, rows: Sequence[Any]) -> Iterator[FrameColumn]:
    """Lists of one length become the columns NAME_0, NAME_1, …, or NAME if that length is 1."""
    if not all(isinstance(row, list) and row and len(row) == len(rows[0]) for row in rows):
        yield FrameColumn(name, rows)
        return
    for position, values in enumerate(zip(*rows, strict=True)):
        yield from _spread(name if len(rows[0]) == 1 else f"{name}_{position}", values)
