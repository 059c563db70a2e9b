"""How much the targets of neighbouring rows resemble each other, in some order of the rows."""

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target


def comparable(target: Target, y: Floats) -> Floats:
    """Class codes as they are; values as their ranks, so that a few huge ones cannot decide."""
    if target.classes:
        return y
    _, place, counts = np.unique(y, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[place])


def resemblance(target: Target, y: Floats, orders: Ints) -> Floats:
    """1 − (the neighbours' difference) / (that of any two rows), for each row of `orders`.

    It is about 0 for a random order, and 1 if the order sorts the targets. For values this is
    their autocorrelation, and for classes Cohen's kappa.
    """
    steps, n_rows = np.diff(y[orders], axis=-1), len(y)
    if target.classes:
        shares = np.unique(y, return_counts=True)[1] / n_rows
        # Even sorted classes change once from each to the next.
        unavoidable = len(shares) - 1
        found = (steps != 0).sum(axis=-1) - unavoidable
        expected = n_rows * (1 - shares @ shares) - unavoidable
    else:
        found, expected = (steps**2).sum(axis=-1), 2 * n_rows * y.var()
    return np.asarray(1 - found / expected if expected > 1e-9 else 0.0 * found)


def order_by(values: Floats) -> Ints:
    """Along the last axis. Ties fall at random, or a file sorted by its target would show."""
    mixed = np.random.default_rng(0).permutation(values.shape[-1])
    return mixed[np.argsort(values[..., mixed], axis=-1, kind="stable")]
