"""Samples of a search's folds, on which candidates are compared at a fraction of the cost."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict

from solver.arrays import Floats, Ints
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target_column import is_imbalanced
from svmd_core.selection.folds import Fold, Folds

_FEWEST_ROWS, _ROWS_PER_CLASS = 800, 25
_GROWTH = 3
_WHOLE_UP_TO = 2500
_HELD_OUT_ROWS = 3000
_RARE_ROWS = 150
"""Held-out rows of a rare class, on which its metrics rest."""
_MOST_HELD_OUT_ROWS = 10_000
_MOST_FOLDS, _PERIODS = 5, 3
_FIRST_OF_EACH_CLASS = 5


class Sample(BaseModel):
    """The last `n_folds` folds, each cut down to so many rows."""

    model_config = ConfigDict(frozen=True)

    n_folds: int
    n_train: int
    n_test: int


@dataclass(frozen=True, eq=False)
class SampledFolds:
    folds: Folds
    sample: Sample
    turn: Floats
    """Of each example, from `sampling_turns`."""

    def __len__(self) -> int:
        return self.sample.n_folds

    def __getitem__(self, fold: int) -> Fold:
        # The last come first, since of folds in time they are most like the final fit.
        whole = self.folds[len(self.folds) - 1 - fold]
        train, test = self.sample.n_train, self.sample.n_test
        return Fold(self._first(whole.train, train), self._first(whole.scored, test))

    def _first(self, rows: Ints, size: int) -> Ints:
        if len(rows) <= size:
            return rows
        return rows[np.sort(np.argpartition(self.turn[rows], size)[:size])]


def sampling_turns(plan: TrainingPlan, folds: Folds) -> Floats:
    """Rows join a sample in this order: a few of each class and fold, then classes in step."""
    y = plan.examples.y
    strata = y.astype(np.int64) if plan.target.classes else np.zeros(len(y), np.int64)
    if folds.fold_of is not None:
        fold_of = np.zeros(len(y), np.int64)
        fold_of[folds.rows] = folds.fold_of[-1] + 1
        strata = strata + fold_of * (strata.max() + 1)
    rng = np.random.default_rng(plan.seed)
    order = rng.permutation(len(y))
    order = order[np.argsort(strata[order], kind="stable")]
    place = np.empty(len(y))
    place[order] = np.arange(len(y)) - np.searchsorted(strata[order], strata[order])
    turn = (place + rng.random(len(y))) / np.bincount(strata)[strata]
    is_early = place < math.ceil(_FIRST_OF_EACH_CLASS / folds.per_repeat)
    return np.where(is_early, turn - 1, turn)


def growing_samples(plan: TrainingPlan, folds: Folds) -> list[Sample]:
    """Up to a third of a fold's training rows. A small table has one sample, of all its rows."""
    last = folds[len(folds) - 1]
    n_train, y = len(last.train), plan.examples.y[folds.rows]
    wanted, fewest = _HELD_OUT_ROWS, _FEWEST_ROWS
    if plan.target.classes:
        sizes = np.unique(y, return_counts=True)[1]
        fewest = max(fewest, _ROWS_PER_CLASS * len(sizes))
        if len(sizes) == 2 and is_imbalanced(sizes):
            per_rare_row = len(y) / sizes.min()
            wanted = min(max(wanted, round(_RARE_ROWS * per_rare_row)), _MOST_HELD_OUT_ROWS)
            fewest = max(fewest, round(2 * _ROWS_PER_CLASS * per_rare_row))
    n_folds = max(round(wanted / len(last.scored)), _PERIODS if folds.forward else 1)
    n_folds = min(n_folds, _MOST_FOLDS, len(folds))
    n_rows = [max(min(n_train, _WHOLE_UP_TO), n_train // _GROWTH, min(n_train, fewest))]
    while n_rows[-1] // _GROWTH >= fewest:
        n_rows.append(n_rows[-1] // _GROWTH)
    return [
        Sample(n_folds=n_folds, n_train=size, n_test=max(wanted, size // _GROWTH))
        for size in reversed(n_rows)
    ]
