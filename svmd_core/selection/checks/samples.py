"""A few rows that stand for all."""

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target


def across_targets(target: Target, y: Floats, size: int, at_random: float = 0.0) -> Ints:
    """About `size` positions: that share at random, and the rest spread evenly over the classes,
    or from the lowest value to the highest."""
    if len(y) <= size:
        return np.arange(len(y))
    mixed = np.random.default_rng(0).permutation(len(y))
    n_random = round(at_random * size)
    by_target = mixed[np.argsort(y[mixed], kind="stable")]
    if target.task == "classification":
        turn = np.arange(len(y)) - np.searchsorted(y[by_target], y[by_target])
        spread = by_target[turn < max(4, (size - n_random) // len(target.classes))]
    else:
        spread = by_target[np.linspace(0, len(y) - 1, size - n_random).astype(np.int64)]
    return np.union1d(mixed[:n_random], spread)
