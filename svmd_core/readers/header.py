"""The rows at a table's top that name and describe its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import polars as pl

from solver.arrays import Floats
from svmd_core.errors import listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.layout import (
    Record,
    has_repeats,
    holds_values,
    is_value,
    is_word,
    n_filled,
    records_of,
    skipped,
)
from svmd_core.readers.source import Source
from svmd_core.tables.cells import DASHES
from svmd_core.tables.dates import is_date
from svmd_core.tables.grid import Grid
from svmd_core.tables.numbers import Decimals, parse_number
from svmd_core.tables.table import ColumnType

_HEAD_ROWS, _HEAD_CELLS = 50, 2500
_ROWS_TO_TRUST_REPEATS = 20
_SAMPLE_ROWS = 1000
_YEAR = re.compile(r"(?:19|20)\d\d")
_RULE = re.compile(r":?[-=]{3,}:?|")
# The second and third rows of Orange's files; other tools write such a row of types too.
_TYPE = re.compile(
    r"[cdst]|continuous|discrete|string|time|text|numeric|nominal|categorical|real|integer|"
    r"int\d*|float\d*|double|str|object|bool(?:ean)?|date(?:time)?|factor|character|",
    re.IGNORECASE,
)
_ROLE = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=\S+) ?)*")
_DISCRETE = ("d", "discrete", "nominal", "categorical", "factor")


@dataclass(frozen=True)
class Header:
    names: Sequence[str] | None = None
    """One for each column of the grid; blank where a column has none."""
    n_rows: int = 0
    """With the rows of units or types below the names."""
    types: dict[int, ColumnType] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)


def find_header(grid: Grid, cells: pl.DataFrame, decimals: Decimals, source: Source) -> Header:
    """`cells` are those columns of the grid that are judged."""
    head = records_of(cells.head(min(_HEAD_ROWS, max(5, _HEAD_CELLS // cells.width))))
    numeric = [holds_values(column) for column in zip(*head[2:], strict=True)]
    if source.options.header is not False and _is_two_rows(head, numeric):
        names = _joined(grid.row(0), grid.row(1))
        # pandas gives the name of the row labels a third row.
        has_third = not head[1][0] and n_filled(head[2]) == 1 and is_word(head[2][0])
        header = Header([head[2][0], *names[1:]], 3) if has_third else Header(names, 2)
    else:
        has_names, doubts = _has_names(cells, head, decimals, source)
        if not has_names:
            return Header(warnings=doubts)
        header = Header(grid.row(0), 1, warnings=doubts)
    if cells.width == 1 or cells.height < 5:
        return header

    at = header.n_rows
    if _is_types(head[at], head[at + 1 :]):
        kinds = enumerate(grid.row(at))
        types: dict[int, ColumnType] = {c: "category" for c, kind in kinds if kind in _DISCRETE}
        has_roles = all(map(_ROLE.fullmatch, head[at + 1])) and _is_apart(
            head[at + 1], head[at + 2 :]
        )
        header, n_more, what = replace(header, types=types), 1 + has_roles, "the columns' types"
    elif all(map(_RULE.fullmatch, head[at])) or _is_units(head[at], head[at + 1 :], numeric):
        n_more, what = 1, "a row of units"
    else:
        return header
    left_out = skipped(head[at : at + n_more], what, "remove it to confirm")
    return replace(header, n_rows=at + n_more, warnings=header.warnings + left_out)


def distinct_names(names: Sequence[str]) -> tuple[list[str], list[Notice]]:
    """The second column of a name becomes NAME_2, the third NAME_3."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names), []
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    renamed = [new for old, new in zip(names, distinct, strict=True) if new != old]
    message = (
        f"More than one column is named {listed([name for name in seen if seen[name] > 1])}, so "
        f"the later ones are called {listed(renamed)}; rename them to choose their names."
    )
    return distinct, [notice(WarningCode.REPEATED_NAMES, message)]


def _is_two_rows(head: Sequence[Record], numeric: Sequence[bool]) -> bool:
    """Whether the first row names groups of columns, and neither row alone tells them apart."""
    if len(head) < 3 or (any(map(is_value, head[0])) and not has_repeats(head[1])):
        return False
    groups, names = head[:2]
    is_spread = any(name and not group for group, name in zip(groups, names, strict=True))
    needs_both = has_repeats(groups) or (is_spread and has_repeats(names))
    heads_numbers = any(map(is_word, compress(names, numeric)))
    return needs_both and heads_numbers and _is_apart(names, head[2:])


def _joined(groups: Sequence[str], names: Sequence[str]) -> list[str]:
    """A group that is written once, as over merged cells, reaches the repeated names after it."""
    counts, joined, last = Counter(names), [], ""
    for group, name in zip(groups, names, strict=True):
        last = group or (last if name and counts[name] > 1 else "")
        joined.append(name if last == name else f"{last} {name}".strip())
    return joined


def _is_apart(record: Record, below: Sequence[Record]) -> bool:
    """Whether a record has no value, and no word that its column holds further down."""
    words = [(at, cell) for at, cell in enumerate(record) if is_word(cell)]
    recurs = any(row[at] == cell for row in below if row != record for at, cell in words)
    return bool(words) and not recurs and not any(map(is_value, record))


def _is_types(record: Record, below: Sequence[Record]) -> bool:
    # Orange may list a column's categories in place of its type.
    kinds = [cell for cell in record if " " not in cell]
    return (
        any(kinds)
        and all(map(_TYPE.fullmatch, kinds))
        and n_filled(record) > 1
        and _is_apart(record, below)
    )


