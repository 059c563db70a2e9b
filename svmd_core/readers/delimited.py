"""CSV and its relatives, split into cells of text."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl

from solver.arrays import Bools
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.limits import check_size
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.dialect import Dialect, find_dialect, line_offset
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.grid import blank_rows, find_decimals, read_grid
from svmd_core.readers.layout import holds_values, is_word, skipped_titles, usual_width
from svmd_core.readers.source import Source

_QUOTED_OR_SPACES = re.compile(rb'("[^"]*")|^ +| +$|( ) +', re.MULTILINE)
_QUOTED_FIRST_CELLS = re.compile(rb'".*"\n"')
_ZLIB_MAGIC = (b"x\x01", b"x^", b"x\xda")
"""Polars takes text that starts like this for compressed data."""
_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class _Split:
    cells: pl.DataFrame
    blank: Bools
    warnings: list[Notice] = field(default_factory=list)


def _read(source: Source) -> Contents:
    dialect = find_dialect(source)
    if not any(map(any, dialect.head)):
        raise _unsplittable(source.data, dialect)
    if _lacks_name_for_row_labels(source.data, dialect):
        at, name = line_offset(source.data, dialect.skip_lines), f'""{dialect.delimiter}'.encode()
        source = replace(source, data=source.data[:at] + name + source.data[at:])
        dialect = replace(dialect, head=[["", *dialect.head[0]], *dialect.head[1:]])
    width = _width(dialect)
    # Each line takes memory, blank or not; the header and a last line end are not rows.
    check_size(max(0, source.count("\n") - dialect.skip_lines - 1), width, source.limits)
    if dialect.delimiter == " ":
        source = replace(source, data=_single_spaced(source.data))
    split = _split_in_bulk(source, dialect, width) or _split_by_line(source, dialect, width)
    decimals = find_decimals(split.cells, dialect.delimiter, source)
    return read_grid(split.cells, split.blank, decimals, source).noting(
        skipped_titles(dialect.titles) + split.warnings,
        delimiter=dialect.delimiter,
        skip_lines=dialect.skip_lines or None,
    )


def _lacks_name_for_row_labels(data: bytes, dialect: Dialect) -> bool:
    """R's write.table starts each row with a label in quotes, for which the header has no cell."""
    names, *rows = filter(any, dialect.head)
    return (
        bool(_QUOTED_FIRST_CELLS.match(data, line_offset(data, dialect.skip_lines)))
        and all(map(is_word, names))
        and {len(row) for row in rows} == {len(names) + 1}
        and len({row[0] for row in rows}) == len(rows)
        and any(row[-1] for row in rows)
    )


def _width(dialect: Dialect) -> int:
    """The number of cells in the first record, not counting surplus empty ones at its end."""
    first, usual = dialect.head[0], usual_width(dialect.head)
    return usual if len(first) > usual and not any(first[usual:]) else len(first)


def _single_spaced(data: bytes) -> bytes:
    is_padded = data.startswith(b" ") or data.endswith(b" ")
    if is_padded or any(run in data for run in (b"  ", b" \n", b"\n ")):
        return _QUOTED_OR_SPACES.sub(rb"\1\2", data)
    return data


def _split_in_bulk(source: Source, dialect: Dialect, width: int) -> _Split | None:
    """Polars' reading, unless the file is irregular in a way that it would refuse or hide."""
    data, delimiter = source.data, dialect.delimiter
    has_quotes = b'"' in data
    if data.startswith(_ZLIB_MAGIC):
        return None
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=delimiter,
            skip_lines=dialect.skip_lines,
            schema=_schema(width),
        )
    except pl.exceptions.PolarsError:
        return None
    if has_quotes and cells.select(pl.any_horizontal(pl.all().str.contains(r'^ +"').any())).item():
        return None
    blank = blank_rows(cells)
    if (cells.to_series(width - 1).is_null().to_numpy() & ~blank).any():
        # Polars pads short rows silently, so count the delimiters to find out if there are any.
        titles = data[: line_offset(data, dialect.skip_lines)]
        between = source.count(delimiter) - titles.count(delimiter.encode())
        if has_quotes:
            inside = pl.all().str.count_matches(delimiter, literal=True).sum()
            between -= sum(cells.select(inside).row(0))
        n_last_blank = len(data[-100:]) - len(data[-100:].rstrip(b"\n")) - 1
        if between != (cells.height - max(0, n_last_blank)) * (width - 1):
            return None
    return _Split(cells, blank)


