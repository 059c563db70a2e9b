"""Whether a table's first row names its columns."""

import re
from collections.abc import Sequence

import polars as pl

from svmd_core.errors import listed
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.readers.layout import Record, holds_values, is_value, is_word
from svmd_core.readers.source import Source

_ROWS_TO_TRUST_REPEATS = 20
_SAMPLE_ROWS = 1000
_YEAR = re.compile(r"(?:19|20)\d\d")


def find_header(
    cells: pl.DataFrame, head: Sequence[Record], source: Source
) -> tuple[bool, list[Notice]]:
    """`head` is the first rows of `cells`."""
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
    header, sure = _guess(cells, head)
    if sure:
        return header, []
    message = (
        f"The first row, {listed(first)}, is read as {'column names' if header else 'data'}, "
        "though it could be either; pass header=true or header=false to settle it."
    )
    return header, [notice(WarningCode.AMBIGUOUS_HEADER, message)]


def _guess(cells: pl.DataFrame, head: Sequence[Record]) -> tuple[bool, bool]:
    """Whether the first row differs in kind from the rows below it, and whether that is plain."""
    first, columns = head[0], list(zip(*head, strict=True))
    numeric = [column for column in columns if holds_values(column[1:] or column)]
    above_numbers = [column[0] for column in numeric]
    numbers = [cell for cell in above_numbers if is_value(cell)]
    n_words = sum(map(is_word, above_numbers))
    counting = len(numbers) > 1 and numbers == list(map(str, range(len(numbers))))
    years = bool(numbers) and all(map(_YEAR.fullmatch, numbers))
    if n_words:
        return True, n_words >= len(numbers) or counting or years

    # pandas names its columns 0, 1, 2 … unless it is given names.
    names = list(first if first[0] else first[1:])
    if len(names) > 1 and names == list(map(str, range(len(names)))):
        if len(numeric) < len(columns) or not first[0] or len(names) >= 8:
            return True, True
        if len(names) > 2:
            below = (cell for column in numeric for cell in column[1:])
            return not all(cell.lstrip("-").isdigit() for cell in below if cell), False

    recurs = [
        _first_cell_recurs(cells.to_series(at))
        for at, column in enumerate(columns)
        if is_word(column[0]) and _repeats(cells.to_series(at))
    ]
    if not numeric:
        return not (recurs and all(recurs)), True
    # Numbers can be names too, as in "country,2019,2020": a word that never recurs tells.
    if len(cells) >= _ROWS_TO_TRUST_REPEATS and recurs and not any(recurs):
        return True, counting or years
    no_years_below = not any(_YEAR.fullmatch(cell) for column in numeric for cell in column[1:])
    if years and len(numbers) > 1 and len(head) > 1 and no_years_below:
        return True, False
    return False, True


def _repeats(column: pl.Series) -> bool:
    sample = column.head(_SAMPLE_ROWS).str.strip_chars()
    return 2 * sample.n_unique() <= len(sample) + 2


def _first_cell_recurs(column: pl.Series) -> bool:
    cells = column.str.strip_chars()
    return bool((cells[1:] == cells[0]).any())
