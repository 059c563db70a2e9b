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
    if target.task == "classification":
        # Small integers are sorted in one pass.
        codes = y.astype(np.min_scalar_type(len(target.classes)))
        by_target = mixed[np.argsort(codes[mixed], kind="stable")]
        most = max(4, (size - n_random) // len(target.classes))
        classes = np.split(by_target, np.bincount(codes).cumsum())
        spread = np.concatenate([rows[:most] for rows in classes])
    else:
        by_target = mixed[np.argsort(y[mixed], kind="stable")]
        spread = by_target[np.linspace(0, len(y) - 1, size - n_random).astype(np.int64)]
    return np.union1d(mixed[:n_random], spread)
