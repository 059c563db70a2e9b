"""Scores of predictions against the truth. Every row counts once, whatever its weight."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.crossval.schemas import ClassFigures, Metric, Metrics
from service.preprocessing.target import Target
from solver.arrays import Bools, Floats, Ints

MINIMISED: tuple[Metric, ...] = ("rmse", "mae")
RANKING: tuple[Metric, ...] = ("roc_auc", "average_precision")
_MULTICLASS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy", "f1_macro")
_LARGEST = sys.float_info.max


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


def metrics_for(target: Target) -> tuple[Metric, ...]:
    """Those that can rank candidates; the default comes first."""
    if target.task == "regression":
        return (*MINIMISED, "r2")
    return _MULTICLASS if target.positive is None else (*_MULTICLASS, "f1", *RANKING)


def score(target: Target, metric: Metric, outcome: Outcome) -> float:
    return float(getattr(measure(target, outcome, ranking=metric in RANKING), metric))


def row_scores(metric: Metric, outcome: Outcome) -> list[float] | None:
    """Each row's own score, for the metrics that are a mean over rows."""
    if metric not in ("accuracy", "mae"):
        return None
    errors = np.abs(outcome.predicted - outcome.truth)
    return list((errors if metric == "mae" else 1.0 * (errors == 0)).tolist())


def measure(target: Target, outcome: Outcome, *, ranking: bool = True) -> Metrics:
    if target.task == "regression":
        return Metrics(**_regression(outcome))
    counts = confusion(target, outcome)
    actual, predicted = counts.sum(axis=1), counts.sum(axis=0)
    precision, recall, f1 = _by_class(counts)
    scores = {
        "accuracy": counts.trace() / counts.sum(),
        "balanced_accuracy": recall[actual > 0].mean(),
        "f1_macro": f1[actual + predicted > 0].mean(),
    }
    if (positive := target.positive) is not None:
        scores["f1"], scores["recall"] = f1[positive], recall[positive]
        scores["precision"] = precision[positive]
        if ranking and 0 < actual[positive] < counts.sum():
            leaning = outcome.decision if positive == 1 else -outcome.decision
            scores |= _ranking(outcome.truth == positive, leaning)
    if target.task == "one_class":
        scores["outlier_share"] = predicted[0] / counts.sum()
    return Metrics(**scores)


def per_class(target: Target, outcome: Outcome) -> list[ClassFigures]:
    counts = confusion(target, outcome)
    figures = zip(target.classes, counts.sum(axis=1), *_by_class(counts), strict=True)
    return [
        ClassFigures(label=label, n_rows=n_rows, precision=precision, recall=recall, f1=f1)
        for label, n_rows, precision, recall, f1 in figures
    ]


def _by_class(counts: Ints) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1; 0 where they are undefined."""
    hits, actual, predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    f1 = 2 * hits / np.maximum(actual + predicted, 1)
    return hits / np.maximum(predicted, 1), hits / np.maximum(actual, 1), f1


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
    """A score beyond the range of a float is given as the nearest one, since JSON has no other."""
    truth, predicted = outcome.truth, outcome.predicted
    unit = _unit(truth, predicted)
    errors = predicted / unit - truth / unit
    rmse = min(unit * float(np.mean(errors**2)) ** 0.5, _LARGEST)
    # In the truth's own unit, or it would vanish beside predictions that dwarf it.
    spread = _unit(truth) * float(np.std(truth / _unit(truth)))
    ratio = rmse / spread if spread else float(rmse != 0)
    return {
        "rmse": rmse,
        "mae": min(unit * float(np.abs(errors).mean()), _LARGEST),
        "r2": max(1 - ratio * ratio, -_LARGEST),
    }


def _unit(*arrays: Floats) -> float:
    """The largest size, in units of which squares neither overflow nor vanish."""
    return max(float(np.abs(array).max()) for array in arrays) or 1.0
