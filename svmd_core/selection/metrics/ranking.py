"""Areas under the ROC and precision-recall curves. Rows with equal decisions are taken together."""

import numpy as np

from solver.arrays import Floats
from svmd_core.selection.metrics.interface import Metric, has_two_classes
from svmd_core.selection.metrics.outcome import ScoredRows


def _counts_by_level(rows: ScoredRows) -> tuple[Floats, Floats] | None:
    """The positive and negative rows at each decision value, from the most positive one down."""
    outcome, positive = rows.outcome, rows.target.positive
    is_positive = outcome.truth == positive
    if is_positive.all() or not is_positive.any():
        return None
    _, level = np.unique(
        -outcome.decision if positive == 1 else outcome.decision, return_inverse=True
    )
    return np.bincount(level, is_positive).astype(float), np.bincount(level, ~is_positive).astype(
        float
    )


def _roc_auc(rows: ScoredRows) -> float | None:
    if (counts := _counts_by_level(rows)) is None:
        return None
    positives, negatives = counts
    found = positives.cumsum()
    return float(negatives @ (found - positives / 2) / (found[-1] * negatives.sum()))


def _average_precision(rows: ScoredRows) -> float | None:
    if (counts := _counts_by_level(rows)) is None:
        return None
    positives, negatives = counts
    found = positives.cumsum()
    return float(positives @ (found / (found + negatives.cumsum())) / found[-1])


ROC_AUC = Metric("roc_auc", has_two_classes, _roc_auc, needs_both_classes=True)
AVERAGE_PRECISION = Metric(
    "average_precision", has_two_classes, _average_precision, needs_both_classes=True
)
