"""The rows to train on: those with a positive weight and, where one is needed, a target."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix
from svmd_core.encoding.table_encoder import Inputs, TableEncoder
from svmd_core.errors import Code, ProblemError, numbering_rows, quoted
from svmd_core.learners.options import LARGEST_MAGNITUDE
from svmd_core.notices import Notice
from svmd_core.pipeline.features import require_column
from svmd_core.pipeline.target_column import missing_target_warning
from svmd_core.tables.table import Column, Table
from svmd_core.transforms.chain import Chain


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Inputs
    y: Floats
    """Class codes or regression values; NaN for a one-class row without a label of ±1."""
    weights: Floats
    rows: Ints
    """Their positions in the table."""

    def take(self, which: Ints) -> "Examples":
        return Examples(
            self.inputs.take(which), self.y[which], self.weights[which], self.rows[which]
        )

    def read_now(self) -> None:
        """Inputs that were to be read at their first use then need their table no more."""
        len(self.inputs.values)

    def encoded_by(self, encoder: TableEncoder, transforms: Chain) -> Matrix:
        with numbering_rows(self.rows):
            return transforms.apply(encoder.encode(self.inputs))


def usable_rows(weights: Floats, target: Column | None) -> tuple[Ints, list[Notice]]:
    rows = np.flatnonzero(weights > 0 if target is None else (weights > 0) & ~target.missing)
    if not len(rows):
        raise ProblemError(
            Code.NO_ROWS, "No row has both a target value and a positive weight; add some."
        )
    return rows, [] if target is None else missing_target_warning(target)


def read_weights(
    name: str | None, table: Table, target: Column | None, left_out: Bools | None = None
) -> Floats:
    """Rows that are `left_out` for another reason need no weight, and get 0."""
    if name is None:
        return np.ones(table.n_rows)
    column = require_column(table, name, "weight")
    subject = f"The weight column {quoted(column.name)}"
    if column.type != "number" or (target is not None and column.name == target.name):
        raise ProblemError(
            Code.INVALID_WEIGHT,
            f"{subject} is the target or is not numeric; name another.",
            column=column.name,
        )
    weights = column.values
    if left_out is not None:
        weights = np.where(left_out & column.missing, 0.0, weights)
    valid = (weights >= 0) & (weights <= LARGEST_MAGNITUDE)
    if not valid.all():
        raise ProblemError(
            Code.INVALID_WEIGHT,
            f"{subject} is missing, negative or too large in row {valid.argmin()}; "
            f"give every row a weight from 0 to {LARGEST_MAGNITUDE}.",
            row=int(valid.argmin()),
            column=column.name,
        )
    return weights
