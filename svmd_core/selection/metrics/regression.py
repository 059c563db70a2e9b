"""Errors of a regression. A score beyond the range of a float is given as the nearest float."""

import math
import sys

import numpy as np

from solver.arrays import Floats
from svmd_core.pipeline.target import Target
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows

_LARGEST = sys.float_info.max


def _is_regression(target: Target) -> bool:
    return target.task == "regression"


def _unit(*arrays: Floats) -> float:
    """The largest absolute value. In this unit, squares neither overflow nor vanish."""
    return max(float(np.abs(array).max()) for array in arrays) or 1.0


def _errors(outcome: Outcome) -> tuple[Floats, float]:
    """The errors, and the unit that they are in."""
    unit = _unit(outcome.truth, outcome.predicted)
    return outcome.predicted / unit - outcome.truth / unit, unit


def _rmse(rows: ScoredRows) -> float:
    errors, unit = _errors(rows.outcome)
    return min(unit * math.sqrt(np.mean(errors**2)), _LARGEST)


def _mae(rows: ScoredRows) -> float:
    errors, unit = _errors(rows.outcome)
    return min(unit * float(np.abs(errors).mean()), _LARGEST)


def _r2(rows: ScoredRows) -> float:
    truth, rmse = rows.outcome.truth, _rmse(rows)
    # The truth has a unit of its own, or its spread would vanish beside huge predictions.
    spread = _unit(truth) * float(np.std(truth / _unit(truth)))
    ratio = rmse / spread if spread else float(rmse != 0)
    return max(1 - ratio * ratio, -_LARGEST)


RMSE = Metric("rmse", _is_regression, _rmse, minimised=True, reads="value")
MAE = Metric(
    "mae",
    _is_regression,
    _mae,
    minimised=True,
    reads="value",
    row_scores=lambda outcome: np.abs(outcome.predicted - outcome.truth),
)
R2 = Metric("r2", _is_regression, _r2, reads="value")
