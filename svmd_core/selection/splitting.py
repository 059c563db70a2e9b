"""From a `cv` request and its columns to folds, or to the reason why there can be none."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.pipeline.features import require_column
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection import folds
from svmd_core.selection.folds import Folds
from svmd_core.selection.request import MAX_FOLDS, CvSpec
from svmd_core.tables.table import Table


@dataclass(frozen=True, eq=False)
class Splitter:
    cv: CvSpec
    values: Floats | None
    """Each example's value in the fold, group or time column."""

    @classmethod
    def of(cls, cv: CvSpec, plan: TrainingPlan, table: Table) -> Self:
        for field, name in cv.splitting_columns().items():
            column, rows = require_column(table, name, f"cv.{field}"), plan.examples.rows
            allowed = ("datetime", "number") + (() if cv.time_column else ("category", "boolean"))
            if column.type not in allowed or cv.time_column == plan.target.name == name:
                raise ProblemError(
                    Code.INVALID_REQUEST,
                    f"`cv.{field}` names {quoted(name)}, which is "
                    f"{'the target' if column.type in allowed else f'a {column.type}'}; name "
                    f"another column, of type {' or '.join(allowed)}.",
                    column=name,
                )
            if (missing := column.missing[rows]).any():
                row = int(rows[missing.argmax()])
                raise ProblemError(
                    Code.INVALID_VALUE,
                    f"Row {row} has no value in {quoted(name)}, the `cv.{field}`; "
                    "give every row one.",
                    row=row,
                    column=name,
                )
            return cls(cv, column.values[rows])
        return cls(cv, None)

    def split(self, plan: TrainingPlan, rows: Ints) -> Folds:
        """The folds that a search over these examples runs on."""
        cv = self.cv
        if cv.holdout is not None:
            return self._split(plan, rows, cv.holdout, cv.repeats or 1, "holdout")
        if cv.fold_column is None and cv.folds != "loo":
            return self._split(plan, rows, cv.folds or 5, cv.repeats or 1, "folds")
        units = self._units(rows, 2, "folds")
        if units is not None and (n_folds := int(units.max()) + 1) > MAX_FOLDS:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"The column gives {n_folds} folds and the limit is {MAX_FOLDS}; "
                "use it as `cv.group_column`, with a number of `cv.folds`.",
            )
        return Folds(rows, None if units is None else units[np.newaxis])

    def split_outer(self, plan: TrainingPlan, rows: Ints) -> Folds | None:
        count = self.cv.outer_folds
        return None if count is None else self._split(plan, rows, count, 1, "outer_folds")

    def units(self, rows: Ints) -> Ints | None:
        """The rank of each row's value in the column. Rows of one rank are never separated."""
        if self.values is None:
            return None
        return np.unique(self.values[rows], return_inverse=True)[1]

    def _split(
        self, plan: TrainingPlan, rows: Ints, wanted: int | float, n_repeats: int, field: str
    ) -> Folds:
        """`wanted` is a number of folds, or the share to hold out."""
        forward = self.cv.time_column is not None
        units = self._units(rows, wanted + forward if isinstance(wanted, int) else 2, field)
        if forward:
            assert units is not None
            return Folds(rows, folds.periods(units, wanted)[np.newaxis], forward=True)
        strata = plan.examples.y[rows] if plan.target.classes else np.zeros(len(rows))

        def deal(seed: int) -> Ints:
            if isinstance(wanted, int):
                if units is None:
                    return folds.deal_rows(strata, wanted, seed)
                return folds.deal_groups(units, strata, wanted, seed)
            if units is None:
                return folds.hold_out_rows(strata, wanted, seed)
            return folds.hold_out_groups(units, wanted, seed)

        # Seeds end below 2³², so no other request's folds are a later repeat of these.
        return Folds(rows, np.array([deal(plan.seed + (k << 32)) for k in range(n_repeats)]))

    def _units(self, rows: Ints, needed: int, field: str) -> Ints | None:
        units = self.units(rows)
        available = len(rows) if units is None else int(units.max()) + 1
        if available < needed:
            noun = "rows" if units is None else "times" if self.cv.time_column else "groups"
            remedy = "add" if field == "holdout" else "ask for fewer folds, or add"
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`cv.{field}` needs more than the {available} {noun} that there are to split; "
                f"{remedy} {noun}.",
            )
        return units
