"""A request checked against its table. All that can be refused without training is refused here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.encoding.interface import EncoderOptions
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.learners.learner import Learner
from svmd_core.learners.options import Params
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline import free_text, target_column
from svmd_core.pipeline.anomalies import one_class_target
from svmd_core.pipeline.examples import Examples, read_weights, usable_rows
from svmd_core.pipeline.features import choose_features, require_column
from svmd_core.pipeline.kernel_values import plan_kernel_values
from svmd_core.pipeline.preprocessing import GRID_AXES, Preprocessing, Scaling
from svmd_core.pipeline.request import FitRequest
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Label
from svmd_core.tables.quoted_numbers import as_numbers
from svmd_core.tables.table import LIBSVM_LABEL, Column, Table


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    examples: Examples
    encoder: TableEncoder
    """Not fitted, since each fold fits its own."""
    target: Target
    learner: Learner
    labels: tuple[Label, ...]
    """The target's classes, and those that their rows' weights have removed."""
    encode: dict[str, EncoderOptions] | None
    preprocessing: Preprocessing
    may_scale_target: bool
    limits: Limits
    seed: int
    warnings: list[Notice]

    @property
    def scale_target(self) -> bool:
        return self.may_scale_target and self.preprocessing.scale != "none"

    def with_params(self, params: Params) -> "TrainingPlan":
        """The plan of one candidate in a search."""
        own = {name: value for name, value in params.items() if name not in GRID_AXES}
        learner = self.learner.with_params(own)
        preprocessing = self.preprocessing.with_params(params)
        is_precomputed = self.learner.takes_kernel_values
        if learner.takes_kernel_values != is_precomputed:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "A precomputed kernel takes other data than the rest, so a grid cannot vary "
                "between them; set it as `learner.kernel`, and leave `kernel` out of the grid.",
            )
        if is_precomputed and preprocessing != self.preprocessing:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "The grid would change the values of a precomputed kernel; leave "
                f"{listed(GRID_AXES)} out of it.",
            )
        return replace(self, learner=learner, preprocessing=preprocessing)

    @property
    def width(self) -> int:
        """About how many columns the learner will get."""
        return self.preprocessing.width(self.encoder.width)

    def check_learner(self) -> None:
        """Refuse a learner that does not suit these examples."""
        self.learner.check(len(self.examples.rows), self.width, self.labels)

    def check_preprocessing(self) -> None:
        n_rows = len(self.examples.rows)
        self.preprocessing.check(self.encoder, n_rows, self.target.task, self.limits)


class TargetPlan(NamedTuple):
    """The part of a plan that needs no feature. `weights` has all the table's rows."""

    learner: Learner
    target: Target
    labels: tuple[Label, ...]
    rows: Ints
    y: Floats
    weights: Floats
    warnings: list[Notice]


def plan_target(request: FitRequest, table: Table, limits: Limits) -> TargetPlan:
    column = target_column_of(request, table)
    learner, warnings = request.learner.for_target(column)
    if column is not None and learner.task == "regression":
        column = as_numbers(column) or column
    needed = None if learner.task == "one_class" else column
    weights = read_weights(request.weight, table, column, needed.missing if needed else None)
    rows, dropped = usable_rows(weights, needed)
    warnings += dropped

    labels: tuple[Label, ...] = ()
    if column is None or learner.task == "one_class":
        target, y = one_class_target(column, rows, request.positive)
    elif learner.task == "regression":
        target, y = target_column.regression_target(column, learner), column.values[rows]
    else:
        target, codes, found = target_column.find_classes(column, rows, limits.max_classes)
        warnings += found + target_column.warn_of_imbalance(learner, target, codes, weights[rows])
        labels = tuple(map(column.label, np.unique(column.values[~column.missing]).tolist()))
        y = codes.astype(np.float64)
    if request.positive is None:
        warnings += target_column.warn_of_default_positive(target, y)
    elif target.task != "one_class":
        target = target_column.with_positive(target, request.positive)
    return TargetPlan(learner, target, labels, rows, y, weights, warnings)


def plan_training(
    request: FitRequest, table: Table, limits: Limits, reserved: Iterable[str] = ()
) -> TrainingPlan:
    """`reserved` names columns that have another use, and so are not features."""
    learner, target, labels, rows, y, weights, warnings = plan_target(request, table, limits)
    taken = {name for name in (target.name, request.weight, *reserved) if name is not None}
    scale: Scaling = "none"
    encode = None
    if learner.takes_kernel_values:
        table, encoder, left_out = plan_kernel_values(request, table, rows, taken, limits)
    else:
        schema, left_out = choose_features(request, table, rows, taken)
        scale = request.preprocess.scale or ("maxabs" if schema.sparse else "standard")
        encode = free_text.with_chosen(request.preprocess.encode, schema)
        encoder = TableEncoder.unfitted(schema, encode)
    if encoder.has_text and (linear := request.learner.for_text()) != request.learner:
        learner, _ = linear.for_target(target_column_of(request, table))
    steps = {"select": request.preprocess.select, "pca": request.preprocess.pca}
    preprocessing = Preprocessing.model_validate({"scale": scale, **steps})
    preprocessing.check(encoder, len(rows), target.task, limits)
    plan = TrainingPlan(
        examples=Examples(encoder.read_later(table, rows), y, weights[rows], rows),
        encoder=encoder,
        target=target,
        learner=learner,
        labels=labels,
        encode=encode,
        preprocessing=preprocessing,
        may_scale_target=request.preprocess.scale_target and target.task == "regression",
        limits=limits,
        seed=request.seed,
        warnings=warnings + left_out,
    )
    plan.check_learner()
    return plan


def target_column_of(request: FitRequest, table: Table) -> Column | None:
    if request.target is not None:
        return require_column(table, request.target, "target")
    return table.find(LIBSVM_LABEL) if table.sparse is not None else None