def _is_units(record: Record, below: Sequence[Record], numeric: Sequence[bool]) -> bool:
    n_words = sum(map(is_word, compress(record, numeric)))
    n_others = n_filled(record) - n_words - sum(cell in DASHES for cell in record)
    return (n_words > 1 or n_words > n_others == 0) and _is_apart(record, below)


def _has_names(
    cells: pl.DataFrame, head: Sequence[Record], decimals: Decimals, source: Source
) -> tuple[bool, list[Notice]]:
    if source.options.header is not None:
        return source.options.header, []
    expected, first = source.expected, head[0]
    known = [expected.names.find(cell) for cell in first]
    unknown = [cell for cell, name in zip(first, known, strict=True) if name is None]
    each_once = len(unknown) + len(set(filter(None, known))) == len(first)
    if any(known) and each_once and not any(map(is_value, unknown)):
        return True, []
    if expected.read_as and expected.read_as.header is False:
        return False, []
    # A version that knows none of these numbers as a name reads the file by position.
    may_be_scale = any(known) or not expected.types
    scale = _is_scale(head, decimals) if may_be_scale else None
    header, sure = _guess(cells, head) if scale is None else (True, scale)
    if sure:
        return header, []
    message = (
        f"The first row, {listed(first)}, is read as {'column names' if header else 'data'}, "
        "though it could be either; pass header=true or header=false to settle it."
    )
    return header, [notice(WarningCode.AMBIGUOUS_HEADER, message)]


def _is_scale(head: Sequence[Record], decimals: Decimals) -> bool | None:
    """Whether the first row is plainly a scale, such as wavelengths. None if it is not one at all.

    The numbers of a scale rise or fall throughout. Those of the rows below do not, or lie far away.
    """
    at = [at for at, cell in enumerate(head[0]) if not np.isnan(parse_number(cell, decimals.mark))]
    if len(at) < 2 or len(head[0]) < 3 or len(head) < 4:
        return None

    def numbers(record: Record) -> list[float]:
        return [parse_number(record[column], decimals.mark) for column in at]

    first = np.array(numbers(head[0]))
    if not _is_ordered(first) or first[0] == 0 == first[-1] - len(at) + 1:
        return None
    below = np.array(list(map(numbers, head[1:])))
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    margin = 3 * (high / 2 - low / 2)
    is_far = np.mean((first > high + margin) | (first < low - margin)) >= 0.9
    are_disordered = not any(map(_is_ordered, below))
    steps = np.diff(first)
    is_even = np.allclose(steps, steps[0], rtol=0.05)
    if len(at) >= 4 and is_far and is_even and len(below) >= 8:
        return True
    if len(at) >= 8 and (is_far or (are_disordered and (is_even or len(at) >= 12))):
        return True
    return False if is_far and len(below) >= 8 else None


def _is_ordered(numbers: Floats) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all())


def _guess(cells: pl.DataFrame, head: Sequence[Record]) -> tuple[bool, bool]:
    """Whether the first row differs in kind from the rows below it, and whether that is plain."""
    first, columns = head[0], list(zip(*head, strict=True))
    numeric = [column for column in columns if holds_values(column[1:] or column)]
    days = [c for c in numeric if c[1:] and is_date(c[0]) and not any(map(is_date, c[1:]))]
    numbers = [column[0] for column in numeric if is_value(column[0])]
    n_words = sum(is_word(column[0]) for column in numeric)
    counting = len(numbers) > 1 and _count_from_zero(numbers)
    years = bool(numbers) and all(map(_YEAR.fullmatch, numbers))
    if n_words or len(days) > 1:
        return True, n_words >= len(numbers) - len(days) or counting or years

    # pandas names its columns 0, 1, 2 … unless it is given names.
    names = list(first if first[0] else first[1:])
    if len(names) > 1 and _count_from_zero(names):
        if len(numeric) < len(columns) or not first[0] or len(names) >= 8:
            return True, True
        if len(names) > 2:
            below = (cell for column in numeric for cell in column[1:])
            return not all(cell.lstrip("-").isdigit() for cell in below if cell), False

    repeating = [
        cells.to_series(at).str.strip_chars()
        for at, column in enumerate(columns)
        if is_word(column[0]) and _repeats(cells.to_series(at))
    ]
    recurs = _first_cells_recur(repeating)
    if not numeric:
        return not (recurs and all(recurs)), True
    # Numbers can be names too, as in "country,2019,2020": a word that never recurs shows that.
    if len(cells) >= _ROWS_TO_TRUST_REPEATS and recurs and not any(recurs):
        return True, not numbers or counting or years
    no_years_below = not any(_YEAR.fullmatch(cell) for column in numeric for cell in column[1:])
    if years and len(numbers) > 1 and len(head) > 1 and no_years_below:
        return True, False
    return False, True


def _count_from_zero(cells: Sequence[str]) -> bool:
    """Only the start is compared, since the middle of a wide row is not judged."""
    return all(cell == str(at) for at, cell in enumerate(cells[:50]))


def _repeats(column: pl.Series) -> bool:
    sample = column.head(_SAMPLE_ROWS).str.strip_chars()
    return 2 * sample.n_unique() <= len(sample) + 2


def _first_cells_recur(columns: Sequence[pl.Series]) -> list[bool]:
    """Words that recur only together, and seldom, are the header of a file joined to this one."""
    same = [(column[1:] == column[0]).fill_null(False).to_numpy() for column in columns]
    is_joined = len(same) > 1 and all((rows == same[0]).all() for rows in same)
    if is_joined and _ROWS_TO_TRUST_REPEATS * same[0].sum() <= len(same[0]):
        return [False] * len(same)
    return [bool(rows.any()) for rows in same]
