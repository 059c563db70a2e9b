"""Predicting a stored table of any length into another, in parts that any process can do alone."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from threading import Lock

import numpy as np
from pydantic import BaseModel, ConfigDict

from solver.arrays import Floats
from solver.threads import Team
from svmd_core.budget import Budget
from svmd_core.errors import Code, ProblemError, listed, numbering_rows
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.pipeline.output import Batch
from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.pieces import PieceReader, StrangeRows
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.prediction import Question
from svmd_core.pipeline.rows import unknown_kept
from svmd_core.tables.assembly import Chunks, Grid, Heading, assemble
from svmd_core.tables.cells import as_text
from svmd_core.tables.runs import Fetch
from svmd_core.tables.storage_format import dump_table
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import Column, Table

_WIDEST_AT_ANY_LENGTH = 100


class Findings(BaseModel):
    """What some rows give cause to warn of."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    strange: StrangeRows = StrangeRows()
    of_outputs: list[Notice] = []

    def joined(self, later: "Findings") -> "Findings":
        distinct = list(dict.fromkeys(self.of_outputs + later.of_outputs))
        return Findings(strange=self.strange.joined(later.strange), of_outputs=distinct)


class BatchPrediction:
    """The result has the kept columns, `prediction`, and the outputs' numbers as CSV has them."""

    def __init__(
        self,
        pipeline: Pipeline,
        table: StoredTable,
        question: Question,
        limits: Limits,
        offset: int = 0,
        limit: int | None = None,
    ) -> None:
        """Refuses what it can without reading rows."""
        self._pipeline, self._table, self._question = pipeline, table, question
        # The limit on time protects an API process, and a job has its own.
        self._limits = limits.model_copy(update={"max_explain_seconds": 2**31})
        self._rows = range(table.n_rows)[offset:][:limit]
        if not self._rows:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"`offset` is {offset} and the dataset has {table.n_rows} rows; give a lower one.",
            )
        self._kept = _find_kept(pipeline, table, question.keep or ())
        self._outputs = [output for name, output in OUTPUTS.items() if name in question.outputs]
        self._outputs.sort(key=lambda output: not output.first_in_csv)
        heading, self._class_values = _prediction_column(pipeline)
        titles = [each.name + end for each in self._outputs for end in each.suffixes(pipeline)]
        self.grid = Grid([heading, *map(Heading, titles)], len(self._rows))
        _require_storable([*self._kept, heading.name, *titles], len(self._rows), limits)

    def try_first_row(self) -> None:
        """Most faults of a request, such as a missing feature or output, show in any row."""
        start = self._rows.start
        with numbering_rows([start]):
            self._answer(self._reader_of(self._table.slice(start, start + 1)), range(1))

    def predict_part(self, part: range, budget: Budget) -> tuple[Chunks, Findings]:
        """`part` is one of `grid.parts`."""
        reader, width = self._reader, len(self.grid.headings)
        cells, step = np.empty((len(part), width), order="F"), reader.piece_rows(width)
        n_done, lock = 0, Lock()

        def answer(at: int) -> Findings:
            nonlocal n_done
            with numbering_rows(self._rows):
                cells[at : at + step], findings = self._answer(reader, part[at : at + step])
            with lock:
                n_done += step
                budget.progress(min(1.0, n_done / len(part)))
            return findings

        with Team(budget.threads()) as team:
            findings = team.map(answer, range(0, len(part), step))
        return self.grid.chunks(part, cells), reduce(Findings.joined, findings)

    def finish(self, fetch: Fetch, put: Callable[[Chunks], None]) -> str:
        """Complete the stored table once all its parts are there, and give its digest."""
        source, names = self._table, [column.name for column in self._table.columns]
        if len(self._rows) == source.n_rows and set(self._kept.values()) <= set(names):
            copied = {title: names.index(name) for title, name in self._kept.items()}
        else:
            # Only whole stored columns can be copied, so these pass through memory.
            rows = source.slice(self._rows.start, self._rows.stop)
            columns = tuple(_in_memory(rows, name) for name in self._kept.values())
            source = StoredTable.of_chunks(dump_table(Table(rows.n_rows, columns)))
            copied = {title: at for at, title in enumerate(self._kept)}
        return assemble(self.grid, source, copied, fetch, put)

    def warnings(self, findings: Sequence[Findings]) -> list[Notice]:
        found = reduce(Findings.joined, findings)
        return self._reader.warnings(found.strange) + found.of_outputs

    @cached_property
    def _reader(self) -> PieceReader:
        rows, table = self._rows, self._table
        with numbering_rows(rows):
            is_whole = len(rows) == table.n_rows
            return self._reader_of(table if is_whole else table.slice(rows.start, rows.stop))

    def _reader_of(self, table: Table) -> PieceReader:
        """A column that is only kept is hidden, or it would be warned of as unknown."""
        schema = self._pipeline.schema
        pairs = zip(table.columns, schema.respelt(table).columns, strict=True)
        kept = set(self._kept.values())
        shown = (own for given, own in pairs if schema.uses(own.name) or given.name not in kept)
        return PieceReader(self._pipeline, replace(table, columns=tuple(shown)))

    def _answer(self, reader: PieceReader, rows: range) -> tuple[Floats, Findings]:
        pipeline, question = self._pipeline, self._question
        inputs, strange = reader.read(rows)
        with numbering_rows(rows):
            decision = pipeline.decision(inputs)
            predicted = pipeline.predict(decision, question.threshold)
            batch = Batch(pipeline, inputs, decision, self._limits, question.options)
            computed = [output.compute(batch) for output in self._outputs]
        if pipeline.target.task != "regression":
            predicted = self._class_values[predicted.astype(np.int64)]
        cells = [predicted, *(each.values.reshape(len(rows), -1) for each in computed)]
        warnings = [warning for each in computed for warning in each.warnings]
        return np.column_stack(cells), Findings(strange=strange, of_outputs=warnings)


def _find_kept(pipeline: Pipeline, table: Table, keep: Sequence[str]) -> dict[str, str]:
    """The table's name for each."""
    present, known = set(table.names), pipeline.schema.known_names
    found = {name: name if name in present else known.find(name) or name for name in keep}
    one_row = table.slice(0, 1)
    if absent := [title for title, name in found.items() if one_row.find(name) is None]:
        raise unknown_kept(absent)
    return found


def _in_memory(table: Table, name: str) -> Column:
    column = table.find(name)
    assert column is not None
    return column.holding(column.values)


def _prediction_column(pipeline: Pipeline) -> tuple[Heading, Floats]:
    """Its heading, and the value that it has for each class."""
    classes = pipeline.target.classes
    if any(isinstance(label, str) for label in classes):
        texts = [as_text(label) or "" for label in classes]
        categories = sorted(set(texts))
        codes = np.array([categories.index(text) for text in texts], np.float64)
        return Heading("prediction", "category", categories), codes
    is_boolean = bool(classes) and all(isinstance(label, bool) for label in classes)
    heading = Heading("prediction", "boolean" if is_boolean else "number")
    return heading, np.array(classes, np.float64)


def _require_storable(names: Sequence[str], n_rows: int, limits: Limits) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"The result would have the column {listed(repeated)} twice; remove it from `keep`.",
        )
    width = len(names)
    if width > limits.max_columns or (
        width > _WIDEST_AT_ANY_LENGTH and width * n_rows > limits.max_dense_cells
    ):
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"The result would have {n_rows} × {width} cells, which is over SVMD_MAX_COLUMNS or "
            "SVMD_MAX_DENSE_CELLS; ask for fewer `outputs`, or for fewer rows with `limit`.",
        )
