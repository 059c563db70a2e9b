"""More rows for a stored network. The API checks them as the worker will."""

from dataclasses import dataclass

import numpy as np

import solver
from service.models.pipeline import Pipeline
from service.models.schemas import Version
from service.models.storage_format import load_pipeline
from service.models.store import get_version, read_pipeline_bytes
from service.preprocessing.target import Target
from service.settings import Settings
from service.storage.database import Database
from service.training.fitting import Trained, trained_network
from service.training.networks import RbfNetwork
from service.training.plan import (
    Examples,
    check_dense_size,
    read_weights,
    regression_target,
    usable_rows,
)
from service.training.spec import UpdateSpec
from solver.arrays import Floats, Ints
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice
from svmd_core.tables.cells import convert
from svmd_core.tables.table import Column, Table

_OPTIONS = {"least_squares": {"memory"}, "delta_rule": {"epochs", "learning_rate"}}


@dataclass(frozen=True, eq=False)
class UpdatePlan:
    earlier: Version
    pipeline: Pipeline
    learner: RbfNetwork
    examples: Examples
    warnings: list[Notice]


def plan_update(
    database: Database, spec: UpdateSpec, table: Table, settings: Settings
) -> UpdatePlan:
    with database.read() as connection:
        earlier = get_version(connection, spec.model, spec.version)
        learner = _learner(earlier, spec)
        pipeline = load_pipeline(read_pipeline_bytes(connection, spec.model, spec.version))
    for role, name in (("target", earlier.target), ("weight", earlier.weight)):
        if name is not None and table.find(name) is None:
            raise ProblemError(
                Code.UNKNOWN_COLUMN,
                f"The dataset lacks {quoted(name)}, the version's {role} column; add it.",
            )
    column = table.find(earlier.target or "")
    assert column is not None
    if earlier.task == "regression":
        regression_target(column := convert(column, "number"), learner)
    weights = read_weights(earlier.weight, table, column)
    rows, warnings = usable_rows(weights, column)
    check_dense_size(pipeline.schema, len(rows), earlier.preprocess.scale, settings.max_dense_cells)
    inputs = pipeline.schema.read(table)
    y = _targets(pipeline.target, column, rows)
    examples = Examples(inputs.matrix[rows], y, weights[rows], rows)
    return UpdatePlan(earlier, pipeline, learner, examples, warnings + inputs.warnings)


def update(plan: UpdatePlan, spec: UpdateSpec, budget: Budget) -> Trained:
    """The preprocessing stays as it is, since the centres lie in its space."""
    budget.progress(0.0)
    pipeline, examples, target = plan.pipeline, plan.examples, plan.pipeline.target
    x = pipeline.encoder.encode_finite(examples.x, pipeline.schema, examples.rows)
    fit = solver.update_network(
        plan.learner.build(),
        pipeline.model,
        pipeline.gram,
        x,
        target.encode(examples.y),
        examples.weights,
        memory=1.0 if spec.memory is None else spec.memory,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=budget.threads(),
        seed=spec.seed,
    )
    return trained_network(pipeline.schema, pipeline.encoder, target, plan.learner, fit)


def _learner(earlier: Version, spec: UpdateSpec) -> RbfNetwork:
    learner = earlier.learner
    if not isinstance(learner, RbfNetwork):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"Version {earlier.version} is a {learner.type}, and only an rbf_network learns from "
            "new rows alone; train on a dataset that `extends` the old one, with `warm_start`.",
        )
    others = set[str]().union(*_OPTIONS.values()) - _OPTIONS[learner.fit]
    if given := list(spec.model_dump(include=others, exclude_none=True)):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`{given[0]}` does not apply to a network fitted by {learner.fit}; remove it.",
        )
    rate = spec.learning_rate or learner.learning_rate
    return learner.model_copy(update={"epochs": spec.epochs, "learning_rate": rate})


def _targets(target: Target, column: Column, rows: Ints) -> Floats:
    if target.task == "regression":
        return column.values[rows]
    codes, unknown = target.read_labels(column.take(rows))
    if unknown:
        raise ProblemError(
            Code.UNKNOWN_CLASS,
            f"The network has no output for the label {listed(unknown)} in {quoted(column.name)}; "
            "remove those rows, or train a new version.",
        )
    return np.asarray(codes)
