"""Telling a table's rows from what people put around them: titles, notes, units and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import TypeAlias, TypeVar

import polars as pl

from svmd_core.errors import listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.amounts import split_amount
from svmd_core.tables.cells import UPLOAD_MISSING_MARKERS
from svmd_core.tables.dates import is_date
from svmd_core.tables.numbers import is_number

T = TypeVar("T")
Record: TypeAlias = Sequence[str]
"""A row's cells without their padding. A blank line has none."""

SAMPLE_RECORDS = 100
_JUDGED_FIRST, _JUDGED_LAST = 90, 10
_MOST_LINES_ABOVE_A_GAP = 20
_SIGN = re.compile(r"[$£¥%\u20a0-\u20bf]").search
_HAS_DIGIT = re.compile(r"\d").search


def judged(cells: Sequence[T], usual_width: int | None = None) -> Sequence[T]:
    """A wide row without its middle. Rows of one `usual_width` all lose as many cells."""
    excess = (usual_width or len(cells)) - _JUDGED_FIRST - _JUDGED_LAST
    return [*cells[:_JUDGED_FIRST], *cells[_JUDGED_FIRST + excess :]] if excess > 0 else cells


def records_of(cells: pl.DataFrame) -> list[Record]:
    return [[(cell or "").strip() for cell in row] for row in cells.rows()]


def is_value(cell: str) -> bool:
    return bool(_HAS_DIGIT(cell)) and (is_number(cell) or is_date(cell) or _has_sign(cell))


def _has_sign(cell: str) -> bool:
    """$5 and 12% are values. 5 kg is not, since a column may well be named 500 nm."""
    return bool(_SIGN(cell)) and split_amount(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in UPLOAD_MISSING_MARKERS and not is_value(cell)


def holds_values(cells: Sequence[str]) -> bool:
    """Whether a column has more numbers and dates than words."""
    filled = [cell for cell in cells if cell.lower() not in UPLOAD_MISSING_MARKERS]
    return 2 * sum(map(is_value, filled)) > len(filled)


def n_filled(record: Record) -> int:
    return sum(map(bool, record))


def has_repeats(record: Record) -> bool:
    return len(set(filter(None, record))) < n_filled(record)


def usual_width(records: Sequence[Record]) -> int:
    widths = Counter(len(record) for record in records if any(record))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def heads_values(records: Sequence[Record], at: int) -> bool:
    """Whether a record is plainly a header: mostly words, with one of them above a value."""
    names = records[at]
    below = [record for record in records[at + 1 :] if any(record)][:3]
    if not below or 2 * sum(map(is_word, names)) <= n_filled(names):
        return False
    return any(
        is_word(name) and sum(map(is_value, cells)) >= max(1, len(below) - 1)
        for name, *cells in zip(names, *below, strict=False)
    )


def find_top(records: Sequence[Record], width: int) -> int:
    """The position of the first record of a table whose rows have `width` cells."""
    used = [at for at, record in enumerate(records) if any(record)]
    if not used:
        return 0
    fullest = max(n_filled(record) for record in records if len(record) == width)

    def is_full_header(at: int) -> bool:
        all_words = n_filled(records[at]) == fullest == sum(map(is_word, records[at])) > 1
        return all_words and heads_values(records, at)

    # Export details can be as wide as a narrow table; then a blank line sets them apart.
    gap = next((n for n, at in enumerate(used) if at != used[0] + n), 0)
    if 2 <= gap <= _MOST_LINES_ABOVE_A_GAP and is_full_header(used[gap]):
        return used[gap]

    def is_row(record: Record) -> bool:
        full = 2 * n_filled(record) > fullest or (len(record) > 1 and all(record[1:]))
        return len(record) == width and full and not record[0].startswith("#")

    top = next((at for at in used if is_row(records[at])), used[0])
    if top == used[0]:
        return top
    if n_filled(records[top]) < fullest and not heads_values(records, top):
        # Notes may be spread over the cells of several rows.
        wordy = takewhile(lambda at: not any(map(is_value, records[at])), used)
        top = next(filter(is_full_header, wordy), top)
    if heads_values(records, top):
        # Names that repeat need the names of their groups, in the row above.
        groups = records[top - 1]
        has_groups = has_repeats(records[top]) and len(groups) == width and any(groups[1:])
        return top - has_groups

    # Without a plain header below it, a line that does not fit may itself be the header.
    def is_note(at: int) -> bool:
        record = records[at]
        recurs = any(records[below][0] == record[0] for below in used if below >= top)
        alone = n_filled(record) == 1 and is_word(record[0]) and not recurs
        comment = record[0].startswith("#") and len(record) != width
        return comment or (alone and (width > 2 or not any(records[at + 1])))

    return next(at for at in used if at == top or not is_note(at))


def skipped(records: Sequence[Record], what: str, remedy: str) -> list[Notice]:
    """A warning that quotes the records, unless they are blank."""
    texts = [" ".join(filter(None, record)) for record in records if any(record)]
    if not texts:
        return []
    message = f"Left out {listed(texts, most=3)} as {what}; {remedy}."
    return [notice(WarningCode.SKIPPED_LINES, message)]


def skipped_titles(records: Sequence[Record]) -> list[Notice]:
    return skipped(records, "text above the table", "pass `skip_lines` to say where it starts")
