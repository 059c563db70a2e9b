"""Dealing rows into folds."""

import math
from dataclasses import dataclass
from functools import cached_property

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
    """All the folds of the first repeat, then those of the next."""

    rows: Ints
    fold_of: Ints | None
    """The fold that holds each row out, from 0, or −1 if none does: (repeats, rows).

    None is leave-one-out, which runs as a single fold.
    """
    forward: bool = False
    """Whether a fold trains only on the rows of earlier ones."""

    @property
    def n_repeats(self) -> int:
        return 1 if self.fold_of is None else len(self.fold_of)

    @cached_property
    def per_repeat(self) -> int:
        return 1 if self.fold_of is None else int(self.fold_of.max()) + 1

    def __len__(self) -> int:
        return self.n_repeats * self.per_repeat

    def __getitem__(self, fold: int) -> Fold:
        if fold >= len(self):
            raise IndexError(fold)
        if self.fold_of is None:
            return Fold(self.rows, None)
        repeat, own = divmod(fold, self.per_repeat)
        fold_of = self.fold_of[repeat]
        trains = fold_of < own if self.forward else fold_of != own
        return Fold(self.rows[trains], self.rows[fold_of == own])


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


def hold_out_rows(strata: Floats, share: float, seed: int) -> Ints:
    """One shuffled fold with that share of the rows, and of each stratum to within a row."""
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    n_held = _held_out_size(share, len(strata))
    fold_of = np.full(len(strata), -1)
    fold_of[order[(2 * np.arange(n_held) + 1) * len(strata) // (2 * n_held)]] = 0
    return fold_of


def hold_out_groups(groups: Ints, share: float, seed: int) -> Ints:
    """One fold of whole groups, drawn at random until it is nearest to that share of the rows."""
    return periods(np.random.default_rng(seed).permutation(int(groups.max()) + 1)[groups], share)


def periods(times: Ints, wanted: int | float) -> Ints:
    """Folds that follow each other in time: so many of equal size, or one with that share.

    `times` are ranks. The earliest rows only train, and the rows of one time stay together.
    """
    before = np.append(0, np.bincount(times).cumsum())
    n_rows, n_times = len(times), len(before) - 1
    if isinstance(wanted, int):
        ideal = n_rows - n_rows // (wanted + 1) * np.arange(wanted, 0, -1)
    else:
        ideal = np.array([n_rows - _held_out_size(wanted, n_rows)])
    starts = np.searchsorted((before[:-1] + before[1:]) / 2, ideal)
    # However the rows bunch, each period and the stretch before the first get a time of their own.
    own = np.arange(len(starts))
    starts = own + np.maximum.accumulate(np.clip(starts - own, 1, n_times - len(starts)))
    return np.searchsorted(starts, times, side="right") - 1


def _held_out_size(share: float, n_rows: int) -> int:
    return min(math.ceil(share * n_rows), n_rows - 1)
