"""Working on several long columns at once. Polars and NumPy release the GIL meanwhile."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

C = TypeVar("C")
T = TypeVar("T")

_ROWS_WORTH_A_THREAD = 20_000


def map_columns(work: Callable[[C], T], columns: Iterable[C], n_rows: int) -> list[T]:
    if n_rows < _ROWS_WORTH_A_THREAD:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))
