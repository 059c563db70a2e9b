"""From the lines of a delimited table to a grid of cells, with every line accounted for."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from solver.arrays import Bools, Ints
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.dialect import Dialect, RawRecord
from svmd_core.readers.layout import Record, holds_values, is_word
from svmd_core.readers.source import count_bytes
from svmd_core.tables.grid import Grid, is_wide

_ZLIB_MAGIC = (b"x\x01", b"x^", b"x\xda")
"""Polars takes text that starts like this for compressed data."""
_BLOCK_BYTES = 2**20
_BATCH_CELLS = 2**18


@dataclass(frozen=True)
class Lines:
    """A table's part of a file."""

    data: bytes
    """Tidied for the dialect."""
    first_line: int
    n_lines: int
    dialect: Dialect
    width: int
    head: Sequence[Record]


@dataclass(frozen=True)
class Split:
    grid: Grid
    blank: Bools
    offsets: Ints
    """How many lines below the first each row starts."""
    spanning: list[RawRecord] = field(default_factory=list)
    """Records of several lines; at least those with delimiters inside their cells."""
    warnings: list[Notice] = field(default_factory=list)


def split_in_bulk(lines: Lines) -> Split | None:
    """Polars' reading, unless the file is irregular in a way that it would refuse or hide."""
    data, dialect = lines.data, lines.dialect
    has_quotes = dialect.quote is not None and dialect.quote.encode() in data
    if dialect.escape or (has_quotes and not _quotes_enclose_cells(data, dialect)):
        return None
    if data.startswith(_ZLIB_MAGIC):
        return None
    if is_wide(lines.n_lines, lines.width):
        return _split_wide(lines, has_quotes)
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=dialect.delimiter,
            quote_char=dialect.quote if has_quotes else None,
            schema={str(at): pl.String for at in range(lines.width)},
        )
    except pl.exceptions.PolarsError:
        return None
    grid = Grid(cells)
    blank = grid.blank_rows()
    if (grid.column(-1).is_null().to_numpy() & ~blank).any():
        # Polars pads short rows silently, so count the delimiters to find out if there are any.
        between = count_bytes(data, dialect.delimiter)
        if has_quotes:
            between -= int(_count_inside(cells, dialect.delimiter).sum())
        n_last_blank = len(data[-100:]) - len(data[-100:].rstrip(b"\n")) - 1
        if between != (cells.height - max(0, n_last_blank)) * (lines.width - 1):
            return None
    if cells.height == lines.n_lines:
        return Split(grid, blank, np.arange(grid.height))

    breaks = _count_inside(cells, "\n")
    if cells.height + breaks.sum() != lines.n_lines:
        return None
    offsets = (breaks + 1).cum_sum() - breaks - 1
    enough = (breaks > 0) & (2 * _count_inside(cells, dialect.delimiter) >= lines.width - 1)
    rows = cells.filter(enough).fill_null("").iter_rows()
    places = zip(
        lines.first_line + offsets.filter(enough), breaks.filter(enough), rows, strict=True
    )
    spanning = [RawRecord(line, n + 1, list(row)) for line, n, row in places]
    return Split(grid, blank, offsets.cast(pl.Int64).to_numpy(), spanning)


