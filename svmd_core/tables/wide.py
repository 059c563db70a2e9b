"""Typing the columns of a wide table together.

Only columns with nothing to report are settled here. The rest go through `column_types`.
"""

from collections.abc import Sequence
from functools import cache
from itertools import compress

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats
from svmd_core.tables import findings, number_doubts
from svmd_core.tables.cells import Notation, marked_missing, text_column
from svmd_core.tables.column_types import may_be_value
from svmd_core.tables.numbers import parse_plain
from svmd_core.tables.table import Column

_MOST_WORDS = 62
"""A column's set of words is held as the bits of one integer."""


def matrix_columns(names: Sequence[str], values: Floats, wanted: Bools) -> dict[int, Column]:
    """The `wanted` columns of a matrix, by position."""
    plain = np.flatnonzero(wanted & ~number_doubts.suspect_values(values))
    columns = np.ascontiguousarray(values.T[plain] if len(plain) < len(names) else values.T)
    return {
        at: Column(names[at], "number", column)
        for at, column in zip(plain.tolist(), columns, strict=True)
    }


def number_columns(
    names: Sequence[str], cells: pl.Series, wanted: Bools, notation: Notation
) -> dict[int, Column]:
    """Those `wanted` columns that hold only plain numbers and gaps. `cells` go row by row."""
    width, mark = len(names), notation.decimals.mark
    if any(cell != cell.strip() for cell in cells[:: len(cells) // 97 + 1] if cell):
        cells = cells.str.strip_chars()
    values = parse_plain(cells, mark).reshape(-1, width)
    plain = wanted & ~number_doubts.suspect_spellings(cells, values)
    if mark in notation.decimals.doubted:
        has_mark = cells.str.contains(mark, literal=True).fill_null(False).to_numpy()
        plain &= ~has_mark.reshape(-1, width).any(axis=0)

    unread = np.flatnonzero(np.isnan(values))
    gaps = cells.gather(unread).fill_null("")
    is_marker = gaps.str.to_lowercase().is_in(notation.markers).to_numpy()
    plain[unread[~is_marker] % width] = False
    plain &= np.bincount(unread % width, minlength=width) < len(values)
    columns = matrix_columns(names, values, plain)
    spellings = pl.DataFrame({"at": unread % width, "gap": gaps}).filter(is_marker).unique()
    for at, gap in spellings.unique("at", keep="none").iter_rows():
        if gap and at in columns:
            columns[at] = Column(names[at], "number", columns[at].values, missing_marker=gap)
    return columns


def word_columns(names: Sequence[str], cells: pl.Series, wanted: Bools) -> dict[int, Column]:
    """Those `wanted` columns that hold only a few common words, such as genotypes."""
    positions = np.flatnonzero(wanted)
    rows = np.arange(len(cells) // len(names))
    text = text_column("", cells.gather((positions[:, None] + len(names) * rows).ravel()))
    counts = np.bincount(text.values[~text.missing].astype(np.intp))
    common = [text.categories[at] for at in np.argsort(-counts)[:_MOST_WORDS]]
    words = sorted(
        word
        for word, is_marker in zip(common, marked_missing(common), strict=True)
        if not (is_marker or may_be_value(word))
    )
    if findings.similar_categories(Column("", "category", text.values, tuple(words))):
        return {}

    # Any other text gets the bit above those of the words.
    bit_of = {word: at for at, word in enumerate(words)}
    places = text.translate(np.array([bit_of.get(c, _MOST_WORDS) for c in text.categories], float))
    missing = np.isnan(places).reshape(len(positions), -1)
    bits = np.where(missing, 0, 1 << np.nan_to_num(places).astype(np.int64).reshape(missing.shape))
    sets = np.bitwise_or.reduce(bits, axis=1)
    codes = np.where(missing, np.nan, np.bitwise_count(sets[:, None] & (bits - 1)).astype(float))

    @cache
    def categories(members: int) -> tuple[str, ...]:
        return tuple(compress(words, (members >> at & 1 for at in range(len(words)))))

    return {
        at: Column(names[at], "category", column, categories(members))
        for at, column, members in zip(positions.tolist(), codes, sets.tolist(), strict=True)
        if 0 < members < 1 << _MOST_WORDS
    }
