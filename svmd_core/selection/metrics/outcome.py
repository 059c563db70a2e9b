"""Predictions beside the truth, and the counts that several metrics share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target


@dataclass(frozen=True, eq=False)
class Forecast:
    """What scoring needs of each row's probabilities. Unlike them, it does not grow with the
    number of classes."""

    of_truth: Floats
    """The probability that was given to the true class."""
    squared_error: Floats
    """Σ (p − [the class is true])² over the classes."""

    @staticmethod
    def of(probability: Floats, classes: Ints, truth: Floats) -> "Forecast":
        """`probability` has a column for each of the codes `classes`; others have none."""
        is_true = truth[:, np.newaxis] == classes
        squared_error = ((probability - is_true) ** 2).sum(axis=1) + ~is_true.any(axis=1)
        return Forecast((probability * is_true).sum(axis=1), squared_error)

    @staticmethod
    def pooled(forecasts: Sequence["Forecast | None"]) -> "Forecast | None":
        if len(given := list(filter(None, forecasts))) < len(forecasts):
            return None
        return Forecast(
            np.concatenate([each.of_truth for each in given]),
            np.concatenate([each.squared_error for each in given]),
        )

    def take(self, rows: Ints) -> "Forecast":
        return Forecast(self.of_truth[rows], self.squared_error[rows])


@dataclass(frozen=True, eq=False)
class Outcome:
    """Class codes or regression values, row by row."""

    truth: Floats
    predicted: Floats
    decision: Floats
    """The first machine's values; with two classes, they rank rows towards the later one."""
    forecast: Forecast | None = None

    @staticmethod
    def pooled(outcomes: Sequence["Outcome"]) -> "Outcome":
        return Outcome(
            truth=np.concatenate([outcome.truth for outcome in outcomes]),
            predicted=np.concatenate([outcome.predicted for outcome in outcomes]),
            decision=np.concatenate([outcome.decision for outcome in outcomes]),
            forecast=Forecast.pooled([outcome.forecast for outcome in outcomes]),
        )

    def take(self, rows: Ints) -> "Outcome":
        forecast = self.forecast and self.forecast.take(rows)
        return Outcome(self.truth[rows], self.predicted[rows], self.decision[rows], forecast)


def confusion(target: Target, outcome: Outcome) -> Ints:
    """Counts by true class (rows) and predicted class (columns)."""
    size = max(len(target.classes), int(max(outcome.truth.max(), outcome.predicted.max())) + 1)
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
