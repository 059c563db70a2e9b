"""How two classes trade off as the cut on the decision value moves, and how true the probabilities
are."""

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Omitted, Reply
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows
from svmd_core.selection.metrics.ranking import counts_by_level

MOST_POINTS = 200
_CALIBRATION_BINS = 10
_CUT = "Rows at this decision value, or beyond it on the positive side, count as positive."


class RocPoint(Reply):
    false_positive_rate: float
    true_positive_rate: float
    decision: float | None = Field(description=f"{_CUT} Null where no row does.")


class PrecisionRecallPoint(Reply):
    recall: float
    precision: float
    decision: float = Field(description=_CUT)


class CalibrationPoint(Reply):
    """The rows whose probability of the positive class lies in one tenth of the range."""

    probability: float = Field(description="Their mean probability.")
    share: float = Field(description="The share of them that is positive.")
    n_rows: int


class Curves(Reply):
    roc: list[RocPoint]
    precision_recall: list[PrecisionRecallPoint]
    calibration: Omitted[list[CalibrationPoint]] = Field(
        default=None, description="For a model with probabilities."
    )


def trace_curves(target: Target, outcome: Outcome) -> Curves | None:
    """None unless the target has two classes, and the rows have both."""
    if target.positive is None or (counts := counts_by_level(ScoredRows(target, outcome))) is None:
        return None
    levels, found, false = counts.decision, counts.positives.cumsum(), counts.negatives.cumsum()
    recall, precision = found / found[-1], found / (found + false)
    fpr, tpr = np.append(0, false / false[-1]), np.append(0, recall)
    return Curves(
        roc=[
            RocPoint(
                false_positive_rate=fpr[at],
                true_positive_rate=tpr[at],
                decision=levels[at - 1] if at else None,
            )
            for at in _outline(fpr, tpr)
        ],
        precision_recall=[
            PrecisionRecallPoint(recall=recall[at], precision=precision[at], decision=levels[at])
            for at in _outline(recall, precision)
        ],
        calibration=_calibration(target, outcome),
    )


def _outline(x: Floats, y: Floats) -> Ints:
    """The points to keep: all, or both ends and others at even distances along the curve."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x))
    along = np.append(0, np.hypot(np.diff(x), np.diff(y)).cumsum())
    marks = np.linspace(0, along[-1], MOST_POINTS)[:-1]
    return np.unique(np.append(np.searchsorted(along, marks), len(x) - 1))


def _calibration(target: Target, outcome: Outcome) -> list[CalibrationPoint] | None:
    if outcome.forecast is None:
        return None
    known = outcome.truth < 2
    is_positive, of_truth = (
        outcome.truth[known] == target.positive,
        outcome.forecast.of_truth[known],
    )
    probability = np.where(is_positive, of_truth, 1 - of_truth)
    bins = np.searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], probability)
    sums = zip(*(np.bincount(bins, each) for each in (probability, is_positive, None)), strict=True)
    return [
        CalibrationPoint(probability=total / n_rows, share=n_positive / n_rows, n_rows=n_rows)
        for total, n_positive, n_rows in sums
        if n_rows
    ]
