"""Distances do not change when all rows shift alike, so the origin can go where it helps most."""

import numpy as np

from solver.arrays import Bools
from solver.jit import compiled
from solver.tiles.rows import Rows


def centred_in_single(dense: Rows) -> Rows:
    """Dense rows in float32, around their mean, where they lose least to rounding."""
    x = dense.values.reshape(len(dense.norms), dense.n_features)
    values = np.subtract(x, x.mean(axis=0), out=np.empty(x.shape, np.float32))
    norms = np.einsum("ij,ij->i", values, values, dtype=np.float64).astype(np.float32)
    return dense._replace(values=values.ravel(), norms=norms)


def thinned(sparse: Rows) -> Rows:
    """Sparse rows less 1 in each column where most have a 1, as they do for a common category.

    That leaves fewer entries, in no particular order within a row.
    """
    ones = np.bincount(sparse.columns[sparse.values == 1], minlength=sparse.n_features)
    common = 2 * ones > len(sparse.norms)
    return _less_one(sparse, common) if common.any() else sparse


@compiled
def _less_one(x: Rows, common: Bools) -> Rows:
    shifted, line = np.flatnonzero(common), np.zeros(x.n_features)
    # Every entry is written but only a kept one advances `end`, which avoids a branch.
    values, columns = np.empty(len(x.values) + 1), np.empty(len(x.values) + 1, np.uint32)
    starts, norms, end = np.zeros(len(x.starts), np.int64), np.zeros(len(x.norms)), 0
    for row in range(len(norms)):
        for entry in range(x.starts[row], x.starts[row + 1]):
            column = columns[end] = x.columns[entry]
            values[end] = line[column] = x.values[entry]
            end += not common[column]
        for column in shifted:
            values[end], columns[end] = line[column] - 1, column
            end += line[column] != 1
            line[column] = 0
        starts[row + 1] = end
        for value in values[starts[row] : end]:
            norms[row] += value * value
    return Rows(values[:end], starts, columns[:end], norms, x.n_features, x.sparse)
