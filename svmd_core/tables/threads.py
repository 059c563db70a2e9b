"""Working on several columns at once. Polars and NumPy release the GIL meanwhile."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

C = TypeVar("C")
T = TypeVar("T")

_ROWS_WORTH_A_THREAD = 20_000
_CELLS_WORTH_A_CALL = 2**15


def map_columns(work: Callable[[C], T], columns: Iterable[C], n_rows: int) -> list[T]:
    if n_rows < _ROWS_WORTH_A_THREAD:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def in_blocks(columns: Sequence[C], n_rows: int) -> list[Sequence[C]]:
    """Short columns in groups, so that each call of NumPy has enough to do."""
    step = max(1, _CELLS_WORTH_A_CALL // max(1, n_rows))
    return [columns[at : at + step] for at in range(0, len(columns), step)]
