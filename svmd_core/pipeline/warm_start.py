"""An earlier version's alphas as the starting point of a fit.

Support vectors are found again by their values, not by row number, so the new dataset may extend
the old one, reorder it or leave rows out. A precomputed kernel has only the row numbers to go by.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

import solver
from solver.arrays import Ints, Matrix, csr_array
from svmd_core.errors import Code, ProblemError
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Table


@dataclass(frozen=True, eq=False)
class WarmStart:
    machines: Sequence[solver.Machine] = ()
    """In terms of the plan's examples and classes."""
    warnings: Sequence[Notice] = ()

    @classmethod
    def cold(cls, cause: ProblemError) -> Self:
        return cls(
            warnings=[notice(WarningCode.COLD_START, f"The fit starts cold: {cause.detail}")]
        )


def require_warm_start(earlier: Pipeline, plan: TrainingPlan, subject: str) -> None:
    """`subject` begins the message, and names the earlier version."""
    if not earlier.model.vectors_are_rows:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"{subject}, which is a network or only weights, and has no alphas; remove it.",
        )
    schema = plan.encoder.schema
    both_sparse = earlier.schema.sparse and schema.sparse
    readable = both_sparse or schema.other_columns.union(schema.names) >= set(earlier.schema.names)
    if earlier.target.task != plan.target.task or not readable:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"{subject}, which has another task, or features that this dataset lacks; remove it.",
        )


def warm_start(earlier: Pipeline, table: Table, plan: TrainingPlan) -> WarmStart:
    example_of = _find_examples(earlier, table, plan.examples.rows)
    labels = LabelIndex(plan.target.classes)
    codes: dict[int | None, int | None] = {None: None}
    for old, label in enumerate(earlier.target.classes):
        if (new := labels.find(label)) is not None:
            codes[old] = new

    machines = []
    for machine in earlier.model.starting_machines():
        if machine.positive in codes and machine.negative in codes:
            found = example_of[machine.support] >= 0
            machines.append(
                replace(
                    machine,
                    positive=codes[machine.positive],
                    negative=codes[machine.negative],
                    support=example_of[machine.support][found],
                    alphas=machine.alphas[found],
                    signs=machine.signs[found],
                )
            )
    n_found = np.count_nonzero(example_of >= 0)
    if 2 * n_found >= len(example_of):
        return WarmStart(machines)
    message = (
        f"Only {n_found} of the earlier version's {len(example_of)} support vectors are among "
        "these rows, so `warm_start` saves little."
    )
    return WarmStart(machines, [notice(WarningCode.COLD_START, message)])


def _find_examples(earlier: Pipeline, table: Table, rows: Ints) -> Ints:
    """Each earlier support vector's position in `rows`, or −1."""
    model = earlier.model
    if model.takes_kernel_values:
        support_rows = model.expansion.support_rows
        return np.where(np.isin(support_rows, rows), np.searchsorted(rows, support_rows), -1)
    inputs = earlier.encoder.read(table).take(rows)
    return _find_rows(model.vectors, earlier.preprocess_unchecked(inputs))


def _find_rows(wanted: Matrix, among: Matrix) -> Ints:
    """Where each wanted row is, or −1. The k-th copy of a row is matched with its k-th copy."""
    places = defaultdict(list)
    for place, key in reversed(list(enumerate(_row_keys(among)))):
        places[key].append(place)
    return np.array([places[key].pop() if places[key] else -1 for key in _row_keys(wanted)], int)


def _row_keys(x: Matrix) -> list[bytes]:
    rows = csr_array(x).sorted_indices()
    entries = np.column_stack((rows.indices, rows.data))
    return [entries[start:stop].tobytes() for start, stop in pairwise(rows.indptr.tolist())]
