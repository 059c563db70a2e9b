"""Recursive feature elimination (Guyon, Weston, Barnhill and Vapnik, 2002)."""

from dataclasses import replace

import numpy as np

import solver
from solver.arrays import Floats, Ints, csr_array
from svmd_core.budget import Budget
from svmd_core.learners.data import TrainingData
from svmd_core.learners.outcomes import solver_errors_as_problems
from svmd_core.notices import Notice, WarningCode, notice

_HALVED_ABOVE = 1000
_CELLS_PER_BATCH = 2**22
_OUT_OF_TIME = "Recursive elimination was cut short by `time_limit`; it may do better with more."


@solver_errors_as_problems()
def rank_by_elimination(
    data: TrainingData, least: int, budget: Budget
) -> tuple[Ints, list[Notice]]:
    """The columns, last to be dropped first. The first k survive to size k, for any k ≥ `least`.

    Each round fits a linear SVM with C = 1 and drops the columns with the least Σ w² over its
    machines: half of them while there are very many, and then a tenth.
    """
    kind = solver.CSVC if data.classes else solver.EpsilonSVR
    ranking, size = np.arange(data.x.shape[1]), data.x.shape[1]
    start: list[solver.Machine] = []
    while size > least:
        columns = np.sort(ranking[:size])
        model = solver.fit(
            kind(kernel=solver.Linear(), C=1.0),
            data.x[:, columns],
            data.y,
            data.weights,
            start=start,
            time_limit=budget.seconds_left(),
            threads=budget.threads(),
        ).model
        ranking[:size] = columns[np.argsort(-_squared_weights(model), kind="stable")]
        if budget.expired():
            return ranking, [notice(WarningCode.TIME_LIMIT, _OUT_OF_TIME)]
        start = [replace(each, support=model.support_rows[each.support]) for each in model.machines]
        size -= size // 2 if size > _HALVED_ABOVE else max(1, size // 10)
    return ranking, []


def _squared_weights(model: solver.Model) -> Floats:
    machines, (n_vectors, width) = model.machines, model.support_vectors.shape
    parts = (
        np.concatenate([each.alphas * each.signs for each in machines]),
        np.concatenate([each.support for each in machines]),
        np.cumsum([0, *(len(each.support) for each in machines)]),
    )
    coefficients = csr_array(parts, shape=(len(machines), n_vectors))
    total, step = np.zeros(width), _CELLS_PER_BATCH // width + 1
    for first in range(0, len(machines), step):
        w = coefficients[first : first + step] @ model.support_vectors
        total += (w * w).sum(axis=0)
    return total
