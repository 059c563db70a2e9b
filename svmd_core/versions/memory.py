"""Whether a checked request can fit in a given memory.

The estimate is a lower bound, so a request that would fit is never refused. It adds up the rows as
they are read, their encoded matrix and what the learner says it takes, all judged from a sample.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from solver.arrays import Ints, csr_array
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import ProblemError
from svmd_core.learners.data import FitSize
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.preprocessing import column_scale
from svmd_core.tables.table import Table
from svmd_core.versions.training import CheckedRequest

_SAMPLE_ROWS = 600
_STANDARD_ERRORS = 3
_MOST_BYTES_PER_CELL = 200
"""Far more than any job takes, but for the distances between a few thousand rows."""
_MOST_BYTES_PER_PAIR, _MOST_PAIRED_ROWS = 8, 10_000


@dataclass(frozen=True)
class Shortfall:
    needed: int
    needed_with_cells: int | None
    """None if the learner has cells already, or cannot have them."""


def find_shortfall(checked: CheckedRequest, room: int, *, fits_all_rows: bool) -> Shortfall | None:
    """None if it may fit in `room` bytes. Without `fits_all_rows`, only folds are fitted."""
    plan, table = checked.plan, checked.table
    n_cells = table.n_cells + table.n_rows * plan.encoder.dense_width
    of_pairs = _MOST_BYTES_PER_PAIR * min(table.n_rows, _MOST_PAIRED_ROWS) ** 2
    if _MOST_BYTES_PER_CELL * n_cells + of_pairs <= room or plan.learner.takes_kernel_values:
        return None
    try:
        estimate = _Estimate.of(checked, fits_all_rows)
    except ProblemError:  # The job itself will say what is wrong with these rows, if anything is.
        return None
    cv_plan, n_rows = checked.cv_plan, estimate.n_rows
    candidates = [plan.with_params(each) for each in (cv_plan and cv_plan.grid) or [{}]]

    def least(candidates: list[TrainingPlan], n_distinct: int) -> int:
        return min(estimate.n_bytes(each, n_distinct) for each in candidates)

    if least(candidates, n_rows) <= room:
        return None
    # The solver merges equal rows. Counting them reads every row, so it is done only if it decides.
    n_distinct = 0 if least(candidates, 0) > room else estimate.count_distinct(plan, table)
    if (needed := least(candidates, n_distinct)) <= room:
        return None
    if dict(plan.learner).get("cells") or not plan.learner.can_vary("cells", {}):
        return Shortfall(needed, None)
    return Shortfall(needed, least([c.with_params({"cells": "auto"}) for c in candidates], 0))


@dataclass(frozen=True, eq=False)
class _Estimate:
    encoder: TableEncoder
    """Fitted to the sample, so it has no more columns than the job's will."""
    n_rows: int
    """Of the largest fit."""
    bytes_read: int
    entries_per_row: float
    dense_width: int | None
    """None if the matrix may be sparse."""
    may_stop_early: bool

    @classmethod
    def of(cls, checked: CheckedRequest, fits_all_rows: bool) -> Self:
        plan, cv_plan, table = checked.plan, checked.cv_plan, checked.table
        n_rows = n_examples = len(plan.examples.rows)
        if cv_plan and not fits_all_rows:
            n_rows = len(cv_plan.folds[len(cv_plan.folds) - 1].train)
        rows = _sample(table, plan.examples.rows)
        inputs = plan.encoder.read_matched(table.take(rows), [])
        # If a grid varies the scale, the winner's may be one that keeps every zero.
        varies = cv_plan is not None and any("scale" in each for each in cv_plan.grid or ())
        scale = "none" if varies else column_scale(plan.preprocessing.scale)
        encoder = plan.encoder.fit(inputs, np.ones(len(rows)), scale)
        entries = np.diff(csr_array(encoder.encode_unchecked(inputs)).indptr)
        # A few long texts may have made the sample's mean too high.
        doubt = _STANDARD_ERRORS * entries.std() / np.sqrt(len(rows))
        trust = max(0.0, float(1 - doubt / (entries.mean() or 1)))
        pairs = zip(encoder.encoders, inputs.values, strict=True)
        held = sum(each.bytes_held(own) for each, own in pairs)
        match encoder.encoders:
            case [NumberEncoder(keeps_values=True)]:
                held = 0
        # All the rows may have so many more categories that their matrix is sparse.
        is_sparse = encoder.is_sparse_for(n_rows) or (
            not plan.encoder.sparse and plan.encoder.is_sparse_for(n_rows)
        )
        return cls(
            encoder,
            n_rows,
            bytes_read=int(trust * held * n_examples / len(rows)),
            entries_per_row=trust * float(entries.mean()),
            dense_width=None if is_sparse else encoder.width,
            may_stop_early=checked.request.time_limit is not None,
        )

    def n_bytes(self, plan: TrainingPlan, n_distinct: int) -> int:
        steps, width, entries = plan.preprocessing, self.encoder.width, self.entries_per_row
        matrix = encoded = 8 * self.dense_width if self.dense_width else 12 * entries
        if steps.reduces:
            # The selected columns may be nearly empty, and components are dense.
            width, entries = plan.width, steps.pca.components or 0
            matrix = 8 * entries
        n_classes = len(plan.target.classes)
        size = FitSize(self.n_rows, n_distinct, width, entries, n_classes, self.may_stop_early)
        of_fit = self.n_rows * matrix + plan.learner.least_bytes(size)
        return self.bytes_read + int(max(self.n_rows * encoded, of_fit))

    def count_distinct(self, plan: TrainingPlan, table: Table) -> int:
        """The fewest that the largest fit can have."""
        if plan.preprocessing.reduces:
            return 0
        mix, marks = np.random.default_rng(0).random(self.encoder.width), []
        for _, piece in table.pieces(self.encoder.dense_width):
            x = self.encoder.encode_unchecked(self.encoder.read_matched(piece, []))
            # As a sparse product, since BLAS may round equal rows differently.
            marks.append(np.asarray(csr_array(x) @ mix))
        n_left_out = len(plan.examples.rows) - self.n_rows
        return max(0, len(np.unique(np.concatenate(marks)[plan.examples.rows])) - n_left_out)


def _sample(table: Table, rows: Ints) -> Ints:
    cheap = np.intersect1d(table.sample_rows, rows, assume_unique=True)
    if len(cheap) >= _SAMPLE_ROWS // 10:
        return cheap
    return np.sort(np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE_ROWS), False))
