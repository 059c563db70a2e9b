"""Predictions beside the truth, and the counts that several metrics share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target


@dataclass(frozen=True, eq=False)
class Outcome:
    """Class codes or regression values, row by row."""

    truth: Floats
    predicted: Floats
    decision: Floats
    """The first machine's values; with two classes, they rank rows towards the later one."""

    @staticmethod
    def pooled(outcomes: Sequence["Outcome"]) -> "Outcome":
        return Outcome(
            truth=np.concatenate([outcome.truth for outcome in outcomes]),
            predicted=np.concatenate([outcome.predicted for outcome in outcomes]),
            decision=np.concatenate([outcome.decision for outcome in outcomes]),
        )


def confusion(target: Target, outcome: Outcome) -> Ints:
    """Counts by true class (rows) and predicted class (columns)."""
    size = max(len(target.classes), int(outcome.truth.max()) + 1)
    cells = (outcome.truth * size + outcome.predicted).astype(np.int64)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The arrays have one entry per class, and are 0 where they are undefined."""

    target: Target
    outcome: Outcome

    @cached_property
    def _counts(self) -> Ints:
        return confusion(self.target, self.outcome)

    @property
    def n_right(self) -> Ints:
        return self._counts.diagonal()

    @property
    def n_actual(self) -> Ints:
        return np.asarray(self._counts.sum(axis=1))

    @property
    def n_predicted(self) -> Ints:
        return np.asarray(self._counts.sum(axis=0))

    @property
    def precision(self) -> Floats:
        return self.n_right / np.maximum(self.n_predicted, 1)

    @property
    def recall(self) -> Floats:
        return self.n_right / np.maximum(self.n_actual, 1)

    @property
    def f1(self) -> Floats:
        return np.asarray(2 * self.n_right / np.maximum(self.n_actual + self.n_predicted, 1))