def _split_by_line(source: Source, dialect: Dialect, width: int) -> _Split:
    """Slower, but it knows each line's number and length, and takes padded or stray quotes."""
    body = [record for record in dialect.head[1:] if len(record) == width]
    numeric = [holds_values(column) for column in zip(*body, strict=True)]
    short: list[int] = []
    slipped: dict[int, int] = {}

    def padded_rows() -> Iterator[list[str]]:
        for row, (line, cells) in enumerate(_lines(source, dialect)):
            if any(map(str.strip, cells[width:])):
                raise _long_row(line, len(cells), width, dialect)
            if len(cells) < width and any(map(str.strip, cells)):
                short.append(line)
                # Text in a number column means that an earlier cell is missing. We cannot
                # tell which.
                under_numbers = len(cells) > 1 and body and numeric[len(cells) - 1]
                if under_numbers and is_word(cells[-1].strip()) and not source.expected.predicting:
                    slipped[row] = line
            yield cells[:width] + [""] * (width - len(cells))

    rows, frames = padded_rows(), []
    while batch := list(islice(rows, _BATCH_CELLS // width + 1)):
        frames.append(pl.DataFrame(batch, schema=_schema(width), orient="row"))
    cells = pl.concat(frames)
    is_slipped = pl.Series(np.isin(np.arange(cells.height), list(slipped)))
    emptied = cells.select(pl.when(~is_slipped & (pl.all() != "")).then(pl.all()))
    return _Split(emptied, blank_rows(cells), _short_rows(short, list(slipped.values()), width))


def _lines(source: Source, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each record's cells, after the number of its first line."""
    delimiter = dialect.delimiter.encode()
    data = source.data[line_offset(source.data, dialect.skip_lines) :]
    if delimiter != b" " and b'" ' in data:
        edge = b"[^\n" + re.escape(delimiter) + b"]"
        data = re.sub(b"(?<!" + edge + b') *+("(?:[^"]++|"")*+") *(?!' + edge + b")", rb"\1", data)

    def checked_lines() -> Iterator[str]:
        for line in io.BytesIO(data):
            # Quoted delimiters count too, but only in a line too long to be split lightly.
            if len(line) > _BATCH_CELLS:
                check_size(1, line.count(delimiter) + 1, source.limits)
            yield line.decode()

    reader = csv.reader(
        checked_lines(), delimiter=dialect.delimiter, skipinitialspace=True, strict=True
    )
    line = dialect.skip_lines + 1
    try:
        for cells in reader:
            yield line, cells
            line = dialect.skip_lines + reader.line_num + 1
    except csv.Error as error:
        raise _bad_quotes(line, str(error)) from error


def _schema(width: int) -> pl.Schema:
    return pl.Schema({f"column_{position}": pl.String for position in range(width)})


def _short_rows(short: list[int], slipped: list[int], width: int) -> list[Notice]:
    warnings = []
    if padded := sorted(set(short) - set(slipped)):
        warnings.append(
            f"Line {listed(padded)} has fewer than {width} cells, so its last columns are missing; "
            "check that no value has slipped into the wrong column."
        )
    if slipped:
        warnings.append(
            f"Line {listed(slipped)} has fewer than {width} cells, and values in the wrong "
            "columns, so all of them are read as missing; add the cell that it lacks."
        )
    return [notice(WarningCode.SHORT_ROWS, " ".join(warnings))] if warnings else []


def _long_row(line: int, n_cells: int, width: int, dialect: Dialect) -> ProblemError:
    return ProblemError(
        Code.INVALID_FILE,
        f"Line {line} has {n_cells} cells where line {dialect.skip_lines + 1} has {width}, split "
        f"at {dialect.delimiter!r}; correct the line, or pass `delimiter` or `skip_lines`.",
        line=line,
    )


def _bad_quotes(line: int, cause: str) -> ProblemError:
    return ProblemError(
        Code.INVALID_FILE,
        f"Line {line} cannot be split into cells ({cause}); put a cell that holds a quote in "
        "quotes, and double those inside it.",
        line=line,
    )


def _unsplittable(data: bytes, dialect: Dialect) -> ProblemError:
    rest = data[line_offset(data, dialect.skip_lines) :]
    if not rest.strip(b'" \t\n' + dialect.delimiter.encode()):
        return no_rows()
    return ProblemError(
        Code.INVALID_FILE,
        f"No row of cells starts near line {dialect.skip_lines + 1}; check the quotes there, "
        "or pass `skip_lines`.",
        line=dialect.skip_lines + 1,
    )


CSV = FileFormat("csv", lambda _: True, _read)
