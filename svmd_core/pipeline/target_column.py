"""What the target column says about the classes, or the values to regress on."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.learners.analysis import DescribedLearner
from svmd_core.learners.learner import Learner
from svmd_core.learners.options import LARGEST_MAGNITUDE
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.target import OUTLIER_AND_INLIER, Target
from svmd_core.schemas import Label
from svmd_core.tables.cells import DASHES, UPLOAD_MISSING_MARKERS
from svmd_core.tables.labels import LabelIndex
from svmd_core.tables.table import Column

_IMBALANCE_RATIO = 5


def find_classes(column: Column, rows: Ints, most: int) -> tuple[Target, Ints, list[Notice]]:
    """The classes among the training `rows`, and those rows' class codes."""
    values, codes = np.unique(column.values[rows], return_inverse=True)
    subject = f"The target {quoted(column.name)}"
    if len(values) > most:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"{subject} has {len(values)} classes and the limit is {most}; "
            "use a regression learner for quantities, or raise SVMD_MAX_CLASSES.",
            column=column.name,
        )
    classes = tuple(map(column.label, values.tolist()))
    if len(classes) == 1:
        raise ProblemError(
            Code.SINGLE_CLASS,
            f"{subject} has only one class, {quoted(classes[0])}; "
            "add rows of another, or set `learner.type` to one_class.",
            column=column.name,
        )
    warnings = []
    if gone := np.setdiff1d(column.values[~column.missing], values).tolist():
        labels = listed([column.label(value) for value in gone])
        message = f"Every row of class {labels} has weight 0, so the model never predicts it."
        warnings.append(notice(WarningCode.CLASS_DROPPED, message))
    markers = [label for label in classes if str(label).lower() in UPLOAD_MISSING_MARKERS]
    # A dash is a class of its own beside a plus.
    if markers := [label for label in markers if label not in DASHES or "+" not in classes]:
        message = (
            f"{subject} has a class {listed(markers)}; if that means missing, empty its cells."
        )
        warnings.append(notice(WarningCode.SUSPICIOUS_CLASS, message))
    positive = 1 if len(classes) == 2 else None
    return Target("classification", column.name, classes, positive), codes, warnings


def with_positive(target: Target, positive: Label | None) -> Target:
    if positive is None:
        return target
    if len(target.classes) != 2:
        raise ProblemError(
            Code.INVALID_REQUEST,
            "`positive` needs a target with exactly two classes, "
            f"not [{listed(target.classes)}]; remove it.",
        )
    return replace(target, positive=LabelIndex(target.classes).require(positive, "positive"))


def warn_of_imbalance(learner: Learner, target: Target, y: Ints, weights: Floats) -> list[Notice]:
    if (remedy := learner.imbalance_remedy) is None:
        return []
    sizes = np.bincount(y, weights)
    if sizes.max() < _IMBALANCE_RATIO * sizes.min():
        return []
    message = (
        f"Class {quoted(target.classes[sizes.argmin()])} has only {sizes.min() / sizes.sum():.2%} "
        f"of the rows and may seldom be predicted; consider {remedy}."
    )
    return [notice(WarningCode.IMBALANCED_CLASSES, message)]


def one_class_target(column: Column | None, rows: Ints) -> tuple[Target, Floats]:
    target = Target("one_class", None, OUTLIER_AND_INLIER, positive=1)
    if column is None:
        return target, np.full(len(rows), np.nan)
    codes, _ = target.read_labels(column.take(rows))
    return replace(target, name=column.name), np.where(codes < len(target.classes), codes, np.nan)


def regression_target(column: Column, learner: DescribedLearner) -> Target:
    if column.type != "number":
        raise ProblemError(
            Code.INVALID_TARGET,
            f"{learner.type} needs a numeric target and {quoted(column.name)} is a {column.type}; "
            f"use a classifier, or upload with types={column.name}:number.",
            column=column.name,
        )
    if (too_large := np.abs(column.values) > LARGEST_MAGNITUDE).any():
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The target {quoted(column.name)} is beyond ±{LARGEST_MAGNITUDE} in row "
            f"{too_large.argmax()}; correct it, or use larger units.",
            row=int(too_large.argmax()),
            column=column.name,
        )
    return Target("regression", column.name)


def missing_target_warning(column: Column) -> list[Notice]:
    if not (count := int(column.missing.sum())):
        return []
    message = (
        f"The target {quoted(column.name)} is missing in {count} of {len(column.values)} rows, "
        "which are left out."
    )
    return [notice(WarningCode.MISSING_TARGET, message)]
