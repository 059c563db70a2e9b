"""From one-vs-one machines, in the order (0,1), (0,2) … (1,2) …, to one answer per row."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled

_BATCH_CELLS = 1 << 21


@compiled
def vote(decision: Floats, n_classes: int) -> Ints:
    """The class with the most votes; among those, the one with the largest summed decision."""
    winners = np.zeros(len(decision), np.int64)
    votes, sums = np.empty(n_classes, np.int64), np.empty(n_classes)
    for row in range(len(decision)):
        votes[:], sums[:], machine = 0, 0.0, 0
        for earlier in range(n_classes):
            for later in range(earlier + 1, n_classes):
                f = decision[row, machine]
                votes[later] += f > 0
                votes[earlier] += f <= 0
                sums[later] += f
                sums[earlier] -= f
                machine += 1
        for code in range(1, n_classes):
            if (votes[code], sums[code]) > (votes[winners[row]], sums[winners[row]]):
                winners[row] = code
    return winners


def couple(pairwise: Floats, n_classes: int) -> Floats:
    """Class probabilities from each pair's P(later | either): Wu, Lin and Weng's second method.

    With r_ij = P(i | i or j), minimise Σ (r_ji·p_i − r_ij·p_j)² = 2·pᵀQp subject to Σp = 1. Then
    Qp is constant, and so is (Q + 1)p, whose matrix is regular where Q need not be.
    """
    earlier, later = np.triu_indices(n_classes, 1)
    diagonal = np.arange(n_classes)
    out = np.empty((len(pairwise), n_classes))
    batch = max(1, _BATCH_CELLS // n_classes**2)
    for start in range(0, len(pairwise), batch):
        part = pairwise[start : start + batch]
        r = np.zeros((len(part), n_classes, n_classes))
        r[:, later, earlier], r[:, earlier, later] = part, 1 - part
        q = -r * r.transpose(0, 2, 1)
        q[:, diagonal, diagonal] = np.square(r).sum(axis=1)
        out[start : start + batch] = np.linalg.solve(q + 1, np.ones(n_classes))
    out = np.maximum(out, 0)
    return np.asarray(out / out.sum(axis=1, keepdims=True))
