"""A dataset in memory."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix, Sparse, csr_array, submatrix
from svmd_core.schemas import Label, Value
from svmd_core.tables.dates import DateOrder, iso_text

ColumnType: TypeAlias = Literal["number", "category", "boolean", "datetime", "vector"]

LARGEST_EXACT_INTEGER = 2**53
LIBSVM_LABEL = "label"
_INDEX_NAME = re.compile(r"0|[1-9][0-9]{0,17}")


def as_number(value: float) -> int | float:
    """A whole number as an int, so that the label 1 comes back as 1 and not as 1.0."""
    return int(value) if value.is_integer() and abs(value) <= LARGEST_EXACT_INTEGER else value


def sparse_index(name: str) -> int | None:
    """The LIBSVM index that a column name stands for, if it does."""
    return int(name) if _INDEX_NAME.fullmatch(name) else None


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    values: Floats
    """Numbers, 0 and 1, seconds since 1970 UTC, or positions in `categories` or in `vectors`.
    NaN where missing."""
    categories: tuple[str, ...] = ()
    """Sorted."""
    missing_marker: str | None = None
    """How the file spelt this column's missing values: to another model, NA may be a category."""
    date_order: DateOrder | None = None
    """How dates such as 03/04/2025 were read, if the file had any."""
    unit: str | None = None
    """The currency sign or unit that was dropped from the numbers."""
    vectors: Matrix | None = None
    """As read, one for each row that has a value, in order."""

    @property
    def width(self) -> int | None:
        return None if self.vectors is None else self.vectors.shape[1]

    def matrix(self, indices: Ints | None = None) -> Floats:
        """A new array of each row's vector, or of its numbers at `indices`; zeros if missing."""
        assert self.vectors is not None
        present = ~self.missing
        rows = self.values[present].astype(np.int64)
        found = self.vectors[rows] if indices is None else submatrix(self.vectors, rows, indices)
        found = found if isinstance(found, np.ndarray) else found.toarray()
        if len(rows) == len(present):
            return found
        block = np.zeros((len(present), found.shape[1]))
        block[present] = found
        return block

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values)

    def take(self, rows: Ints | slice) -> "Column":
        return replace(self, values=self.values[rows])

    def among(self, rows: Ints) -> "Column":
        """`take` for distinct, ascending rows. Taking all is free, as a wide table needs."""
        return self if len(rows) == len(self.values) else self.take(rows)

    def translate(self, per_category: Floats) -> Floats:
        """For each row, its category's entry in `per_category`; NaN where missing."""
        codes = np.where(self.missing, len(per_category), self.values).astype(np.intp)
        return np.append(per_category, np.nan)[codes]

    def label(self, value: float) -> Label:
        """One of `values` in the type it was given. A vector is spelt as text."""
        if self.type == "vector":
            numbers = replace(self, values=np.array([value])).matrix()[0].tolist()
            return str(list(map(as_number, numbers)))
        if self.type == "category":
            return self.categories[int(value)]
        if self.type == "datetime":
            return iso_text(value)
        return bool(value) if self.type == "boolean" else as_number(value)

    def cells(self) -> list[Value | None]:
        if self.type == "vector":
            vectors = iter(self.take(np.flatnonzero(~self.missing)).matrix().tolist())
            return [None if missing else next(vectors) for missing in self.missing.tolist()]
        return list(self.labels())

    def labels(self) -> list[Label | None]:
        return [None if math.isnan(value) else self.label(value) for value in self.values.tolist()]


@dataclass(frozen=True, eq=False)
class SparseFeatures:
    """LIBSVM features, compacted so that nothing is sized by the largest index."""

    indices: Ints
    """The indices that occur, ascending; `matrix` has one column for each."""
    matrix: Sparse

    def select(self, wanted: Ints) -> Sparse:
        """One column for each of the distinct `wanted` indices, zeros for those that are absent."""
        if np.array_equal(wanted, self.indices):
            return self.matrix
        _, here, there = np.intersect1d(self.indices, wanted, return_indices=True)
        shape = (len(self.indices), len(wanted))
        selected = self.matrix @ csr_array((np.ones(len(here)), (here, there)), shape=shape)
        selected.sort_indices()
        return selected


@dataclass(frozen=True, eq=False)
class Table:
    n_rows: int
    columns: tuple[Column, ...]
    sparse: SparseFeatures | None = None

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def names(self) -> list[str]:
        indices = [] if self.sparse is None else self.sparse.indices.tolist()
        return [*self._by_name, *map(str, indices)]

    def find(self, name: str) -> Column | None:
        """The column of that name. In sparse data every index is a column, if only of zeros."""
        if name in self._by_name or self.sparse is None:
            return self._by_name.get(name)
        if (index := sparse_index(name)) is None:
            return None
        return Column(name, "number", self.sparse.select(np.array([index])).toarray().ravel())

    def renamed(self, names: Mapping[str, str]) -> "Table":
        columns = tuple(replace(c, name=names.get(c.name, c.name)) for c in self.columns)
        return Table(self.n_rows, columns, self.sparse)

    def slice(self, start: int, stop: int) -> "Table":
        return self.take(np.arange(min(start, self.n_rows), min(stop, self.n_rows)))

    def take(self, rows: Ints) -> "Table":
        sparse = self.sparse and replace(self.sparse, matrix=self.sparse.matrix[rows])
        return Table(len(rows), tuple(column.take(rows) for column in self.columns), sparse)

    def records(self) -> list[dict[str, Value | None]]:
        cells = zip(*(column.cells() for column in self.columns), strict=True)
        records = [dict(zip(self._by_name, row, strict=True)) for row in cells]
        records = records or [{} for _ in range(self.n_rows)]
        if self.sparse is not None:
            entries = self.sparse.matrix.tocoo()
            names = self.sparse.indices[entries.col].tolist()
            for row, name, value in zip(entries.row, names, entries.data.tolist(), strict=True):
                records[row][str(name)] = as_number(value)
        return records
