"""A stored dataset as a `Table` that reads only what it is asked for.

Its columns cost nothing until their values, categories or vectors are used, and `take` gives a
table that reads only those rows. So the same code checks, trains and predicts on both kinds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from solver.arrays import Floats, Ints, Matrix, Sparse
from svmd_core.tables.overview import Overview
from svmd_core.tables.runs import Fetch
from svmd_core.tables.stored_rows import Layout, StoredRows
from svmd_core.tables.table import Column, SparseFeatures, Table


class _StoredColumn(Column):
    _source: StoredRows
    _position: int
    _within: Ints | None
    """The rows of `_source` that `take` has left."""

    def __new__(cls, **fields: Any) -> Any:
        """`dataclasses.replace` has read every field, so it gets a column in memory."""
        return Column(**fields)

    @classmethod
    def of(cls, source: StoredRows, position: int, name: str, within: Ints | None = None) -> Self:
        column, details = object.__new__(cls), source.layout.details(position)
        vars(column).update(
            name=name,
            type=source.layout.manifest["types"][position],
            missing_marker=details.get("missing_marker"),
            date_order=details.get("date_order"),
            unit=details.get("unit"),
            _source=source,
            _position=position,
            _within=within,
        )
        return column

    @property
    def _details(self) -> dict[str, Any]:
        return self._source.layout.details(self._position)

    @property
    def _is_whole(self) -> bool:
        """Whether the stored summary speaks of these rows."""
        return self._within is None and self._source.rows is None

    @property
    def values(self) -> Floats:
        values = self._source.values(self._position)
        return values if self._within is None else values[self._within]

    @property
    def categories(self) -> tuple[str, ...]:
        return self._source.categories(self._position) if self.type == "category" else ()

    @property
    def vectors(self) -> Matrix | None:
        return self._source.vectors(self._position) if self.type == "vector" else None

    @property
    def width(self) -> int | None:
        return self._details["vectors"]["codec"]["width"] if self.type == "vector" else None

    @property
    def n_rows(self) -> int:
        rows = self._source.rows if self._within is None else self._within
        return int(self._source.layout.manifest["n_rows"]) if rows is None else len(rows)

    @property
    def n_missing(self) -> int:
        n_in_all = int(self._source.layout.manifest["missing"][self._position])
        return n_in_all if self._is_whole or not n_in_all else super().n_missing

    @property
    def distinct(self) -> Floats:
        if self._is_whole and self._details.get("all_occur"):
            return np.arange(float(self._details["n_categories"]))
        return super().distinct

    @property
    def longest_text(self) -> int:
        if self._source.rows is None:
            return int(self._details.get("longest_text", 0))
        return super().longest_text

    @property
    def counts_rows(self) -> bool:
        return "counts_rows" in self._details if self._is_whole else super().counts_rows

    def texts(self, codes: Floats) -> list[str]:
        return self._source.texts(self._position, codes.astype(np.int64))

    def renamed(self, name: str) -> Column:
        return self.of(self._source, self._position, name, self._within)

    def take(self, rows: Ints | slice) -> Column:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.n_rows))
        within = rows if self._within is None else self._within[rows]
        return self.of(self._source, self._position, self.name, within)


class _StoredSparse(SparseFeatures):
    _source: StoredRows

    def __init__(self, source: StoredRows) -> None:
        vars(self)["_source"] = source

    @property
    def indices(self) -> Ints:
        return self._source.layout.indices

    @property
    def matrix(self) -> Sparse:
        return self._source.sparse


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredTable(Table):
    source: StoredRows

    @classmethod
    def open(cls, fetch: Fetch) -> Self:
        source = StoredRows(Layout(fetch))
        manifest = source.layout.manifest
        names = enumerate(manifest["names"])
        columns = tuple(_StoredColumn.of(source, position, name) for position, name in names)
        sparse = _StoredSparse(source) if manifest["sparse"] else None
        return cls(manifest["n_rows"], columns, sparse, source=source)

    @classmethod
    def of_chunks(cls, chunks: Sequence[bytes]) -> Self:
        return cls.open(lambda numbers: map(chunks.__getitem__, numbers))

    @property
    def n_cells(self) -> int:
        """For some of the rows, an estimate."""
        manifest = self.source.layout.manifest
        return int(manifest["n_cells"] * self.n_rows // max(1, manifest["n_rows"]))

    @cached_property
    def missing_counts(self) -> list[int]:
        return [column.n_missing for column in self.columns]

    @property
    def sample_rows(self) -> Ints:
        return self.source.layout.sample if self.source.rows is None else np.arange(0)

    def release(self) -> None:
        self.source.release()

    def overviews(self) -> list[Overview]:
        """Of the first columns, over all the stored rows."""
        return self.source.layout.overviews()

    def take(self, rows: Ints) -> Table:
        source, stored = self.source.take(rows), cast(Sequence[_StoredColumn], self.columns)
        columns = tuple(_StoredColumn.of(source, each._position, each.name) for each in stored)
        sparse = self.sparse and _StoredSparse(source)
        return replace(self, n_rows=len(rows), columns=columns, sparse=sparse, source=source)
