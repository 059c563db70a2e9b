"""Holding a table against a version's summary, or making that summary from a table."""

from collections.abc import Sequence
from dataclasses import replace

from solver.arrays import Floats
from svmd_core.drift.report import DriftReport, report_drift
from svmd_core.drift.significance import FEWEST_ROWS
from svmd_core.drift.summary import Summary, sample_rows, sample_size
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.rows import read_rows
from svmd_core.schemas import Row
from svmd_core.tables.table import Table
from svmd_core.versions.summarising import predictions_for, share_of_vectors


def require_summary(pipeline: Pipeline) -> Summary:
    if pipeline.summary is None:
        raise ProblemError(
            Code.NO_DRIFT_REFERENCE,
            "The version was imported or trained without a summary of its rows, so there is "
            "nothing to compare with; give it a dataset of usual rows, by PUT …/drift/reference "
            "or `svmd models reference`.",
        )
    return pipeline.summary


def measure_drift(pipeline: Pipeline, table: Table) -> DriftReport:
    return _report(require_summary(pipeline), *_answer_sample(pipeline, table), table.n_rows)


def measure_drift_of_rows(
    pipeline: Pipeline, rows: Sequence[Row], columns: list[str] | None
) -> DriftReport:
    summary, sample = (
        require_summary(pipeline),
        sample_rows(len(rows), sample_size(pipeline.encoder)),
    )
    with numbering_rows(sample):
        inputs = read_rows(pipeline.encoder, [rows[at] for at in sample.tolist()], columns, ())
        return _report(summary, inputs, predictions_for(pipeline, inputs), len(rows))


def with_reference(
    pipeline: Pipeline, table: Table, dataset: str, *, held_out: bool, n_trained_on: int | None
) -> tuple[Pipeline, list[Notice]]:
    """With the table's rows as its reference. `held_out` says that training saw none of them."""
    inputs, predicted = _answer_sample(pipeline, table)
    summary = Summary.of(pipeline.encoder, inputs, predicted, pipeline.target.classes)
    if not held_out:
        bound = share_of_vectors(pipeline, min(table.n_rows, n_trained_on or table.n_rows))
        summary = summary.allowing(bound, is_measured=False)
    warnings = list(inputs.warnings)
    if table.n_rows < FEWEST_ROWS:
        message = (
            f"No drift can be found against {table.n_rows} rows; give a reference of at least "
            f"{FEWEST_ROWS}, and better some hundreds."
        )
        warnings.append(notice(WarningCode.TOO_FEW_ROWS, message))
    return replace(pipeline, summary=replace(summary, dataset=dataset)), warnings


def _report(summary: Summary, inputs: Inputs, predicted: Floats, n_rows: int) -> DriftReport:
    report = report_drift(summary, summary.count([summary.measure(inputs, predicted)]), n_rows)
    return report.model_copy(update={"warnings": report.warnings + inputs.warnings})


def _answer_sample(pipeline: Pipeline, table: Table) -> tuple[Inputs, Floats]:
    rows = sample_rows(table.n_rows, sample_size(pipeline.encoder))
    with numbering_rows(rows):
        inputs = pipeline.encoder.read(table if len(rows) == table.n_rows else table.take(rows))
        return inputs, predictions_for(pipeline, inputs)
