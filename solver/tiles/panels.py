"""Dense support vectors, transposed once, for predicting one row at a time.

The loops in `loops.py` transpose as they go, which for a single row costs more than the kernel.
"""

import numpy as np

from solver.arrays import Floats
from solver.jit import compiled
from solver.simd import LANE_BYTES, aligned_empty, aligned_zeros, load, padded, splat, store, width
from solver.tiles.formulas import Formula, evaluate
from solver.tiles.rows import Rows


def panels_of(vectors: Rows) -> Floats:
    """Each `Lanes` of vectors, feature by feature, so that a query reads straight through."""
    n_vectors, n_features = len(vectors.norms), vectors.n_features
    lanes = LANE_BYTES // 8
    whole = np.zeros((padded(n_vectors), n_features))
    whole[:n_vectors] = vectors.values.reshape(n_vectors, n_features)
    blocks = whole.reshape(len(whole) // lanes, lanes, n_features)
    panels = aligned_empty(1, whole.size, np.float64).ravel()
    panels[: whole.size] = blocks.transpose(0, 2, 1).ravel()
    return np.asarray(panels, np.float64)


@compiled
def panel_products(formula: Formula, panels: Floats, weights: Rows, x: Floats) -> Floats:
    """out[j, m] = Σ weights[m, i]·k(vector i, x[j]), for sparse `weights`."""
    lanes, n_vectors, n_features = width(panels), weights.n_features, x.shape[1]
    values = aligned_zeros(n_vectors + lanes, panels)
    out = np.empty((len(x), len(weights.norms)))
    for j, row in enumerate(x):
        for first in range(0, n_vectors, lanes):
            t = splat(panels, 0.0)
            for feature in range(n_features):
                line = load(panels, first * n_features + feature * lanes)
                if formula.radial:
                    t = t + (line - row[feature]) * (line - row[feature])
                else:
                    t = t + line * row[feature]
            store(values, first, evaluate(formula, t))
        for m in range(out.shape[1]):
            total = 0.0
            for entry in range(np.uint64(weights.starts[m]), np.uint64(weights.starts[m + 1])):
                total += weights.values[entry] * values[weights.columns[entry]]
            out[j, m] = total
    return out
