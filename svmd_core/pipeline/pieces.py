"""Reading a table for a model a piece at a time, with the refusals and warnings of one reading."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.arrays import Ints
from svmd_core.encoding.empty_rows import count_empty_rows
from svmd_core.encoding.ranges import FarRows
from svmd_core.encoding.table_encoder import Inputs
from svmd_core.errors import numbering_rows
from svmd_core.notices import Notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.row_warnings import warn_of_strange_rows
from svmd_core.tables.table import Column, Table

_SPARSE_WIDTH = 1024
"""What a sparse row counts as, since the solver may make it dense."""


class StrangeRows(NamedTuple):
    far: FarRows | None = None
    n_empty: int = 0

    def joined(self, later: "StrangeRows") -> "StrangeRows":
        far = self.far.joined(later.far) if self.far and later.far else self.far or later.far
        return StrangeRows(far, self.n_empty + later.n_empty)


class PieceReader:
    """For a table whose columns are spelt as the model knows them."""

    def __init__(self, pipeline: Pipeline, table: Table) -> None:
        self._pipeline, self._table = pipeline, table
        self._strange = StrangeRows()
        schema = pipeline.schema
        # One row shows all that can be wrong with numbers that have no columns of their own.
        is_unnamed = schema.sole_vector and schema.names[0] not in table.names
        is_plain = is_unnamed or (table.sparse is not None and schema.all_numbers)
        checked = schema.match_names(table.slice(0, 1) if is_plain else table)
        self._of_reading = pipeline.encoder.check_table(checked)
        # A piece alone may not show how the column writes its dates or its decimals.
        types = {column.name: column.type for column in table.columns}
        self._converted: dict[str, Column] = {
            feature.name: feature.column_in(table)
            for feature in schema.features
            if feature.type not in ("category", types.get(feature.name, feature.type))
        }

    def __iter__(self) -> Iterator[tuple[Ints, Inputs]]:
        n_rows, step = self._table.n_rows, self.piece_rows()
        for start in range(0, n_rows, step):
            span = range(start, min(start + step, n_rows))
            inputs, strange = self.read(span)
            self._strange = self._strange.joined(strange)
            yield np.arange(span.start, span.stop), inputs

    def piece_rows(self, added_width: int = 0) -> int:
        """How many rows to predict at a time, if the work adds so many cells to each."""
        pipeline = self._pipeline
        width = max(pipeline.dense_width, min(pipeline.width, _SPARSE_WIDTH))
        return self._table.piece_rows(width + pipeline.model.n_outputs + added_width)

    def read(self, span: range) -> tuple[Inputs, StrangeRows]:
        pipeline, schema, table = self._pipeline, self._pipeline.schema, self._table
        rows = np.arange(span.start, span.stop)
        with numbering_rows(rows):
            matched = schema.match_names(table if len(rows) == table.n_rows else table.take(rows))
            inputs = pipeline.encoder.read_matched(self._with_converted(matched, rows), [])
        n_empty = count_empty_rows(schema, matched) if self._converted else inputs.n_empty
        far = pipeline.ranges.far_rows(pipeline.encoder, inputs) if pipeline.ranges else None
        return inputs, StrangeRows(far, n_empty)

    def warnings(self, strange: StrangeRows | None = None) -> list[Notice]:
        """Once all pieces have been iterated over, or else with what `read` has found in them."""
        far, n_empty = strange or self._strange
        of_rows = warn_of_strange_rows(self._pipeline, far, n_empty, self._table.n_rows)
        return self._of_reading + of_rows

    def _with_converted(self, piece: Table, rows: Ints) -> Table:
        if not self._converted:
            return piece
        own = {name: column.take(rows) for name, column in self._converted.items()}
        return Table(piece.n_rows, tuple(own.get(c.name, c) for c in piece.columns), piece.sparse)
