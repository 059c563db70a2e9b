"""A request checked against its dataset. The API makes a plan to validate, the worker to train."""

from dataclasses import dataclass, replace

import numpy as np

from service.preprocessing.inputs import InputSchema
from service.preprocessing.scaling import Scale
from service.preprocessing.target import OUTLIER_AND_INLIER, Target
from service.settings import Settings
from service.training import targets
from service.training.features import choose_features, require_column
from service.training.learners import (
    LARGEST_MAGNITUDE,
    ClassFactors,
    Learner,
    OneClass,
    SoftClassifier,
    UntypedLearner,
)
from service.training.networks import RbfNetwork
from service.training.spec import Spec
from solver.arrays import Floats, Ints, Matrix
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.schemas import Label
from svmd_core.tables.table import LIBSVM_LABEL, Column, Table


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows that have a positive weight and, where one is needed, a target."""

    x: Matrix
    """The input matrix, not yet preprocessed."""
    y: Floats
    """Class codes or regression values; NaN for a one-class row without a label of ±1."""
    weights: Floats
    rows: Ints
    """Their positions in the dataset."""

    def take(self, which: Ints) -> "Examples":
        return Examples(self.x[which], self.y[which], self.weights[which], self.rows[which])


@dataclass(frozen=True, eq=False)
class Plan:
    examples: Examples
    schema: InputSchema
    target: Target
    learner: Learner
    labels: tuple[Label, ...]
    """The target's classes, and those that their rows' weights have removed."""
    groups: Floats | None
    """Each example's value in the fold or group column."""
    scale: Scale
    scale_target: bool
    seed: int
    warnings: list[Notice]

    def check(self, learner: Learner) -> None:
        """Refuse a learner that does not suit these examples."""
        self.class_factors(learner)
        if isinstance(learner, RbfNetwork):
            width = sum(len(feature.categories or ()) or 1 for feature in self.schema.features)
            learner.require_room(len(self.examples.rows), width)

    def class_factors(self, learner: Learner) -> ClassFactors:
        """One factor per class, if the learner gives `class_weight` as a map."""
        if not isinstance(learner, SoftClassifier) or not isinstance(learner.class_weight, dict):
            return None
        every_class = replace(self.target, classes=self.labels)
        factors = {
            self.labels[every_class.code_of(key, "learner.class_weight")]: factor
            for key, factor in learner.class_weight.items()
        }
        if len(factors) < len(learner.class_weight):
            raise ProblemError(
                Code.INVALID_REQUEST,
                "`learner.class_weight` names a class twice, in different spellings; keep one.",
            )
        return tuple(factors.get(label, 1.0) for label in self.target.classes)


def make_plan(spec: Spec, table: Table, settings: Settings) -> Plan:
    column = _target_column(spec, table)
    learner, warnings = _learner(spec, column)
    weights = read_weights(spec.weight, table, column)
    rows, dropped = usable_rows(weights, None if learner.task == "one_class" else column)
    warnings += dropped

    labels: tuple[Label, ...] = ()
    if column is None or learner.task == "one_class":
        target, y = _one_class_target(column, rows)
    elif learner.task == "regression":
        target, y = regression_target(column, learner), column.values[rows]
    else:
        target, codes, found = targets.find_classes(column, rows, settings.max_classes)
        warnings += found + targets.warn_of_imbalance(learner, target, codes, weights[rows])
        labels = tuple(map(column.label, np.unique(column.values[~column.missing]).tolist()))
        y = codes.astype(np.float64)

    grouping = _grouping(spec, table, rows)
    reserved = {
        name
        for name in (target.name, spec.weight, grouping.name if grouping else None)
        if name is not None
    }
    schema, left_out = choose_features(spec, table, rows, reserved)
    scale = spec.preprocess.scale or ("maxabs" if schema.sparse else "standard")
    check_dense_size(schema, len(rows), scale, settings.max_dense_cells)
    _check_one_hot_width(schema, settings.max_one_hot_width)
    plan = Plan(
        examples=Examples(schema.read(table).matrix[rows], y, weights[rows], rows),
        schema=schema,
        target=targets.with_positive(target, spec.positive),
        learner=learner,
        labels=labels,
        groups=None if grouping is None else grouping.values[rows],
        scale=scale,
        scale_target=target.task == "regression"
        and spec.preprocess.scale_target
        and scale != "none",
        seed=spec.seed,
        warnings=warnings + left_out,
    )
    plan.check(learner)
    return plan


def usable_rows(weights: Floats, target: Column | None) -> tuple[Ints, list[Notice]]:
    rows = np.flatnonzero(weights > 0 if target is None else (weights > 0) & ~target.missing)
    if not len(rows):
        raise ProblemError(
            Code.NO_ROWS, "No row has both a target value and a positive weight; add some."
        )
    return rows, [] if target is None else missing_target_warning(target)


