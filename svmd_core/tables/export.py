"""Writing a table as a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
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
_CELLS_PER_SPELT_NUMBER = 2
_ROWS_WORTH_GROUPS = 4096
"""A shorter table is written to Parquet whole: each row group costs as much as many rows."""


@dataclass(frozen=True)
class TableFormat:
    media_type: str
    write: Callable[[Table, IO[bytes], Limits], None]


def inert(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_csv(table: Table, file: IO[bytes], limits: Limits) -> None:
    _require_room_for_zeros(table, limits)
    file.write((",".join(map(_csv_cell, table.names)) + "\r\n").encode())
    for columns in _dense_pieces(table, _CELLS_PER_SPELT_NUMBER * len(table.names)):
        texts = [at for at, column in enumerate(columns) if column.type != "number"]
        cells = _spelt(np.array([column.values for column in columns]).T.ravel())
        if texts:
            places = np.add.outer(texts, np.arange(0, len(cells), len(columns))).ravel()
            labels = [cell for at in texts for cell in _csv_cells(columns[at])]
            cells = cells.scatter(places, pl.Series(labels, dtype=pl.String))
        # Readers skip a blank line, so a lone missing value is written in quotes.
        cells = cells.fill_null('""' if len(columns) == 1 else "")
        lines = cells.reshape((-1, len(columns))).arr.join(",")
        file.write("\r\n".join([*lines, ""]).encode())


def _write_parquet(table: Table, file: IO[bytes], limits: Limits) -> None:
    """Polars cannot append to a file, so the pieces wait on disk and are then streamed into one."""
    _require_room_for_zeros(table, limits)
    whole = set(table.names)
    for columns in _dense_pieces(table):
        numbers = (each for each in columns if each.type == "number" and each.name in whole)
        whole -= {column.name for column in numbers if not _is_whole(column.values)}

    def frame(columns: Sequence[Column]) -> pl.DataFrame:
        return pl.DataFrame({each.name: _series(each, each.name in whole) for each in columns})

    if table.n_rows < _ROWS_WORTH_GROUPS:
        frame(_dense_columns(table)).write_parquet(file)
        return
    with TemporaryDirectory(prefix="svmd-export-") as folder:
        paths, n_rows = list[Path](), 0
        for columns in _dense_pieces(table):
            paths.append(Path(folder, str(len(paths))))
            frame(columns).write_ipc(paths[-1])
            n_rows = max(n_rows, columns[0].n_rows)
        pl.scan_ipc(paths, glob=False).sink_parquet(file, row_group_size=n_rows)


def _write_libsvm(table: Table, file: IO[bytes], limits: Limits) -> None:
    if table.sparse is None:
        raise ProblemError(
            Code.NOT_EXPORTABLE, "Only LIBSVM data can be exported as such; use csv or parquet."
        )
    for _, piece in table.pieces(_CELLS_PER_SPELT_NUMBER * table.n_cells // table.n_rows):
        assert piece.sparse is not None
        part = piece.sparse.matrix.sorted_indices()
        indices = pl.Series(table.sparse.indices[part.indices]).cast(pl.String)
        pairs = (indices + ":" + _spelt(part.data)).to_list()
        labels = [column.cells() for column in piece.columns]
        for row, (start, stop) in enumerate(zip(part.indptr[:-1], part.indptr[1:], strict=True)):
            line = " ".join([*(str(as_text(cells[row])) for cells in labels), *pairs[start:stop]])
            file.write(f"{line or '1:0'}\n".encode())


def _require_room_for_zeros(table: Table, limits: Limits) -> None:
    width = len(table.names)
    is_large = width > limits.max_columns or width * table.n_rows > limits.max_dense_cells
    if table.sparse is not None and is_large:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"With its zeros the data would have {table.n_rows} × {width} cells, which is over "
            "SVMD_MAX_COLUMNS or SVMD_MAX_DENSE_CELLS; use format=libsvm.",
        )


def _dense_pieces(table: Table, added_width: int = 0) -> Iterator[Sequence[Column]]:
    n_zeros = 0 if table.sparse is None else len(table.sparse.indices)
    return (_dense_columns(piece) for _, piece in table.pieces(added_width + n_zeros))


def _dense_columns(table: Table) -> Sequence[Column]:
    if table.sparse is None:
        return table.columns
    named = zip(table.sparse.indices, table.sparse.matrix.T.toarray(order="C"), strict=True)
    return [*table.columns, *(Column(str(index), "number", values) for index, values in named)]


def _spelt(values: Floats) -> pl.Series:
    """With the fewest digits that give each number back."""
    return pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")


def _csv_cells(column: Column) -> list[str | None]:
    values, positions = np.unique(column.values, return_inverse=True)
    labels = column.holding(values).labels()
    cells = [None if label is None else _csv_cell(as_text(label) or "") for label in labels]
    return [cells[at] for at in positions.tolist()]


def _csv_cell(text: str) -> str:
    text = inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _series(column: Column, is_whole: bool) -> pl.Series:
    values = pl.Series(column.values, nan_to_null=True)
    if column.type == "vector":
        return pl.Series(np.asarray(column.vectors)).arr.to_list().gather(values.cast(pl.UInt32))
    if column.type == "category":
        return pl.Series(column.categories, dtype=pl.String).gather(values.cast(pl.UInt32))
    if column.type == "datetime":
        return (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    if column.type == "boolean":
        return values.cast(pl.Boolean)
    return values.cast(pl.Int64) if is_whole else values


def _is_whole(values: Floats) -> bool:
    given = values[~np.isnan(values)]
    return bool(((given == np.rint(given)) & (np.abs(given) <= LARGEST_EXACT_INTEGER)).all())


TABLE_FORMATS = {
    "csv": TableFormat("text/csv; charset=utf-8", _write_csv),
    "parquet": TableFormat("application/vnd.apache.parquet", _write_parquet),
    "libsvm": TableFormat("text/plain; charset=utf-8", _write_libsvm),
}
