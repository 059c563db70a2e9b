"""Scoring a version on a labelled dataset."""

import numpy as np
from pydantic import Field

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.row_warnings import row_warnings
from svmd_core.pipeline.target import Target
from svmd_core.pipeline.target_column import missing_target_warning
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.metrics.outcome import Outcome, confusion
from svmd_core.selection.results import Metrics, measure
from svmd_core.tables.cells import convert
from svmd_core.tables.table import Column, Table


class Scores(Reply):
    n_rows: int = Field(description="Rows scored.")
    metrics: Metrics
    classes: Omitted[list[Label]] = Field(
        default=None, description="The version's classes, then any labels that it never saw."
    )
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    warnings: list[Notice]


def evaluate(pipeline: Pipeline, table: Table, threshold: float | None, limits: Limits) -> Scores:
    target = pipeline.target
    table = pipeline.schema.match_names(table)
    column = _target_column(target, table)
    pipeline.require_room(table.n_rows, limits)
    inputs = pipeline.encoder.read(table)
    decision = pipeline.decision(inputs)
    predicted = pipeline.predict(decision, threshold)
    if column is None:
        return Scores(
            n_rows=table.n_rows,
            metrics=Metrics(outlier_share=float(np.mean(predicted == 0))),
            warnings=row_warnings(pipeline, inputs),
        )

    truth, unknown = _truth(target, column, limits.max_classes)
    warnings = row_warnings(pipeline, inputs) + missing_target_warning(column)
    if unknown:
        message = (
            f"The model never saw the labels {listed(unknown)}, so those rows count as wrong; "
            f"its classes are {listed(target.classes)}."
        )
        warnings.append(notice(WarningCode.UNKNOWN_LABELS, message))
    scored = ~np.isnan(truth)
    outcome = Outcome(truth[scored], predicted[scored], decision[scored, 0])
    return Scores(
        n_rows=len(outcome.truth),
        metrics=measure(target, outcome),
        classes=[*target.classes, *unknown] or None,
        confusion=confusion(target, outcome).tolist() if target.classes else None,
        warnings=warnings,
    )


def _target_column(target: Target, table: Table) -> Column | None:
    """None for a one-class model, unless the data labels inliers 1 and outliers -1."""
    column = None if target.name is None else table.find(target.name)
    if target.task == "one_class":
        labelled = column and not column.missing.all() and not target.read_labels(column)[1]
        return column if labelled else None
    if column is not None and target.task == "regression":
        column = convert(column, "number")
    if column is None or column.missing.all():
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The dataset has no values for the target {quoted(target.name)}; add them, "
            "or use /predict.",
            column=target.name,
        )
    return column


def _truth(target: Target, column: Column, max_classes: int) -> tuple[Floats, list[Label]]:
    if target.task == "regression":
        return column.values, []
    codes, unknown = target.read_labels(column)
    if len(unknown) > max_classes:
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The target {quoted(target.name)} has {len(unknown)} labels that the model never saw, "
            f"such as {quoted(unknown[0])}; check that this is the right dataset.",
            column=target.name,
        )
    return codes, unknown
