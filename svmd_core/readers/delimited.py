"""CSV and its relatives."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from svmd_core.limits import check_size
from svmd_core.readers.dialect import Dialect, RawRecord, line_offset
from svmd_core.readers.dialect_doubts import about_escapes, about_one_column, about_quotes
from svmd_core.readers.dialect_fit import Fit, choose_dialect, choose_quoting, swallowing_rows
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.grid_table import find_decimals, read_grid
from svmd_core.readers.layout import (
    SAMPLE_RECORDS,
    Record,
    find_top,
    heads_values,
    is_word,
    judged,
    skipped_titles,
    usual_width,
)
from svmd_core.readers.source import Source, count_bytes
from svmd_core.readers.splitting import Lines, Split, split_by_line, split_in_bulk

_EXCEL_HINT = re.compile(rb'"?sep=([\t!#-~])"?\n')
_QUOTED_FIRST_CELLS = re.compile(rb'".*"\n"')
_MOST_TITLES = 1000
_LONG_LINE_BYTES = 2**20


def _read(source: Source) -> Contents:
    options, hint = source.options, _EXCEL_HINT.match(source.data)
    start = int(hint is not None) if options.skip_lines is None else options.skip_lines
    data = source.data[line_offset(source.data, start) :]
    given = options.delimiter or (hint[1].decode() if hint else None)
    fit, sample = choose_dialect(data, given, source)
    delimiter = fit.dialect.delimiter
    _check_long_lines(data, delimiter, source)

    # The sample nearly always shows the quoting. If the rest does not fit, the whole file decides.
    lines, titles = _find_table(data, sample, start, fit.dialect, source)
    split = split_in_bulk(lines)
    fits: list[Fit] = []
    if split is None or _swallowing(split, lines) or fit.dialect.quote is None:
        fit, fits = choose_quoting(data, delimiter, source, start=start)
        if fit.dialect != lines.dialect:
            lines, titles = _find_table(data, sample, start, fit.dialect, source)
            split = split_in_bulk(lines)
    split = split or split_by_line(lines, empties_slipped=not source.expected.predicting)

    dialect, doubts = lines.dialect, []
    if not options.quote:
        doubts += about_quotes(dialect, _swallowing(split, lines), fits)
    if not options.escape:
        doubts += about_escapes(dialect, fits, source.data)
    if lines.width == 1 and not given and len(source.expected.types) != 1:
        doubts += about_one_column(lines.data[: len(sample)].decode(errors="ignore"))
    has_quotes = options.quote or (dialect.quote or '"').encode() in data
    decimals = find_decimals(split.grid, delimiter, source)
    return read_grid(
        split.grid, split.blank, lines.first_line + split.offsets, decimals, source
    ).noting(
        skipped_titles(titles) + doubts + split.warnings,
        delimiter=delimiter,
        quote=(dialect.quote or "none") if has_quotes else None,
        escape=dialect.escape,
        skip_lines=lines.first_line - 1 or None,
    )


def _find_table(
    data: bytes, sample: bytes, start: int, dialect: Dialect, source: Source
) -> tuple[Lines, Sequence[Record]]:
    """The table's lines, and the records above them. `data` comes after `start` lines."""
    raw = list(islice(dialect.records(dialect.tidied(sample)), _MOST_TITLES))
    cells = [record.cells or (["(open quote)"] if record.fault else []) for record in raw]
    usual = usual_width(cells)
    first_row = next((at for at, record in enumerate(cells) if len(record) == usual), 0)
    cells = cells[: first_row + SAMPLE_RECORDS]
    records = [[cell.strip() for cell in judged(record, usual)] for record in cells]
    if not any(map(any, records)):
        raise no_rows()
    top = next(at for at, record in enumerate(records) if any(record))
    if source.options.skip_lines is None:
        top = find_top(records, len(records[first_row]))
    # A record that cannot be split is never passed over as a title.
    top = next((at for at in range(top) if raw[at].fault and raw[at].n_lines > 1), top)

    data = dialect.tidied(data[line_offset(data, raw[top].line - 1) :])
    head = cells[top:]
    if _lacks_name_for_row_labels(records[top:], data):
        data = f"{2 * dialect.quote if dialect.quote else ''}{dialect.delimiter}".encode() + data
        head[0] = ["", *head[0]]
    # Surplus empty cells at the end of the first record are no columns.
    usual = usual_width(head)
    width = usual if len(head[0]) > usual and not any(head[0][usual:]) else len(head[0])
    n_lines = count_bytes(data, "\n") + (not data.endswith(b"\n"))
    # Each line takes memory, blank or not.
    check_size(n_lines - 1, width, source.limits)
    return Lines(data, start + raw[top].line, n_lines, dialect, width, head), records[:top]


def _lacks_name_for_row_labels(records: Sequence[Record], data: bytes) -> bool:
    """R's write.table starts each row with a label, for which the header has no cell."""
    names, *rows = filter(any, records)
    labels = [row[0] for row in rows]
    if {len(row) for row in rows} != {len(names) + 1} or len(set(labels)) < len(rows):
        return False
    if not any(row[-1] for row in rows):
        return False
    if _QUOTED_FIRST_CELLS.match(data):
        return all(map(is_word, names))
    # Unquoted labels need more evidence: a decimal comma in the rows has the same effect.
    counts = all(map(str.isdecimal, labels)) and all(int(a) < int(b) for a, b in pairwise(labels))
    are_labels = all(map(is_word, labels)) or (counts and len(rows) >= 5 and len(names) > 1)
    return are_labels and len(rows) > 1 and all(map(is_word, names)) and not heads_values(rows, 0)


def _check_long_lines(data: bytes, delimiter: str, source: Source) -> None:
    """Refuse a line of millions of cells before it is split. Quoted delimiters count too."""
    for at in range(0, len(data) - _LONG_LINE_BYTES, _LONG_LINE_BYTES):
        if delimiter != " " and data.find(b"\n", at, at + _LONG_LINE_BYTES) < 0:
            end = data.find(b"\n", at) + 1 or len(data)
            check_size(1, data.count(delimiter.encode(), at, end) + 1, source.limits)


def _swallowing(split: Split, lines: Lines) -> list[RawRecord]:
    if not split.spanning:
        return []
    head = [judged(record) for record in lines.head if len(record) == lines.width]
    head = [[cell.strip() for cell in record] for record in head]
    return list(swallowing_rows(split.spanning, head, lines.width, lines.dialect))


CSV = FileFormat("csv", lambda _: True, _read)
