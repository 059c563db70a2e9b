"""An earlier version's alphas as the starting point of a fit.

Support vectors are found again by their values, not by row number, so the new dataset may extend
the old one, reorder it or leave rows out.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

import solver
from service.errors import ServiceCode
from service.models.pipeline import Pipeline
from service.models.storage_format import load_pipeline
from service.models.store import read_pipeline_bytes
from service.storage.database import Database
from service.training.plan import Plan
from service.training.spec import TrainSpec
from solver.arrays import Ints, Matrix, csr_array
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Table


def earlier_pipeline(database: Database, model: str, number: int, plan: Plan) -> Pipeline:
    """The version that `warm_start` names, if it can start this plan."""
    subject = f"`warm_start` names version {number} of {quoted(model)}"
    try:
        with database.read() as connection:
            earlier = load_pipeline(read_pipeline_bytes(connection, model, number))
    except ProblemError as error:
        if error.code != ServiceCode.VERSION_NOT_FOUND:
            raise
        raise ProblemError(
            Code.INVALID_REQUEST, f"{subject}, which does not exist; name another, or remove it."
        ) from error
    if earlier.model.basis is not None:
        raise ProblemError(
            Code.INVALID_REQUEST, f"{subject}, which is a network and has no alphas; remove it."
        )
    available = plan.schema.other_columns.union(plan.schema.names)
    both_sparse = earlier.schema.sparse and plan.schema.sparse
    readable = both_sparse or available.issuperset(earlier.schema.names)
    if earlier.target.task != plan.target.task or not readable:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"{subject}, which has another task, or features that this dataset lacks; remove it.",
        )
    return earlier


def starting_machines(
    database: Database, spec: TrainSpec, table: Table, plan: Plan
) -> tuple[list[solver.Machine], list[Notice]]:
    """The machines of the `warm_start` version, in terms of the plan's examples and classes."""
    if spec.warm_start is None:
        return [], []
    try:
        earlier = earlier_pipeline(database, spec.model, spec.warm_start, plan)
        inputs = earlier.schema.read(table).matrix[plan.examples.rows]
    except ProblemError as error:
        # Deleted since the job was accepted, or its columns have other types now.
        return [], [notice(WarningCode.COLD_START, f"The fit starts cold: {error.detail}")]
    example_of = _find_rows(earlier.model.support_vectors, earlier.encoder.encode(inputs))
    labels = LabelIndex(plan.target.classes)
    codes: dict[int | None, int | None] = {None: None}
    for old, label in enumerate(earlier.target.classes):
        if (new := labels.find(label)) is not None:
            codes[old] = new
    machines = []
    for machine in earlier.model.machines:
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
        return machines, []
    message = (
        f"Only {n_found} of the earlier version's {len(example_of)} support vectors are among "
        "these rows, so `warm_start` saves little."
    )
    return machines, [notice(WarningCode.COLD_START, message)]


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
