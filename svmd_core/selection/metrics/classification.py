"""Metrics that count the predicted labels."""

import math

from svmd_core.selection.metrics.interface import Metric, has_classes, has_two_classes
from svmd_core.selection.metrics.outcome import ScoredRows


def _mcc(rows: ScoredRows) -> float:
    """Matthews' correlation, for any number of classes. It is 0 if either side is constant."""
    actual, predicted = rows.n_actual.astype(float), rows.n_predicted.astype(float)
    n = actual.sum()
    variances = (n * n - actual @ actual) * (n * n - predicted @ predicted)
    covariance = n * rows.n_right.sum() - actual @ predicted
    return float(covariance / math.sqrt(variances)) if variances else 0.0


ACCURACY = Metric(
    "accuracy",
    has_classes,
    lambda rows: rows.n_right.sum() / rows.n_actual.sum(),
    row_scores=lambda outcome: 1.0 * (outcome.predicted == outcome.truth),
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy", has_classes, lambda rows: rows.recall[rows.n_actual > 0].mean()
)
F1 = Metric("f1", has_two_classes, lambda rows: rows.f1.item(rows.target.positive or 0))
F1_MACRO = Metric(
    "f1_macro", has_classes, lambda rows: rows.f1[rows.n_actual + rows.n_predicted > 0].mean()
)
MCC = Metric("mcc", has_classes, _mcc)
PRECISION = Metric(
    "precision",
    has_two_classes,
    lambda rows: rows.precision.item(rows.target.positive or 0),
    ranks=False,
)
RECALL = Metric(
    "recall", has_two_classes, lambda rows: rows.recall.item(rows.target.positive or 0), ranks=False
)
OUTLIER_SHARE = Metric(
    "outlier_share",
    lambda target: target.task == "one_class",
    lambda rows: rows.n_predicted[0] / rows.n_predicted.sum(),
    ranks=False,
)
