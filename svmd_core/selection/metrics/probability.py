"""Metrics of the probabilities, for a learner that has them."""

import numpy as np

from svmd_core.pipeline.target import Target
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.outcome import ScoredRows

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def _is_classification(target: Target) -> bool:
    return target.task == "classification"


def _log_loss(rows: ScoredRows) -> float | None:
    if (forecast := rows.outcome.forecast) is None:
        return None
    return float(np.mean(-np.log(np.maximum(forecast.of_truth, _LEAST_PROBABILITY))))


def _brier(rows: ScoredRows) -> float | None:
    """With two classes it is halved, to the usual (p − y)² of one of them."""
    if (forecast := rows.outcome.forecast) is None:
        return None
    return float(forecast.squared_error.mean()) / (2 if len(rows.target.classes) == 2 else 1)


LOG_LOSS = Metric("log_loss", _is_classification, _log_loss, minimised=True, reads="probability")
BRIER = Metric("brier", _is_classification, _brier, minimised=True, reads="probability")
