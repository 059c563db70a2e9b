"""Dealing rows into folds."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Fold:
    train: Ints
    test: Ints | None
    """None to hold out each of the training rows in turn."""

    @property
    def scored(self) -> Ints:
        return self.train if self.test is None else self.test


@dataclass(frozen=True, eq=False)
class Folds:
    rows: Ints
    fold_of: Ints | None
    """Each row's fold, counted from 0. None is leave-one-out, which runs as a single fold."""

    def __len__(self) -> int:
        return 1 if self.fold_of is None else int(self.fold_of.max()) + 1

    def __getitem__(self, fold: int) -> Fold:
        if fold >= len(self):
            raise IndexError(fold)
        if self.fold_of is None:
            return Fold(self.rows, None)
        return Fold(self.rows[self.fold_of != fold], self.rows[self.fold_of == fold])


def deal_rows(strata: Floats, n_folds: int, seed: int) -> Ints:
    """Shuffled folds whose sizes differ by one row at most, also within each stratum."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    fold_of = np.empty(len(strata), dtype=np.int64)
    fold_of[order] = np.arange(len(strata)) % n_folds
    return fold_of


def deal_groups(groups: Ints, strata: Floats, n_folds: int, seed: int) -> Ints:
    """Folds of whole groups. Largest first, each joins the fold that most lacks its strata."""
    _, stratum_of, totals = np.unique(strata, return_inverse=True, return_counts=True)
    shares = np.zeros((groups.max() + 1, len(totals)))
    np.add.at(shares, (groups, stratum_of), 1 / totals[stratum_of])
    order = np.random.default_rng(seed).permutation(len(shares))
    order = order[np.argsort(-np.bincount(groups)[order], kind="stable")]
    filled = np.zeros((n_folds, len(totals)))
    fold_of = np.empty(len(shares), dtype=np.int64)
    for turn, group in enumerate(order):
        fold_of[group] = turn if turn < n_folds else (filled @ shares[group]).argmin()
        filled[fold_of[group]] += shares[group]
    return fold_of[groups]