def split_by_line(lines: Lines, *, empties_slipped: bool) -> Split:
    """Slower, but it knows each line's number and length, and takes any dialect."""
    width = lines.width
    body = [record for record in lines.head[1:] if len(record) == width]
    numeric = [holds_values(column) for column in zip(*body, strict=True)]
    spanning: list[RawRecord] = []
    starts = array("q")
    padded: list[int] = []
    slipped: dict[int, int] = {}

    def batches() -> Iterator[list[str]]:
        batch: list[str] = []
        for row, record in enumerate(lines.dialect.records(lines.data, lines.first_line)):
            cells = record.cells
            starts.append(record.line)
            if record.n_lines > 1:
                spanning.append(record)
            if record.fault or any(map(str.strip, cells[width:])):
                raise _unsplittable(record, lines)
            if len(cells) < width and any(map(str.strip, cells)):
                # Text in a number column means that an earlier cell is missing. We cannot tell
                # which.
                under_numbers = len(cells) > 1 and numeric and numeric[len(cells) - 1]
                if empties_slipped and under_numbers and is_word(cells[-1].strip()):
                    slipped[row], cells = record.line, []
                else:
                    padded.append(record.line)
            batch += cells if len(cells) == width else (cells + [""] * width)[:width]
            if len(batch) >= _BATCH_CELLS:
                yield batch
                batch = []
        yield batch

    cells = pl.concat(pl.Series(batch, dtype=pl.String) for batch in batches())
    grid = Grid.of_rows(cells.replace("", None), width)
    blank = grid.blank_rows()
    blank[list(slipped)] = False
    warnings = _short_rows(padded, list(slipped.values()), width)
    return Split(grid, blank, np.array(starts) - lines.first_line, spanning, warnings)


def _split_wide(lines: Lines, has_quotes: bool) -> Split | None:
    """For a file in which no quoted cell holds a delimiter, a line end or a quote."""
    # Text holds no NUL, so each line is one cell.
    schema = {"line": pl.String}
    texts = pl.read_csv(
        lines.data, has_header=False, separator="\0", quote_char=None, schema=schema
    )["line"].fill_null("")
    texts = texts.head((texts != "").arg_true()[-1] + 1)
    rows = texts.str.split(lines.dialect.delimiter)
    if (rows.list.len() != lines.width).any():
        return None
    cells = rows.explode()
    if has_quotes and (quote := lines.dialect.quote):
        n_quoted = (
            cells.str.starts_with(quote) & cells.str.ends_with(quote) & (cells != quote)
        ).sum()
        if 2 * n_quoted != count_bytes(lines.data, quote):
            return None
        cells = cells.str.strip_chars(quote)
    grid = Grid.of_rows(cells, lines.width)
    return Split(grid, grid.blank_rows(), np.arange(grid.height))


def _quotes_enclose_cells(data: bytes, dialect: Dialect) -> bool:
    """Whether each quote opens a cell, closes one or is doubled, as Polars assumes.

    Counted from the start, the even ones then follow a boundary and the odd ones precede one.
    """
    assert dialect.quote is not None
    codes = np.frombuffer(data, dtype=np.uint8)
    is_boundary = np.isin(np.arange(256), list(f"\n{dialect.delimiter}{dialect.quote}".encode()))
    n_quotes = 0
    for start in range(0, len(codes), _BLOCK_BYTES):
        at = start + np.flatnonzero(codes[start : start + _BLOCK_BYTES] == ord(dialect.quote))
        before, after = at[n_quotes % 2 :: 2] - 1, at[1 - n_quotes % 2 :: 2] + 1
        if not all(is_boundary[codes.take(side, mode="clip")].all() for side in (before, after)):
            return False
        n_quotes += len(at)
    return n_quotes % 2 == 0


def _count_inside(cells: pl.DataFrame, text: str) -> pl.Series:
    """For each row, how often its cells hold the text."""
    counts = pl.sum_horizontal(pl.all().str.count_matches(text, literal=True))
    return cells.select(counts).to_series()


def _short_rows(padded: list[int], slipped: list[int], width: int) -> list[Notice]:
    warnings = []
    if padded:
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


def _unsplittable(record: RawRecord, lines: Lines) -> ProblemError:
    if record.fault:
        complaint = (
            f"cannot be split into cells ({record.fault}); close its quote and double those "
            "inside the cell, or pass `escape`, or quote=none if the quotes are text"
        )
    else:
        complaint = (
            f"has {len(record.cells)} cells where line {lines.first_line} has {lines.width}, split "
            f"at {lines.dialect.delimiter!r}; correct the line, or pass `delimiter`, `quote` or "
            "`skip_lines`"
        )
    return ProblemError(Code.INVALID_FILE, f"Line {record.line} {complaint}.", line=record.line)
