"""Scoring a version on a labelled dataset."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, numbering_rows, quoted
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pieces import PieceReader
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.target import Target
from svmd_core.pipeline.target_column import missing_target_warning
from svmd_core.schemas import Label, Omitted, Reply
from svmd_core.selection.curves import Curves, trace_curves
from svmd_core.selection.judging import judge_rows
from svmd_core.selection.metrics.outcome import Forecast, Outcome, ScoredRows, confusion
from svmd_core.selection.results import Metrics, measure
from svmd_core.selection.verdict import Verdict
from svmd_core.tables.cells import convert
from svmd_core.tables.table import LIBSVM_LABEL, Column, Table


class Scores(Reply):
    n_rows: int = Field(description="Rows scored.")
    metrics: Metrics
    classes: Omitted[list[Label]] = Field(
        default=None, description="The version's classes, then any labels that it never saw."
    )
    confusion: Omitted[list[list[int]]] = Field(
        default=None, description="Rows are true classes and columns predicted, as in `classes`."
    )
    positive: Omitted[Label] = Field(default=None, description="With two classes.")
    curves: Omitted[Curves] = Field(default=None, description="If the rows have both of them.")
    verdict: Omitted[Verdict] = Field(default=None, description="If the rows have labels.")
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Truth:
    """A dataset's target column, as a version's class codes or amounts. NaN is a missing one."""

    target: Target
    values: Floats
    unknown: list[Label]
    """Labels that the version never saw, which are coded after its classes."""

    def take(self, rows: Ints) -> "Truth":
        return replace(self, values=self.values[rows])

    def beside(self, pipeline: Pipeline, decision: Floats, predicted: Floats) -> Outcome:
        """The answers for the rows that have a value."""
        forecast = None
        if self.target.task == "classification" and pipeline.model.calibrated:
            probability = pipeline.model.probability(decision)
            forecast = Forecast.of(probability, np.arange(len(self.target.classes)), self.values)
        outcome = Outcome(self.values, predicted, decision[:, 0], forecast)
        return outcome.take(np.flatnonzero(~np.isnan(self.values)))


def read_truth(target: Target, table: Table, limits: Limits) -> tuple[Truth | None, list[Notice]]:
    """None for a one-class model, if the table has no labels that it can use."""
    column, unusable = _target_column(target, table), list[Notice]()
    if column is not None and target.task == "one_class":
        target, unusable = _as_labelled(target, column)
    if column is None or unusable:
        return None, unusable
    values, unknown = _truth(target, column, limits.max_classes)
    warnings = missing_target_warning(column)
    if unknown:
        message = (
            f"The model never saw the labels {listed(unknown)}, so those rows count as wrong; "
            f"its classes are {listed(target.classes)}."
        )
        warnings.append(notice(WarningCode.UNKNOWN_LABELS, message))
    return Truth(target, values, unknown), warnings


@dataclass(frozen=True, eq=False)
class AnsweredTable:
    scored: ScoredRows | None
    """None for a one-class model, if the table has no labels that it can use."""
    unknown_labels: list[Label]
    n_outliers: int
    warnings: list[Notice]


def answer_table(
    pipeline: Pipeline, table: Table, threshold: float | None, limits: Limits
) -> AnsweredTable:
    """The rows are answered a piece at a time, and only a few numbers are kept of each."""
    table = pipeline.schema.respelt(table)
    truth, of_labels = read_truth(pipeline.target, table, limits)
    pipeline.require_room(table.n_rows, limits)
    reader, outcomes, n_outliers = PieceReader(pipeline, table), [], 0
    for rows, inputs in reader:
        with numbering_rows(rows):
            decision = pipeline.decision(inputs)
            predicted = pipeline.predict(decision, threshold)
        n_outliers += int(np.count_nonzero(predicted == 0))
        if truth is not None:
            outcomes.append(truth.take(rows).beside(pipeline, decision, predicted))
    warnings = reader.warnings() + of_labels
    if truth is None:
        return AnsweredTable(None, [], n_outliers, warnings)
    scored = ScoredRows(truth.target, Outcome.pooled(outcomes))
    return AnsweredTable(scored, truth.unknown, n_outliers, warnings)


def evaluate(pipeline: Pipeline, table: Table, threshold: float | None, limits: Limits) -> Scores:
    answered = answer_table(pipeline, table, threshold, limits)
    warnings = answered.warnings
    if answered.scored is None:
        metrics = Metrics(outlier_share=answered.n_outliers / table.n_rows)
        return Scores(n_rows=table.n_rows, metrics=metrics, warnings=warnings)

    target, outcome = answered.scored.target, answered.scored.outcome
    verdict = judge_rows(target, outcome)
    return Scores(
        n_rows=len(outcome.truth),
        metrics=measure(target, outcome),
        classes=[*target.scored_classes, *answered.unknown_labels] or None,
        confusion=confusion(target, outcome).tolist() if target.classes else None,
        positive=target.positive_label,
        curves=trace_curves(target, outcome),
        verdict=verdict,
        warnings=verdict.warnings() + warnings,
    )


def _as_labelled(target: Target, column: Column) -> tuple[Target, list[Notice]]:
    """A one-class target that can read the column: by the labels of training, or by 1 and -1."""
    for spelt in (target, replace(target, truth_labels=())):
        if not spelt.read_labels(column)[1]:
            return spelt, []
    anomaly, normal = map(quoted, target.scored_classes)
    message = (
        f"The rows are not scored, since {quoted(column.name)} has labels other than {anomaly} "
        f"for an anomaly and {normal} for a normal row; use those, or train with `positive`."
    )
    return target, [notice(WarningCode.UNKNOWN_LABELS, message)]


def _target_column(target: Target, table: Table) -> Column | None:
    """None for a one-class model, if the data has no labels."""
    column = None if target.name is None else table.find(target.name)
    if target.task == "one_class":
        return None if column is None or column.missing.all() else column
    if column is None and target.name == LIBSVM_LABEL and table.sparse is None:
        raise ProblemError(
            Code.INVALID_TARGET,
            f"The dataset has no column {quoted(target.name)}, which is the version's target; give "
            "its labels that name or, if the model is from scikit-learn, import it again and name "
            "its target.",
            column=target.name,
        )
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
