"""A request checked against its table. All that can be refused without training is refused here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svmd_core.encoding.interface import EncoderOptions
from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import Code, ProblemError
from svmd_core.learners.learner import Learner
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline import target_column
from svmd_core.pipeline.examples import Examples, read_weights, usable_rows
from svmd_core.pipeline.features import choose_features, require_column
from svmd_core.pipeline.kernel_values import plan_kernel_values
from svmd_core.pipeline.request import FitRequest
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Label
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
    scale: Scale
    scale_target: bool
    seed: int
    warnings: list[Notice]

    def check(self, learner: Learner) -> None:
        """Refuse a learner that does not suit these examples."""
        if learner.takes_kernel_values != self.learner.takes_kernel_values:
            raise ProblemError(
                Code.INVALID_REQUEST,
                "A precomputed kernel takes other data than the rest, so a grid cannot vary "
                "between them; set it as `learner.kernel`, and leave `kernel` out of the grid.",
            )
        learner.check(len(self.examples.rows), self.encoder.width, self.labels)


def plan_training(
    request: FitRequest, table: Table, limits: Limits, reserved: Iterable[str] = ()
) -> TrainingPlan:
    """`reserved` names columns that have another use, and so are not features."""
    column = _target_column(request, table)
    learner, warnings = request.learner.for_target(column)
    weights = read_weights(request.weight, table, column)
    rows, dropped = usable_rows(weights, None if learner.task == "one_class" else column)
    warnings += dropped

    labels: tuple[Label, ...] = ()
    if column is None or learner.task == "one_class":
        target, y = target_column.one_class_target(column, rows)
    elif learner.task == "regression":
        target, y = target_column.regression_target(column, learner), column.values[rows]
    else:
        target, codes, found = target_column.find_classes(column, rows, limits.max_classes)
        warnings += found + target_column.warn_of_imbalance(learner, target, codes, weights[rows])
        labels = tuple(map(column.label, np.unique(column.values[~column.missing]).tolist()))
        y = codes.astype(np.float64)

    taken = {name for name in (target.name, request.weight, *reserved) if name is not None}
    scale: Scale = "none"
    if learner.takes_kernel_values:
        table, encoder, left_out = plan_kernel_values(request, table, rows, taken, limits)
    else:
        schema, left_out = choose_features(request, table, rows, taken)
        scale = request.preprocess.scale or ("maxabs" if schema.sparse else "standard")
        encoder = TableEncoder.unfitted(schema, request.preprocess.encode)
    encoder.check_limits(len(rows), scale, limits)
    scale_target = request.preprocess.scale_target and scale != "none"
    plan = TrainingPlan(
        examples=Examples(encoder.read(table).take(rows), y, weights[rows], rows),
        encoder=encoder,
        target=target_column.with_positive(target, request.positive),
        learner=learner,
        labels=labels,
        encode=request.preprocess.encode,
        scale=scale,
        scale_target=scale_target and target.task == "regression",
        seed=request.seed,
        warnings=warnings + left_out,
    )
    plan.check(learner)
    return plan


def _target_column(request: FitRequest, table: Table) -> Column | None:
    if request.target is not None:
        return require_column(table, request.target, "target")
    return table.find(LIBSVM_LABEL) if table.sparse is not None else None
