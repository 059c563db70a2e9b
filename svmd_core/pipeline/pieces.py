"""Reading a table for a model a piece at a time, with the refusals and warnings of one reading."""

from collections.abc import Iterator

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


class PieceReader:
    """For a table whose columns are spelt as the model knows them."""

    def __init__(self, pipeline: Pipeline, table: Table) -> None:
        self._pipeline, self._table = pipeline, table
        self._far: FarRows | None = None
        self._n_empty = 0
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
        pipeline, schema = self._pipeline, self._pipeline.schema
        width = max(pipeline.dense_width, min(pipeline.width, _SPARSE_WIDTH))
        for span, piece in self._table.pieces(width + pipeline.model.n_outputs):
            rows = np.arange(span.start, span.stop)
            with numbering_rows(rows):
                matched = schema.match_names(piece)
                inputs = pipeline.encoder.read_matched(self._with_converted(matched, rows), [])
            self._n_empty += (
                count_empty_rows(schema, matched) if self._converted else inputs.n_empty
            )
            if far := pipeline.ranges and pipeline.ranges.far_rows(pipeline.encoder, inputs):
                self._far = self._far.joined(far) if self._far else far
            yield rows, inputs

    def warnings(self) -> list[Notice]:
        """Once all pieces have been read."""
        of_rows = warn_of_strange_rows(self._pipeline, self._far, self._n_empty, self._table.n_rows)
        return self._of_reading + of_rows

    def _with_converted(self, piece: Table, rows: Ints) -> Table:
        if not self._converted:
            return piece
        own = {name: column.take(rows) for name, column in self._converted.items()}
        return Table(piece.n_rows, tuple(own.get(c.name, c) for c in piece.columns), piece.sparse)
