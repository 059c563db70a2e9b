"""Areas under the ROC and precision-recall curves. Rows with equal decisions are taken together."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats
from svmd_core.selection.metrics.interface import Metric, has_two_classes
from svmd_core.selection.metrics.outcome import ScoredRows


@dataclass(frozen=True, eq=False)
class Levels:
    """The rows at each decision value, from the most positive one down."""

    decision: Floats
    positives: Floats
    negatives: Floats


def counts_by_level(rows: ScoredRows) -> Levels | None:
    outcome, positive = rows.outcome, rows.target.positive
    is_positive = outcome.truth == positive
    if is_positive.all() or not is_positive.any():
        return None
    sign = -1 if positive == 1 else 1
    values, level = np.unique(sign * outcome.decision, return_inverse=True)
    positives, negatives = np.bincount(level, is_positive), np.bincount(level, ~is_positive)
    return Levels(sign * values, positives.astype(float), negatives.astype(float))


def _roc_auc(rows: ScoredRows) -> float | None:
    if (levels := counts_by_level(rows)) is None:
        return None
    positives, negatives = levels.positives, levels.negatives
    found = positives.cumsum()
    return float(negatives @ (found - positives / 2) / (found[-1] * negatives.sum()))


def _average_precision(rows: ScoredRows) -> float | None:
    if (levels := counts_by_level(rows)) is None:
        return None
    found = levels.positives.cumsum()
    return float(levels.positives @ (found / (found + levels.negatives.cumsum())) / found[-1])


ROC_AUC = Metric("roc_auc", has_two_classes, _roc_auc, reads="decision")
AVERAGE_PRECISION = Metric(
    "average_precision", has_two_classes, _average_precision, reads="decision"
)