def missing_target_warning(column: Column) -> list[Notice]:
    if not (count := int(column.missing.sum())):
        return []
    message = (
        f"The target {quoted(column.name)} is missing in {count} of {len(column.values)} rows, "
        "which are left out."
    )
    return [notice(WarningCode.MISSING_TARGET, message)]


def _target_column(spec: Spec, table: Table) -> Column | None:
    if spec.target is not None:
        return require_column(table, spec.target, "target")
    return table.find(LIBSVM_LABEL) if table.sparse is not None else None


def _learner(spec: Spec, column: Column | None) -> tuple[Learner, list[Notice]]:
    if isinstance(spec.learner, OneClass):
        return spec.learner, []
    if column is None:
        raise ProblemError(
            Code.INVALID_REQUEST, "`target` is required; name the column to predict."
        )
    if isinstance(spec.learner, UntypedLearner):
        return targets.choose_learner(spec.learner, column)
    if isinstance(spec.learner, RbfNetwork) and spec.learner.task is None:
        task, warnings = targets.guess_task(column, "`learner.task` to regression")
        return spec.learner.model_copy(update={"task": task}), warnings
    return spec.learner, []


def read_weights(name: str | None, table: Table, target: Column | None) -> Floats:
    if name is None:
        return np.ones(table.n_rows)
    column = require_column(table, name, "weight")
    subject = f"The weight column {quoted(column.name)}"
    if column.type != "number" or (target is not None and column.name == target.name):
        raise ProblemError(
            Code.INVALID_WEIGHT, f"{subject} is the target or is not numeric; name another."
        )
    valid = (column.values >= 0) & (column.values <= LARGEST_MAGNITUDE)
    if not valid.all():
        raise ProblemError(
            Code.INVALID_WEIGHT,
            f"{subject} is missing, negative or too large in row {valid.argmin()}; "
            f"give every row a weight from 0 to {LARGEST_MAGNITUDE}.",
        )
    return column.values


def _grouping(spec: Spec, table: Table, rows: Ints) -> Column | None:
    for field in ("fold_column", "group_column"):
        if (name := getattr(spec.cv, field, None)) is None:
            continue
        column = require_column(table, name, f"cv.{field}")
        if (missing := column.missing[rows]).any():
            raise ProblemError(
                Code.INVALID_VALUE,
                f"Row {rows[missing.argmax()]} has no value in {quoted(name)}, "
                f"the `cv.{field}`; give every row one.",
            )
        return column
    return None


def _one_class_target(column: Column | None, rows: Ints) -> tuple[Target, Floats]:
    target = Target("one_class", None, OUTLIER_AND_INLIER, positive=1)
    if column is None:
        return target, np.full(len(rows), np.nan)
    codes, _ = target.read_labels(column.take(rows))
    return replace(target, name=column.name), np.where(codes < len(target.classes), codes, np.nan)


def regression_target(column: Column, learner: Learner) -> Target:
    if column.type != "number":
        raise ProblemError(
            Code.INVALID_TARGET,
            f"{learner.type} needs a numeric target and {quoted(column.name)} is a {column.type}; "
            f"use a classifier, or upload with types={column.name}:number.",
        )
    if (too_large := np.abs(column.values) > LARGEST_MAGNITUDE).any():
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The target {quoted(column.name)} is beyond ±{LARGEST_MAGNITUDE} in row "
            f"{too_large.argmax()}; correct it, or use larger units.",
        )
    return Target("regression", column.name)


def _check_one_hot_width(schema: InputSchema, limit: int) -> None:
    widths = {feature.name: len(feature.categories or ()) for feature in schema.features}
    if (width := sum(widths.values())) > limit:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The categories would make {width} one-hot columns and the limit is {limit}; exclude "
            f"{quoted(max(widths, key=widths.__getitem__))}, or raise SVMD_MAX_ONE_HOT_WIDTH.",
        )


def check_dense_size(schema: InputSchema, n_rows: int, scale: Scale, limit: int) -> None:
    if schema.sparse and scale in ("maxabs", "none"):
        return
    widths = {feature.name: len(feature.categories or ()) or 1 for feature in schema.features}
    width = sum(widths.values())
    if n_rows * width <= limit:
        return
    remedy = "set `preprocess.scale` to maxabs, which keeps it sparse"
    if not schema.sparse:
        remedy = f"exclude wide columns such as {quoted(max(widths, key=widths.__getitem__))}"
    raise ProblemError(
        Code.LIMIT_EXCEEDED,
        f"The preprocessed matrix would have {n_rows} × {width} cells and the limit is {limit}; "
        f"{remedy}, or raise SVMD_MAX_DENSE_CELLS.",
    )
