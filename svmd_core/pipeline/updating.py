"""More rows for a fitted pipeline, whose model goes on learning from them alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.learners.analysis import DescribedLearner
from svmd_core.learners.data import TrainingData
from svmd_core.learners.model import Fit
from svmd_core.learners.options import UpdateOptions
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.examples import Examples, read_weights, usable_rows
from svmd_core.pipeline.fitting import TrainedPipeline
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target
from svmd_core.pipeline.target_column import regression_target
from svmd_core.tables.cells import convert
from svmd_core.tables.table import Column, Table


@dataclass(frozen=True, eq=False)
class UpdatePlan:
    pipeline: Pipeline
    examples: Examples
    seed: int
    update_model: Callable[[TrainingData, Budget], Fit]
    warnings: list[Notice]

    def run(self, budget: Budget) -> TrainedPipeline:
        """The preprocessing stays as it is, since the model's vectors lie in its space."""
        budget.progress(0.0)
        pipeline, examples = self.pipeline, self.examples
        x = examples.encoded_by(pipeline.encoder, pipeline.transforms)
        data = TrainingData(x, pipeline.target.encode(examples.y), examples.weights, self.seed)
        fit = self.update_model(data, budget)
        ranges = pipeline.ranges and pipeline.ranges.widened(pipeline.encoder, examples.inputs)
        model = fit.model.renumbered(examples.rows)
        # The threshold and the residuals were measured on the earlier model.
        updated = replace(pipeline, model=model, ranges=ranges, threshold=None, residuals=None)
        return TrainedPipeline(updated, fit.learner, fit.training, fit.warnings)


def plan_update(
    pipeline: Pipeline,
    learner: DescribedLearner,
    weight: str | None,
    options: UpdateOptions,
    table: Table,
) -> UpdatePlan:
    """`learner` and the `weight` column are those that the pipeline was trained with."""
    update_model = pipeline.model.updater(learner, options)
    for role, name in (("target", pipeline.target.name), ("weight", weight)):
        if name is not None and table.find(name) is None:
            raise ProblemError(
                Code.UNKNOWN_COLUMN,
                f"The dataset lacks {quoted(name)}, the version's {role} column; add it.",
                column=name,
            )
    column = table.find(pipeline.target.name or "")
    assert column is not None
    if pipeline.target.task == "regression":
        regression_target(column := convert(column, "number"), learner)
    weights = read_weights(weight, table, column, column.missing)
    rows, warnings = usable_rows(weights, column)
    if pipeline.threshold is not None:
        message = (
            "The threshold was chosen for the model before the update, so the new version has "
            "none; to have one, train on all the rows with `threshold`."
        )
        warnings.append(notice(WarningCode.THRESHOLD_DROPPED, message))
    inputs = pipeline.encoder.read_later(pipeline.schema.match_names(table), rows)
    examples = Examples(inputs, _targets(pipeline.target, column, rows), weights[rows], rows)
    return UpdatePlan(pipeline, examples, options.seed, update_model, warnings + inputs.warnings)


def _targets(target: Target, column: Column, rows: Ints) -> Floats:
    if target.task == "regression":
        return column.values[rows]
    codes, unknown = target.read_labels(column.take(rows))
    if unknown:
        raise ProblemError(
            Code.UNKNOWN_CLASS,
            f"The network has no output for the label {listed(unknown)} in {quoted(column.name)}; "
            "remove those rows, or train a new version.",
            column=column.name,
        )
    return np.asarray(codes)
