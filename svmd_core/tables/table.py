"""A dataset in memory. `stored_table.py` has the same classes for one that is read as needed."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix, Sparse, csr_array, submatrix
from svmd_core.schemas import Label, Value
from svmd_core.tables.counters import is_counter
from svmd_core.tables.dates import DateOrder, iso_text
from svmd_core.tables.threads import in_blocks

ColumnType: TypeAlias = Literal["number", "category", "boolean", "datetime", "vector"]

LARGEST_EXACT_INTEGER = 2**53
LIBSVM_LABEL = "label"
_INDEX_NAME = re.compile(r"0|[1-9][0-9]{0,17}")
_PIECE_CELLS, _FEWEST_PIECE_ROWS = 2**19, 64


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

    # A stored column answers the next five from its summary, without reading its values.

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_missing(self) -> int:
        return int(np.count_nonzero(self.missing))

    @property
    def distinct(self) -> Floats:
        """The `values` that occur, ascending."""
        return np.unique(self.values[~self.missing])

    @property
    def longest_text(self) -> int:
        return max(map(len, self.categories), default=0)

    @property
    def counts_rows(self) -> bool:
        return self.type == "number" and not self.unit and is_counter(self.values)

    def texts(self, codes: Floats) -> list[str]:
        """The categories of some distinct `values`."""
        return [self.categories[code] for code in codes.astype(np.int64).tolist()]

    def holding(self, values: Floats) -> "Column":
        """A column like this one, with other values."""
        of_texts = self.categories, self.missing_marker, self.date_order, self.unit
        return Column(self.name, self.type, values, *of_texts, self.vectors)

    def renamed(self, name: str) -> "Column":
        return replace(self, name=name)

    def take(self, rows: Ints | slice) -> "Column":
        return self.holding(self.values[rows])

    def among(self, rows: Ints) -> "Column":
        """`take` for distinct, ascending rows. Taking all is free, as a wide table needs."""
        return self if len(rows) == self.n_rows else self.take(rows)

    def translate(self, per_category: Floats) -> Floats:
        """For each row, its category's entry in `per_category`; NaN where missing."""
        codes = np.where(self.missing, len(per_category), self.values).astype(np.intp)
        return np.append(per_category, np.nan)[codes]

    def label(self, value: float) -> Label:
        """One of `values` in the type it was given. A vector is spelt as text."""
        if self.type == "vector":
            numbers = self.holding(np.array([value])).matrix()[0].tolist()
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
        columns = tuple(c.renamed(names[c.name]) if c.name in names else c for c in self.columns)
        return replace(self, columns=columns)

    @cached_property
    def missing_counts(self) -> list[int]:
        counts = []
        for block in in_blocks(self.columns, self.n_rows):
            if len(block) == 1:
                counts.append(block[0].n_missing)
            else:
                counts += np.isnan([column.values for column in block]).sum(axis=1).tolist()
        return counts

    @property
    def n_cells(self) -> int:
        """Each number of a vector counts as a cell, and so does each character of a category."""
        others = [column for column in self.columns if column.type != "number"]
        width = len(self.columns) + sum((column.width or 1) - 1 for column in others)
        n_characters = sum(sum(map(len, column.categories)) for column in others)
        return self.n_rows * width + n_characters + (self.sparse.matrix.nnz if self.sparse else 0)

    @property
    def sample_rows(self) -> Ints:
        """Random rows that cost less to `take` than others do. In memory there are none."""
        return np.arange(0)

    def release(self) -> None:
        """Free the values that can be read again. In memory there are none."""

    def piece_rows(self, added_width: int = 0) -> int:
        """The rows that make a few megabytes, if work adds so many cells to each."""
        width = self.n_cells // max(1, self.n_rows) + added_width + 1
        return max(_FEWEST_PIECE_ROWS, _PIECE_CELLS // width)

    def pieces(self, added_width: int = 0) -> Iterator[tuple[range, "Table"]]:
        """All rows, `piece_rows` at a time."""
        step = self.piece_rows(added_width)
        for start in range(0, self.n_rows, step):
            rows = range(start, min(start + step, self.n_rows))
            yield rows, self if step >= self.n_rows else self.slice(rows.start, rows.stop)

    def slice(self, start: int, stop: int) -> "Table":
        return self.take(np.arange(min(start, self.n_rows), min(stop, self.n_rows)))

    def take(self, rows: Ints) -> "Table":
        sparse = self.sparse and SparseFeatures(self.sparse.indices, self.sparse.matrix[rows])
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
