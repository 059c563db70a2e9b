"""A model that answers inside the caller's process, with the code that a server uses."""

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from svmd._connection import encode_json
from svmd._errors import ProblemError, SvmdError
from svmd._files import File, file_body, is_file, read_query
from svmd._prediction import JSON, rows_per_page, with_kept_types
from svmd._tables import OneRow, Rows, Table, one_row, table_of
from svmd.results import Drift, Prediction, Version
from svmd_core import errors
from svmd_core.exchange.svmd_file import open_svmd_file
from svmd_core.inspection.drift import measure_drift, measure_drift_of_rows
from svmd_core.json_text import parse_json
from svmd_core.limits import Limits
from svmd_core.pipeline.outputs import OPTIONS, OutputName, OutputOptions
from svmd_core.pipeline.prediction import Answers, Question, predict_file, predict_rows, read_for
from svmd_core.readers.options import FileOptions
from svmd_core.schemas import Body, Threshold
from svmd_core.validation import validated


class _Asked(OutputOptions, Body):
    keep: list[str] | None = None
    outputs: list[OutputName] | None = None
    threshold: Threshold | None = None


class LocalModel:
    """An exported version. Threads may share it, and it can be pickled."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with _our_errors():
            self._limits = _limits()
            described, self._pipeline = open_svmd_file(content, self._limits)
        self.version = Version.model_validate(described.model_dump(mode="json"))
        """As the server described it: features, classes, scores and the rest."""

    def __repr__(self) -> str:
        return f"<LocalModel {self.version.model!r} version {self.version.version}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalModel, (self._content,)

    def predict(
        self,
        rows: Rows | File,
        *,
        columns: Sequence[str] | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        threshold: float | None = None,
        reference: OneRow | None = None,
        **options: Any,
    ) -> Prediction:
        """As `Client.predict`, for rows, an array, a frame or a file."""
        read_options = {name: value for name, value in options.items() if name not in OPTIONS}
        with _our_errors():
            given: dict[str, Any] = {"keep": keep, "outputs": outputs, "threshold": threshold}
            given |= {name: options.get(name) for name in OPTIONS}
            given["reference"] = one_row(reference)
            asked = validated(_Asked, self._as_sent(given))
            outputs = asked.outputs or ()
            question = Question(asked.keep, outputs, asked.threshold, asked.options_for(outputs))
            if is_file(rows):
                if columns is not None:
                    raise SvmdError("A file names its own columns; leave out `columns`.")
                return self._of_file(rows, question, read_options)
            if read_options:
                raise SvmdError(f"`{min(read_options)}` is no option for rows; remove it.")
            table = table_of(rows, columns).for_version(self.version)
            return JSON.joined(list(self._pages(table, question)))

    def drift(
        self, rows: Rows | File, *, columns: Sequence[str] | None = None, **options: Any
    ) -> Drift:
        """As `Client.models.drift` for a dataset. `options` say how to read a file."""
        with _our_errors():
            if is_file(rows):
                parsed = read_for(self._pipeline, *self._opened(rows, options), self._limits)
                report = measure_drift(self._pipeline, parsed.table)
                report = report.model_copy(update={"warnings": parsed.warnings + report.warnings})
            elif options:
                raise SvmdError(f"`{min(options)}` is no option for rows; remove it.")
            else:
                table = table_of(rows, columns).for_version(self.version)
                given = self._as_sent({"rows": table.plain_rows(0, len(table.rows))})["rows"]
                report = measure_drift_of_rows(self._pipeline, given, table.columns)
        origin = {"model": self.version.model, "version": self.version.version}
        return Drift.model_validate(origin | report.model_dump(mode="json"))

    def _of_file(self, file: File, question: Question, options: dict[str, Any]) -> Prediction:
        typed = with_kept_types(options, question.keep or (), self.version.sparse)
        content, known = self._opened(file, typed)
        return self._reply(predict_file(self._pipeline, content, known, question, self._limits))

    def _opened(self, file: File, options: Mapping[str, Any]) -> tuple[io.BytesIO, FileOptions]:
        query = read_query(**options)
        known = validated(FileOptions, {name: v for name, v in query.items() if v is not None})
        with file_body(file) as body:
            return io.BytesIO(b"".join(body)), known

    def _pages(self, table: Table, question: Question) -> Iterator[Prediction]:
        n_rows, most_values = len(table.rows), self._limits.max_dense_cells
        affordable = max(1, most_values // self._pipeline.model.n_outputs)
        size = min(rows_per_page(table), affordable) if n_rows else 1
        for start in range(0, max(n_rows, 1), size):
            page = self._as_sent({"rows": table.plain_rows(start, start + size)})["rows"]
            with errors.numbering_rows(range(start, n_rows)):
                answers = predict_rows(self._pipeline, page, table.columns, question, self._limits)
            yield self._reply(answers)

    def _as_sent(self, fields: Mapping[str, Any]) -> Any:
        """By way of JSON, so that each value has exactly the type that a server would see."""
        return parse_json(encode_json(fields), self._limits.max_json_depth)

    def _reply(self, answers: Answers) -> Prediction:
        origin = {"model": self.version.model, "version": self.version.version}
        return Prediction.model_validate(origin | answers.to_json())


def read_local_model(file: File) -> LocalModel:
    with file_body(file) as body:
        return LocalModel(b"".join(body))


def _limits() -> Limits:
    """A server's limits, from the same variables, but for any number of rows and any wait."""
    names = {name: f"SVMD_{name.upper()}" for name in Limits.model_fields}
    given = {
        name: os.environ[variable] for name, variable in names.items() if variable in os.environ
    }
    patient = dict.fromkeys(("max_explain_seconds", "max_reply_values"), sys.maxsize)
    patient["max_contributions"] = Limits().max_dense_cells
    limits = validated(Limits, patient | given)
    return limits.model_copy(update={"max_predict_rows": limits.max_rows})


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except errors.ProblemError as error:
        raise ProblemError(error.code.value, error.detail, **error.place()) from None
