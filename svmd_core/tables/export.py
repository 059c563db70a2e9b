"""Writing a table as a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import polars as pl

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError
from svmd_core.limits import Limits
from svmd_core.tables.cells import as_text
from svmd_core.tables.table import LARGEST_EXACT_INTEGER, Column, Table

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r"""[,;\t"'\r\n]""")
"""A spreadsheet set to another delimiter must not find the start of a cell inside a text."""
_BATCH_CELLS, _FEWEST_BATCH_ROWS = 2**18, 32


@dataclass(frozen=True)
class TableFormat:
    media_type: str
    write: Callable[[Table, IO[bytes], Limits], None]


def inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_csv(table: Table, file: IO[bytes], limits: Limits) -> None:
    columns = _dense_columns(table, limits)
    file.write((",".join(_csv_cell(column.name) for column in columns) + "\r\n").encode())
    texts = [at for at, column in enumerate(columns) if column.type != "number"]
    for rows in _batches(table.n_rows, sum(column.width or 1 for column in columns)):
        cells = _spelt(np.array([column.values[rows] for column in columns]).T.ravel())
        if texts:
            places = np.add.outer(texts, np.arange(0, len(cells), len(columns))).ravel()
            labels = [cell for at in texts for cell in _csv_cells(columns[at].take(rows))]
            cells = cells.scatter(places, pl.Series(labels, dtype=pl.String))
        # Readers skip a blank line, so a lone missing value is written in quotes.
        cells = cells.fill_null('""' if len(columns) == 1 else "")
        lines = cells.reshape((-1, len(columns))).arr.join(",")
        file.write("\r\n".join([*lines, ""]).encode())


def _write_parquet(table: Table, file: IO[bytes], limits: Limits) -> None:
    columns = _dense_columns(table, limits)
    pl.DataFrame({column.name: _series(column) for column in columns}).write_parquet(file)


def _write_libsvm(table: Table, file: IO[bytes], limits: Limits) -> None:
    if table.sparse is None:
        raise ProblemError(
            Code.NOT_EXPORTABLE, "Only LIBSVM data can be exported as such; use csv or parquet."
        )
    matrix = table.sparse.matrix.sorted_indices()
    for rows in _batches(table.n_rows, matrix.nnz // table.n_rows + 1):
        part = matrix[rows]
        indices = pl.Series(table.sparse.indices[part.indices]).cast(pl.String)
        pairs = (indices + ":" + _spelt(part.data)).to_list()
        labels = [column.take(rows).cells() for column in table.columns]
        for row, (start, stop) in enumerate(zip(part.indptr[:-1], part.indptr[1:], strict=True)):
            line = " ".join([*(str(as_text(cells[row])) for cells in labels), *pairs[start:stop]])
            file.write(f"{line or '1:0'}\n".encode())


def _dense_columns(table: Table, limits: Limits) -> Sequence[Column]:
    if table.sparse is None:
        return table.columns
    width = len(table.names)
    if width > limits.max_columns or width * table.n_rows > limits.max_dense_cells:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"With its zeros the data would have {table.n_rows} × {width} cells, which is over "
            "SVMD_MAX_COLUMNS or SVMD_MAX_DENSE_CELLS; use format=libsvm.",
        )
    named = zip(table.sparse.indices, table.sparse.matrix.T.toarray(order="C"), strict=True)
    return [*table.columns, *(Column(str(index), "number", values) for index, values in named)]


def _batches(n_rows: int, width: int) -> Iterator[slice]:
    step = max(_FEWEST_BATCH_ROWS, _BATCH_CELLS // width)
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def _spelt(values: Floats) -> pl.Series:
    """With the fewest digits that give each number back."""
    return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def _csv_cells(column: Column) -> list[str | None]:
    values, positions = np.unique(column.values, return_inverse=True)
    labels = replace(column, values=values).labels()
    cells = [None if label is None else _csv_cell(as_text(label) or "") for label in labels]
    return [cells[at] for at in positions.tolist()]


def _csv_cell(text: str) -> str:
    text = inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _series(column: Column) -> pl.Series:
    values = pl.Series(column.values, nan_to_null=True)
    if column.type == "vector":
        return pl.Series(np.asarray(column.vectors)).arr.to_list().gather(values.cast(pl.UInt32))
    if column.type == "category":
        return pl.Series(column.categories, dtype=pl.String).gather(values.cast(pl.UInt32))
    if column.type == "datetime":
        return (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    if column.type == "boolean":
        return values.cast(pl.Boolean)
    given = column.values[~column.missing]
    is_whole = ((given == np.rint(given)) & (np.abs(given) <= LARGEST_EXACT_INTEGER)).all()
    return values.cast(pl.Int64) if is_whole else values


TABLE_FORMATS = {
    "csv": TableFormat("text/csv; charset=utf-8", _write_csv),
    "parquet": TableFormat("application/vnd.apache.parquet", _write_parquet),
    "libsvm": TableFormat("text/plain; charset=utf-8", _write_libsvm),
}
