"""ν-SVC in cells. One C can suit cells whose classes differ in balance, but one ν cannot."""

from dataclasses import replace

import numpy as np

from solver.cells.partition import Rows
from solver.learners import CSVC, Learner, NuSVC
from solver.model import Machine
from solver.training import fit

_SAMPLE_ROWS = 8000


def for_cells(
    learner: Learner, data: Rows, seed: int, time_limit: float | None, threads: int
) -> Learner:
    """The learner itself; or for ν-SVC, the C-SVC that has the same solution on a sample."""
    if not isinstance(learner, NuSVC):
        return learner
    rows, plain = _sample(data, seed), replace(learner, probability=False)
    found = fit(plain, rows.x, rows.y, rows.weights, time_limit=time_limit, threads=threads)
    masses = np.bincount(rows.y.astype(np.int64), rows.weights) * (learner.class_weight or 1)

    def cost(machine: Machine) -> float:
        """Σα was ν·mass before the machine was divided by its margin, which is 1/C."""
        mass = masses.sum()
        if machine.negative is not None:
            mass = masses[machine.negative] + masses[machine.positive]
        return float(machine.alphas.sum() / (learner.nu * mass))

    fields = {name: value for name, value in vars(learner).items() if name != "nu"}
    return CSVC(C=float(np.median([cost(each) for each in found.model.machines])), **fields)


def _sample(data: Rows, seed: int) -> Rows:
    """The classes keep their shares of the weight, so the same values of ν are feasible."""
    rng, share = np.random.default_rng(seed), min(1.0, _SAMPLE_ROWS / len(data.y))
    weights, chosen = data.weights.copy(), []
    for code in range(data.n_classes):
        members = np.flatnonzero(data.y == code)
        chosen.append(drawn := rng.choice(members, int(np.ceil(share * len(members))), False))
        weights[drawn] *= share * weights[members].sum() / weights[drawn].sum()
    return replace(data, weights=weights).take(np.concatenate(chosen))
