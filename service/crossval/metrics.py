"""Scores of predictions against the truth. Every row counts once, whatever its weight."""

from dataclasses import dataclass

import numpy as np

from service.crossval.schemas import Metrics
from service.preprocessing.target import Target
from solver.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Outcome:
    """Class codes or regression values, row by row."""

    truth: Floats
    predicted: Floats
    decision: Floats
    """The first machine's values; with two classes, they rank rows towards the later one."""


def measure(target: Target, outcome: Outcome) -> Metrics:
    if target.task == "regression":
        return Metrics(**_regression(outcome))
    counts = confusion(target, outcome)
    hits, actual, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    recall = hits / np.maximum(actual, 1)
    f1 = 2 * hits / np.maximum(actual + predicted, 1)
    scores = {
        "accuracy": hits.sum() / counts.sum(),
        "balanced_accuracy": recall[actual > 0].mean(),
        "f1_macro": f1[actual + predicted > 0].mean(),
    }
    if (positive := target.positive) is not None:
        scores["f1"], scores["recall"] = f1[positive], recall[positive]
        scores["precision"] = hits[positive] / max(predicted[positive], 1)
        if 0 < actual[positive] < counts.sum():
            leaning = outcome.decision if positive == 1 else -outcome.decision
            scores |= _ranking(outcome.truth == positive, leaning)
    if target.task == "one_class":
        scores["outlier_share"] = predicted[0] / counts.sum()
    return Metrics(**scores)


def confusion(target: Target, outcome: Outcome) -> Ints:
    """Counts by true class (rows) and predicted class (columns)."""
    size = max(len(target.classes), int(outcome.truth.max()) + 1)
    cells = (outcome.truth * size + outcome.predicted).astype(np.int64)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def _ranking(is_positive: Bools, leaning: Floats) -> dict[str, float]:
    """Areas under the ROC and precision-recall curves, with tied rows taken together."""
    _, level = np.unique(-leaning, return_inverse=True)
    positives = np.bincount(level, is_positive)
    negatives = np.bincount(level, ~is_positive)
    found = positives.cumsum()
    precision = found / (found + negatives.cumsum())
    return {
        "roc_auc": float(negatives @ (found - positives / 2) / (found[-1] * negatives.sum())),
        "average_precision": float(positives @ precision / found[-1]),
    }


def _regression(outcome: Outcome) -> dict[str, float]:
    # In units of the largest value, so that squares neither overflow nor vanish.
    unit = float(max(np.abs(outcome.truth).max(), np.abs(outcome.predicted).max())) or 1.0
    truth = outcome.truth / unit
    errors = outcome.predicted / unit - truth
    squared, variance = float(np.mean(errors**2)), float(truth.var()) * bool(np.ptp(truth))
    return {
        "rmse": unit * squared**0.5,
        "mae": unit * float(np.abs(errors).mean()),
        "r2": 1 - squared / variance if variance else float(squared == 0),
    }
