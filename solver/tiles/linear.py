"""Tiles of the linear kernel: K @ weights is X @ w, with w = Xᵀ @ weights."""

import numpy as np

from solver.arrays import Floats, Ints, Precision
from solver.jit import compiled
from solver.tiles.direct import DirectTiles
from solver.tiles.rows import Rows


class LinearTiles(DirectTiles):
    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        return _products(self.rows, targets, weighted_sum(self.rows, sources, weights))


@compiled
def weighted_sum(x: Rows, sources: Ints, weights: Floats) -> Floats:
    w = np.zeros(x.n_features)
    for i, row in enumerate(sources):
        first = np.uint64(x.starts[row])
        for entry in range(first, np.uint64(x.starts[row + 1])):
            w[x.columns[entry] if x.sparse else entry - first] += weights[i] * x.values[entry]
    return w


@compiled
def _products(x: Rows, targets: Ints, w: Floats) -> Floats:
    out = np.empty(len(targets))
    for j, row in enumerate(targets):
        first, total = np.uint64(x.starts[row]), 0.0
        for entry in range(first, np.uint64(x.starts[row + 1])):
            total += w[x.columns[entry] if x.sparse else entry - first] * x.values[entry]
        out[j] = total
    return out
