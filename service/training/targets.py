"""What the target column says about the task, the classes and the learner."""

from dataclasses import replace

import numpy as np

from service.preprocessing.target import Target, Task
from service.training.learners import (
    CSvc,
    EpsilonSvr,
    Learner,
    SoftClassifier,
    UntypedLearner,
)
from service.training.networks import RbfNetwork
from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Label
from svmd_core.tables.cells import UPLOAD_MISSING_MARKERS
from svmd_core.tables.table import Column

_MOST_VALUES_AS_CLASSES = 10
_IMBALANCE_RATIO = 5


def choose_learner(given: UntypedLearner, column: Column) -> tuple[Learner, list[Notice]]:
    task, warnings = guess_task(column, "`learner.type` to epsilon_svr")
    kind, name = (CSvc, "c_svc") if task == "classification" else (EpsilonSvr, "epsilon_svr")
    fields = {field: value for field, value in given if value is not None}
    if foreign := sorted(fields.keys() - kind.model_fields.keys()):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`learner.{foreign[0]}` is not a field of {name}, which the target "
            f"{quoted(column.name)} calls for; remove it, or set `learner.type`.",
        )
    return kind.model_validate(fields | {"type": name}), warnings


def guess_task(column: Column, to_regress: str) -> tuple[Task, list[Notice]]:
    if column.type != "number":
        return "classification", []
    values = np.unique(column.values[~column.missing])
    if len(values) > _MOST_VALUES_AS_CLASSES or (values != np.round(values)).any():
        return "regression", []
    message = (
        f"The target {quoted(column.name)} has {len(values)} whole values, which are taken as "
        f"classes; set {to_regress} if they are quantities."
    )
    return "classification", [notice(WarningCode.TASK_GUESSED, message)] if len(values) > 2 else []


def find_classes(column: Column, rows: Ints, most: int) -> tuple[Target, Ints, list[Notice]]:
    """The classes among the training `rows`, and those rows' class codes."""
    values, codes = np.unique(column.values[rows], return_inverse=True)
    subject = f"The target {quoted(column.name)}"
    if len(values) > most:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"{subject} has {len(values)} classes and the limit is {most}; "
            "use a regression learner for quantities, or raise SVMD_MAX_CLASSES.",
        )
    classes = tuple(map(column.label, values.tolist()))
    if len(classes) == 1:
        raise ProblemError(
            Code.SINGLE_CLASS,
            f"{subject} has only one class, {quoted(classes[0])}; "
            "add rows of another, or set `learner.type` to one_class.",
        )
    warnings = []
    if gone := np.setdiff1d(column.values[~column.missing], values).tolist():
        labels = listed([column.label(value) for value in gone])
        message = f"Every row of class {labels} has weight 0, so the model never predicts it."
        warnings.append(notice(WarningCode.CLASS_DROPPED, message))
    if markers := [label for label in classes if str(label).lower() in UPLOAD_MISSING_MARKERS]:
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
    return replace(target, positive=target.code_of(positive, "positive"))


def warn_of_imbalance(learner: Learner, target: Target, y: Ints, weights: Floats) -> list[Notice]:
    if isinstance(learner, RbfNetwork):
        remedy = "a `weight` column, or an SVM with `class_weight`"
    elif isinstance(learner, SoftClassifier) and learner.class_weight is None:
        remedy = '`class_weight`: "balanced"'
    else:
        return []
    sizes = np.bincount(y, weights)
    if sizes.max() < _IMBALANCE_RATIO * sizes.min():
        return []
    message = (
        f"Class {quoted(target.classes[sizes.argmin()])} has only {sizes.min() / sizes.sum():.2%} "
        f"of the rows and may seldom be predicted; consider {remedy}."
    )
    return [notice(WarningCode.IMBALANCED_CLASSES, message)]
