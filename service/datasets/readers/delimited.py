"""CSV and its relatives. Polars splits the cells, as text; the types are decided here."""

import re
from dataclasses import replace

import polars as pl

from service.datasets.inference import type_text
from service.datasets.readers.dialect import guess_decimal, guess_delimiter, guess_header, records
from service.datasets.readers.parsed import Parsed, Source, check_names, check_size, no_rows
from service.datasets.schemas import ReadAs
from service.errors import Code, ServiceError, listed
from service.notices import Notice, WarningCode, notice
from service.settings import Settings

_QUOTED_OR_SPACES = re.compile(r'("[^"]*")|^ +| +$|( ) +', re.MULTILINE)


def read_delimited(source: Source) -> Parsed:
    options = source.options
    delimiter = options.delimiter or guess_delimiter(source.text)
    cells, warnings = _split(source.text, delimiter, source.settings)
    decimal, doubts = (options.decimal, []) if options.decimal else guess_decimal(cells, delimiter)
    header = guess_header(cells, decimal) if options.header is None else options.header

    titles = [(title or "").strip() for title in cells.row(0)] if header else [""] * cells.width
    body = cells[1:] if header else cells
    if body.is_empty():
        raise no_rows()
    named = [
        (title or f"c{position}", column)
        for position, (title, column) in enumerate(zip(titles, body, strict=True), start=1)
        if title or not header or column.null_count() < len(column)
    ]
    check_names([name for name, _ in named], options)
    forced = source.forced_types
    typed = [type_text(name, column, decimal, forced.get(name)) for name, column in named]
    read_as = ReadAs(
        format="csv", encoding=source.encoding, delimiter=delimiter, decimal=decimal, header=header
    )
    parsed = Parsed.of_columns(typed, read_as)
    return replace(parsed, warnings=warnings + doubts + parsed.warnings)


def _split(text: str, delimiter: str, settings: Settings) -> tuple[pl.DataFrame, list[Notice]]:
    if delimiter == " ":
        text = _QUOTED_OR_SPACES.sub(r"\1\2", text)
    first = next(records(text, delimiter), None)
    if first is None:
        raise no_rows()
    check_size(text.count("\n"), first[1], settings)
    try:
        cells = pl.read_csv(
            text.lstrip("\n").encode(), has_header=False, separator=delimiter, infer_schema=False
        )
    except pl.exceptions.PolarsError as error:
        raise _long_row(text, delimiter) or _unbalanced_quote(text) from error

    warnings = []
    if cells.to_series(cells.width - 1).has_nulls():
        cells = cells.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
        if text.count(delimiter) != cells.height * (cells.width - 1):
            warnings = _short_rows(text, delimiter, cells.width)
    if cells.is_empty():
        raise no_rows()
    return cells, warnings


def _short_rows(text: str, delimiter: str, expected: int) -> list[Notice]:
    """Polars pads a short row without a word, though its values may be in the wrong columns."""
    lines = [line for line, width in records(text, delimiter) if width < expected]
    if not lines:
        return []
    message = (
        f"Line {listed(lines)} has fewer than {expected} cells, so its last columns are missing; "
        "check that no value has slipped into the wrong column."
    )
    return [notice(WarningCode.SHORT_ROWS, message)]


def _long_row(text: str, delimiter: str) -> ServiceError | None:
    rows = records(text, delimiter)
    first_line, expected = next(rows)
    for line, width in rows:
        if width > expected:
            return ServiceError(
                Code.INVALID_FILE,
                f"Line {line} has {width} cells where line {first_line} has {expected}, split at "
                f"{delimiter!r}; correct the line, or pass `delimiter`.",
            )
    return None


def _unbalanced_quote(text: str) -> ServiceError:
    odd = (number for number, line in enumerate(text.split("\n"), 1) if line.count('"') % 2)
    place = f"Line {line}" if (line := next(odd, None)) else "The file"
    return ServiceError(
        Code.INVALID_FILE,
        f"{place} has a misplaced quote; put the whole cell in quotes and double those inside it.",
    )
