"""Answering for rows, a table or a file, each read by the model's schema."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np

from solver.arrays import Floats
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.limits import Limits, check_prediction_size
from svmd_core.notices import Notice
from svmd_core.pipeline.computing import compute_in_steps, require_reply_room
from svmd_core.pipeline.output import Computed, Output
from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.row_warnings import row_warnings
from svmd_core.pipeline.rows import Record, as_records, kept_cells, read_rows, unknown_kept
from svmd_core.readers.options import FileOptions
from svmd_core.readers.parsed import Parsed
from svmd_core.readers.reading import read_file
from svmd_core.readers.source import Expected
from svmd_core.schemas import Label, Row
from svmd_core.steps import Steps, finish
from svmd_core.tables.table import Table


@dataclass(frozen=True, slots=True)
class Question:
    """What a caller wants to know about each row."""

    keep: Sequence[str] | None = None
    outputs: Sequence[str] = ()
    threshold: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The outputs' own, from `OutputOptions.options_for`."""

    @property
    def wanted(self) -> list[Output]:
        return [OUTPUTS[name] for name in OUTPUTS if name in self.outputs] if self.outputs else []


@dataclass(frozen=True, eq=False, slots=True)
class Answers:
    pipeline: Pipeline
    predictions: list[Label]
    outputs: dict[str, Computed]
    kept: list[Record] | None
    warnings: list[Notice]
    inputs: Inputs
    own_predictions: Floats | None
    """As codes or amounts, unless a question's `threshold` has replaced the version's rule."""

    def to_json(self, plain: Callable[[Floats], Any] = np.ndarray.tolist) -> dict[str, Any]:
        """The fields of `/predict`'s reply that do not depend on a server."""
        fields: dict[str, Any] = {"predictions": self.predictions}
        if self.pipeline.target.task == "classification":
            fields["classes"] = list(self.pipeline.target.classes)
        for name, computed in self.outputs.items():
            fields[name] = plain(computed.values)
            fields |= computed.fields
        if self.kept is not None:
            fields["kept"] = self.kept
        fields["warnings"] = [warning.model_dump(mode="json") for warning in self.warnings]
        return fields


def predict_rows(
    pipeline: Pipeline,
    rows: Sequence[Row],
    columns: list[str] | None,
    question: Question,
    limits: Limits,
) -> Answers:
    return finish(predict_rows_in_steps(pipeline, rows, columns, question, limits))


def predict_rows_in_steps(
    pipeline: Pipeline,
    rows: Sequence[Row],
    columns: list[str] | None,
    question: Question,
    limits: Limits,
) -> Steps[Answers]:
    check_prediction_size(len(rows), limits, "split them over several calls")
    require_reply_room(pipeline, len(rows), question.wanted, len(question.keep or ()), limits)
    kept = None
    if question.keep is not None:
        kept = kept_cells(as_records(pipeline.schema, rows, columns), question.keep)
    inputs = read_rows(pipeline.encoder, rows, columns, question.keep or ())
    yield
    return (yield from _answer(pipeline, inputs, kept, question, limits, columns))


def predict_table(pipeline: Pipeline, table: Table, question: Question, limits: Limits) -> Answers:
    require_reply_room(pipeline, table.n_rows, question.wanted, len(question.keep or ()), limits)
    kept = None
    if question.keep is not None:
        known = pipeline.schema.known_names
        found = {
            name: table.find(name) or table.find(known.find(name) or name) for name in question.keep
        }
        if absent := [name for name, column in found.items() if column is None]:
            raise unknown_kept(absent)
        cells = {name: column.cells() for name, column in found.items() if column is not None}
        kept = [{name: cells[name][row] for name in cells} for row in range(table.n_rows)]
    inputs = pipeline.encoder.read(table, question.keep or ())
    return finish(_answer(pipeline, inputs, kept, question, limits))


def predict_file(
    pipeline: Pipeline, file: IO[bytes], options: FileOptions, question: Question, limits: Limits
) -> Answers:
    parsed = read_for(pipeline, file, options, limits)
    answers = predict_table(pipeline, parsed.table, question, limits)
    return replace(answers, warnings=parsed.warnings + answers.warnings)


def read_for(pipeline: Pipeline, file: IO[bytes], options: FileOptions, limits: Limits) -> Parsed:
    """The file, with the features' types taken from the pipeline and other columns as text."""
    schema = pipeline.schema
    expected = Expected(
        types={feature.name: feature.type for feature in schema.features},
        date_orders={feature.name: feature.date_order for feature in schema.features},
        units={feature.name: feature.unit for feature in schema.features},
        widths={feature.name: feature.width for feature in schema.features},
        other_names=schema.other_columns,
        predicting=True,
    )
    return read_file(file, options, limits, expected)


def _answer(
    pipeline: Pipeline,
    inputs: Inputs,
    kept: list[Record] | None,
    question: Question,
    limits: Limits,
    columns: list[str] | None = None,
) -> Steps[Answers]:
    pipeline.require_room(inputs.n_rows, limits)
    predicted, outputs = yield from compute_in_steps(
        pipeline, inputs, question.wanted, question.threshold, limits, question.options, columns
    )
    predictions = pipeline.target.labels(predicted)
    warnings = row_warnings(pipeline, inputs)
    for computed in outputs.values():
        warnings += computed.warnings
    own = predicted if question.threshold is None else None
    return Answers(pipeline, predictions, outputs, kept, warnings, inputs, own)
