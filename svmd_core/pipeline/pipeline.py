"""A fitted model with all that prediction needs."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from solver.arrays import Floats, Matrix
from svmd_core.cancellation import is_cancellable, stop_if_cancelled
from svmd_core.drift.summary import Summary
from svmd_core.encoding.interface import EncodedColumn
from svmd_core.encoding.ranges import Ranges
from svmd_core.encoding.schema import InputSchema
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.learners.model import FittedModel
from svmd_core.limits import Limits
from svmd_core.pipeline.target import Target
from svmd_core.steps import Steps, finish
from svmd_core.transforms.chain import Chain

_CELLS_PER_BATCH = 2**23
"""Bounds the memory that encoding a large request takes."""
_ROWS_PER_BATCH = 2**13
"""Bounds the work between two chances to cancel."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    encoder: TableEncoder
    target: Target
    model: FittedModel
    transforms: Chain = field(default_factory=Chain)
    """Between the encoder and the model."""
    _: KW_ONLY
    ranges: Ranges | None = None
    """None before storage format 3, and for a model that LIBSVM trained."""
    threshold: float | None = None
    """The decision value above which the later of two classes is predicted."""
    residuals: Floats | None = None
    """A regression's absolute out-of-fold errors, ascending."""
    summary: Summary | None = None
    """What drift is measured against. None for a model that was trained elsewhere, or before
    storage format 3, until it is given a reference."""

    @property
    def schema(self) -> InputSchema:
        return self.encoder.schema

    @property
    def width(self) -> int:
        """Of the rows that the model sees."""
        return self.transforms.width(self.encoder.width)

    @cached_property
    def dense_width(self) -> int:
        """The most cells that one row takes on its way to the model, whatever its values are."""
        return max(
            [self.encoder.dense_width, *(step.dense_width for step in self.transforms.steps)]
        )

    def used_columns(self) -> list[EncodedColumn]:
        """The encoded columns that were selected; without selection, all of them."""
        kept = self.transforms.kept
        return self.encoder.columns() if kept is None else self.encoder.columns_at(kept)

    def preprocess(self, inputs: Inputs) -> Matrix:
        """The rows as the model sees them. Refuses one that overflows."""
        return self.transforms.apply(self.encoder.encode(inputs))

    def preprocess_unchecked(self, inputs: Inputs) -> Matrix:
        return self.transforms.apply_unchecked(self.encoder.encode_unchecked(inputs))

    def facts(self) -> dict[str, Any]:
        """The fields of a version's description that its pipeline determines."""
        target, selected = self.target, None
        if self.transforms.kept is not None:
            selected = list(dict.fromkeys(column.title() for column in self.used_columns()))
        return {
            "task": target.task,
            "target": target.name,
            "sparse": self.schema.sparse,
            "features": list(self.schema.features),
            "selected": selected,
            "classes": list(target.classes) if target.task == "classification" else None,
            "positive": target.positive_label,
            "n_support": self.model.vectors.shape[0],
            "n_cells": self.model.n_cells,
            "n_residuals": None if self.residuals is None else self.residuals.size,
        }

    def require_room(self, n_rows: int, limits: Limits) -> None:
        """Many classes mean very many machines, each with a value for every row."""
        n_machines = self.model.n_outputs
        if n_rows * n_machines > limits.max_dense_cells:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"{n_rows} rows × {n_machines} machines exceed the limit of "
                f"{limits.max_dense_cells} decision values; use fewer rows, or raise "
                "SVMD_MAX_DENSE_CELLS.",
            )

    def decision(self, inputs: Inputs) -> Floats:
        """One value per row and machine."""
        return finish(self.decision_in_steps(inputs))

    def decision_in_steps(self, inputs: Inputs) -> Steps[Floats]:
        stop_if_cancelled()
        n_rows, step = inputs.n_rows, _CELLS_PER_BATCH // (self.dense_width + 1) + 1
        if n_rows > _ROWS_PER_BATCH and is_cancellable():
            step = min(step, _ROWS_PER_BATCH)
        if 0 < n_rows <= step:
            x = self.preprocess(inputs)
            yield
            return self.model.decision(x)
        decision = np.empty((n_rows, self.model.n_outputs))
        for start in range(0, n_rows, step):
            stop_if_cancelled()
            rows = np.arange(start, min(start + step, n_rows))
            with numbering_rows(rows):
                decision[rows] = self.model.decision(self.preprocess(inputs.take(rows)))
        return decision

    def predict(self, decision: Floats, threshold: float | None = None) -> Floats:
        """Codes into `target.classes`, or regression values in the target's units.

        A request's `threshold` is a probability, and overrides the stored one.
        """
        if threshold is None and self.threshold is not None:
            return (decision[:, 0] > self.threshold).astype(np.float64)
        if threshold is None:
            return self.target.decode(self.model.predict(decision))
        positive = self.target.positive
        if positive is None or not self.model.calibrated:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`threshold` needs a two-class version trained with `learner.probability`; "
                "remove it, or train one.",
            )
        reached = self.model.probability(decision)[:, positive] >= threshold
        return np.where(reached, float(positive), float(1 - positive))

    def lay_out(self) -> int:
        """Prepare for the first prediction, and return about how many bytes are then in use."""
        of_encoders = sum(encoder.lay_out() for encoder in self.encoder.encoders)
        of_ranges = 0 if self.ranges is None else self.ranges.n_bytes
        of_residuals = 0 if self.residuals is None else self.residuals.nbytes
        of_preprocessing = self.encoder.n_bytes + of_encoders + self.transforms.n_bytes
        of_summary = 0 if self.summary is None else self.summary.n_bytes
        return of_preprocessing + self.model.lay_out() + of_ranges + of_residuals + of_summary
