"""The labels of a one-class model's rows, which score the model and never train it."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.pipeline.target import OUTLIER_AND_INLIER, Target
from svmd_core.pipeline.target_column import with_positive
from svmd_core.schemas import Label
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column

_RARE_SHARE = 1 / 3
"""Without `positive`, a label with at most this share of the rows is taken for the anomalies'."""


def one_class_target(
    column: Column | None, rows: Ints, positive: Label | None
) -> tuple[Target, Floats]:
    """The target, and each row's code: 0 for an anomaly, 1 for a normal row, NaN if unknown."""
    target = Target("one_class", column and column.name, OUTLIER_AND_INLIER, positive=1)
    if column is None:
        return with_positive(target, positive), np.full(len(rows), np.nan)
    column = column.take(rows)
    if target.read_labels(column)[1] and (pair := _anomaly_and_normal(column, positive)):
        target = replace(target, truth_labels=pair, positive=0)
    else:
        target = with_positive(target, positive)
    codes, _ = target.read_labels(column)
    return target, np.where(codes < len(target.classes), codes, np.nan)


def _anomaly_and_normal(column: Column, positive: Label | None) -> tuple[Label, Label] | None:
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    labels = [column.label(value) for value in values[np.argsort(counts, kind="stable")].tolist()]
    if positive is None:
        is_clear = len(labels) == 2 and counts.min() <= _RARE_SHARE * counts.sum()
        return (labels[0], labels[1]) if is_clear else None
    at = LabelIndex(labels).find(positive)
    if len(labels) == 2 and at is not None:
        return labels[at], labels[1 - at]
    if len(labels) == 1 and at is None:  # Only normal rows, as is best for training.
        return positive, labels[0]
    if LabelIndex(OUTLIER_AND_INLIER).find(positive) is not None:
        return None  # It names one of the model's own answers.
    raise ProblemError(
        Code.UNKNOWN_CLASS if at is None else Code.INVALID_TARGET,
        f"`positive` names {quoted(positive)} as the anomaly, and the target "
        f"{quoted(column.name)} has {listed(labels)}; it needs that label and one other.",
        column=column.name,
    )
