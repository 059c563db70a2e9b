"""From a grid of text cells, as delimited files and sheets give, to a table."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from service.datasets.inference import Typed, type_text
from service.datasets.numbers import Decimals, guess_decimals, parse_number, parse_plain
from service.datasets.readers.header import find_header
from service.datasets.readers.layout import (
    Record,
    holds_values,
    is_value,
    is_word,
    n_filled,
    skipped,
)
from service.datasets.readers.parsed import Parsed, no_rows
from service.datasets.readers.source import Source
from service.datasets.schemas import FileFormat, ReadAs
from service.datasets.threads import map_columns
from service.notices import Notice, WarningCode, notice
from solver.arrays import Bools

_SAMPLE_CELLS = 5000
_HEAD_ROWS = 50
_MOST_NOTES = 10
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_SENTENCE = re.compile(r".*[\s:`].*", re.DOTALL)


def records_of(cells: pl.DataFrame) -> list[Record]:
    return [[(cell or "").strip() for cell in row] for row in cells.rows()]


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


def read_grid(
    cells: pl.DataFrame, blank: Bools, decimals: Decimals, format_: FileFormat, source: Source
) -> Parsed:
    """`cells` start at the table's top; `blank` marks the rows that hold nothing."""
    cells, warnings = _without_blank_rows(cells, blank, source)
    head = records_of(cells.head(max(5, min(_HEAD_ROWS, _SAMPLE_CELLS // cells.width))))
    header, doubts = find_header(cells, head, source)
    body, dropped = _data_rows(cells, head, header, decimals)
    if body.is_empty():
        raise no_rows()

    columns = _named_columns(body, head[0] if header else None, source)
    source.check_size(body.height, len(columns))
    names = source.settle_names([name for name, _ in columns])

    def type_column(at: int) -> Typed:
        return type_text(names[at], columns[at][1], source.rules(names[at], decimals))

    typed = map_columns(type_column, range(len(names)), body.height)
    read_as = ReadAs(format=format_, decimal=decimals.mark, header=header)
    return Parsed.of_columns(typed, read_as).noting(warnings + doubts + dropped)


def _without_blank_rows(
    cells: pl.DataFrame, blank: Bools, source: Source
) -> tuple[pl.DataFrame, list[Notice]]:
    used = np.flatnonzero(~blank)
    if not len(used):
        raise no_rows()
    inner = cells[int(used[0]) : int(used[-1]) + 1]
    # Answers go by position, so in a file of one column a blank line is a missing value.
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
        return [
            (title or f"c{position}", column)
            for position, (title, column) in enumerate(zip(titles, columns, strict=True), start=1)
            if title or not _is_empty(column)
        ]
    while len(columns) > max(1, len(expected)) and _is_empty(columns[-1]):
        columns.pop()
    numbered = [f"c{position}" for position in range(1, len(columns) + 1)]
    return list(zip(expected if len(expected) == len(columns) else numbered, columns, strict=True))


def _is_empty(column: pl.Series) -> bool:
    return not (column.str.strip_chars() != "").any()


def _data_rows(
    cells: pl.DataFrame, head: Sequence[Record], header: bool, decimals: Decimals
) -> tuple[pl.DataFrame, list[Notice]]:
    """The rows below the header, less a row of units, repeated headers, totals and footnotes."""
    body = cells[1:] if header else cells
    if cells.width == 1 or body.height < 4:
        return body, []
    numeric = [holds_values(column) for column in zip(*head[2:], strict=True)]
    warnings = []
    if header and _is_units(head[1], numeric):
        warnings += skipped([head[1]], "a row of units", "remove it to confirm")
        body = body[1:]
    if header and any(numeric):
        body, repeats = _without_repeats(body, cells.row(0))
        warnings += skipped([head[0]] * repeats, "a repeat of the header", "remove it to confirm")

    tail = records_of(body.tail(min(_MOST_NOTES, max(body.height - 2, 0))))
    kept = len(tail)
    while kept and cells.width > 2 and _is_note(tail[kept - 1], body.to_series(0)):
        kept -= 1
    above = body[: body.height - len(tail) + kept - 1]
    if kept and _is_total(tail[kept - 1], above, decimals):
        kept -= 1
    warnings += skipped(tail[kept:], "totals or notes below the table", "remove them to confirm")
    return body[: body.height - len(tail) + kept], warnings


def _is_units(record: Record, numeric: Sequence[bool]) -> bool:
    above_numbers = [cell for cell, is_numeric in zip(record, numeric, strict=True) if is_numeric]
    n_words = sum(map(is_word, above_numbers))
    return not any(map(is_value, record)) and (n_words > 1 or n_words == n_filled(record) > 0)


def _without_repeats(body: pl.DataFrame, titles: Sequence[str | None]) -> tuple[pl.DataFrame, int]:
    """Files that were joined end to end repeat their header."""
    repeats = pl.repeat(True, body.height, eager=True)
    for column, title in zip(body, titles, strict=True):
        repeats &= column.is_null() if title is None else column.eq_missing(title)
        if not repeats.any():
            return body, 0
    return body.filter(~repeats), int(repeats.sum())


def _is_note(record: Record, first_column: pl.Series) -> bool:
    alone = n_filled(record) == 1 and is_word(record[0]) and _SENTENCE.fullmatch(record[0])
    if not alone:
        return False
    # Among names and other free text it may be a row whose other cells are missing.
    sample = first_column.head(_HEAD_ROWS).str.strip_chars().fill_null("").to_list()
    return holds_values(sample) or (record[0] not in sample and 4 * len(set(sample)) <= len(sample))


def _is_total(record: Record, above: pl.DataFrame, decimals: Decimals) -> bool:
    """Labelled as a total, and with a number that is the sum of its column."""
    if not _TOTAL.fullmatch(next(filter(None, record), "")):
        return False
    for cell, column in zip(record, above, strict=True):
        total = np.nansum(parse_plain(column.str.strip_chars(), decimals.mark) / above.height)
        if total and np.isclose(parse_number(cell, decimals.mark) / above.height, total, 1e-3, 0):
            return True
    return False
