"""Dealing rows into folds."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Fold:
    train: Ints
    test: Ints


def make_folds(n_rows: int, n_folds: int, seed: int, classes: Floats | None = None) -> list[Fold]:
    """Shuffled folds whose sizes differ by one row at most, also within each of the `classes`."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    fold_of = np.empty(n_rows, dtype=np.int64)
    fold_of[order] = np.arange(n_rows) % n_folds
    return [
        Fold(train=np.flatnonzero(fold_of != fold), test=np.flatnonzero(fold_of == fold))
        for fold in range(n_folds)
    ]
