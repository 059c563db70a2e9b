"""Between a matrix's rows and its columns, in tiles that stay in the CPU's cache.

Copying one whole column of a tall matrix at a time would fetch each row from memory many times.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from solver.arrays import Floats

TILE_ROWS, _TILE_COLUMNS = 4096, 8


def side_by_side(columns: Iterable[Floats], shape: tuple[int, int]) -> Floats:
    """The matrix of these columns. It holds only a few of them at a time."""
    x, columns = np.empty(shape), iter(columns)
    if len(x) <= TILE_ROWS:
        for at, column in enumerate(columns):
            x[:, at] = column
        return x
    for first in range(0, shape[1], _TILE_COLUMNS):
        group = list(islice(columns, _TILE_COLUMNS))
        for rows in _tiles(len(x)):
            for at, column in enumerate(group, first):
                x[rows, at] = column[rows]
    return x


def columns_of(x: Floats) -> Iterator[Floats]:
    """A contiguous copy of each column, which is valid until the next one is asked for."""
    buffer = np.empty((min(_TILE_COLUMNS, x.shape[1]), len(x)))
    for first in range(0, x.shape[1], _TILE_COLUMNS):
        group = x[:, first : first + _TILE_COLUMNS]
        columns = buffer[: group.shape[1]]
        for rows in _tiles(len(x)):
            columns[:, rows] = group[rows].T
        yield from columns


def _tiles(n_rows: int) -> Iterator[slice]:
    return (slice(start, start + TILE_ROWS) for start in range(0, n_rows, TILE_ROWS))
