"""From a grid of text cells, as delimited files and sheets give, to a table."""

import numpy as np
import polars as pl

from solver.arrays import Bools
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.data_rows import data_rows
from svmd_core.readers.file_format import Contents, no_rows
from svmd_core.readers.header import find_header
from svmd_core.readers.layout import Record, records_of
from svmd_core.readers.source import Source
from svmd_core.tables.column_types import Typed, type_text
from svmd_core.tables.numbers import Decimals, guess_decimals
from svmd_core.tables.threads import map_columns

_SAMPLE_CELLS = 5000
_HEAD_ROWS = 50


def blank_rows(cells: pl.DataFrame) -> Bools:
    rows = np.arange(cells.height)
    for column in cells:
        candidates = column if len(rows) == cells.height else column.gather(rows)
        rows = rows[(candidates.str.strip_chars() == "").fill_null(True).to_numpy()]
        if not len(rows):
            break
    blank = np.zeros(cells.height, dtype=np.bool_)
    blank[rows] = True
    return blank


def find_decimals(cells: pl.DataFrame, delimiter: str | None, source: Source) -> Decimals:
    step = cells.height // max(5, _SAMPLE_CELLS // cells.width) + 1
    sample = [cell for record in records_of(cells.gather_every(step)) for cell in record]
    earlier = source.expected.read_as.decimal if source.expected.read_as else None
    return guess_decimals(sample, delimiter, source.options.decimal, earlier)


def read_grid(cells: pl.DataFrame, blank: Bools, decimals: Decimals, source: Source) -> Contents:
    """`cells` start at the table's top; `blank` marks the rows that hold nothing."""
    cells, warnings = _without_blank_rows(cells, blank, source)
    head = records_of(cells.head(max(5, min(_HEAD_ROWS, _SAMPLE_CELLS // cells.width))))
    header, doubts = find_header(cells, head, source)
    body, dropped = data_rows(cells, head, header, decimals)
    if body.is_empty():
        raise no_rows()

    columns = _named_columns(body, head[0] if header else None, source)
    source.check_size(body.height, len(columns))
    names = source.settle_names([name for name, _ in columns])

    def type_column(at: int) -> Typed:
        return type_text(names[at], columns[at][1], source.rules(names[at], decimals))

    typed = map_columns(type_column, range(len(names)), body.height)
    contents = Contents.of_columns(typed)
    return contents.noting(warnings + doubts + dropped, decimal=decimals.mark, header=header)


def _without_blank_rows(
    cells: pl.DataFrame, blank: Bools, source: Source
) -> tuple[pl.DataFrame, list[Notice]]:
    used = np.flatnonzero(~blank)
    if not len(used):
        raise no_rows()
    inner = cells[int(used[0]) : int(used[-1]) + 1]
    # Predictions are matched to rows by position, so a blank line in a one-column file is kept.
    if inner.height == len(used) or (source.expected.predicting and cells.width == 1):
        return inner, []
    warnings = []
    if source.expected.predicting:
        message = (
            f"Empty rows get no prediction, and the file has {inner.height - len(used)} between "
            "its others; pass `keep` to match answers to rows."
        )
        warnings.append(notice(WarningCode.SKIPPED_LINES, message))
    return cells.filter(pl.Series(~blank)), warnings


def _named_columns(
    body: pl.DataFrame, titles: Record | None, source: Source
) -> list[tuple[str, pl.Series]]:
    columns, expected = body.get_columns(), source.expected.types
    if titles is not None:
        taken = set(titles)
        return [
            (title or _unused(f"c{position}", taken), column)
            for position, (title, column) in enumerate(zip(titles, columns, strict=True), start=1)
            if title or not _is_empty(column)
        ]
    while len(columns) > max(1, len(expected)) and _is_empty(columns[-1]):
        columns.pop()
    numbered = [f"c{position}" for position in range(1, len(columns) + 1)]
    return list(zip(expected if len(expected) == len(columns) else numbered, columns, strict=True))


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _is_empty(column: pl.Series) -> bool:
    return not (column.str.strip_chars() != "").any()
