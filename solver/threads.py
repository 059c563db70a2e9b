"""The threads of one fit or prediction. Compiled loops release the GIL, so plain threads scale."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import pairwise
from types import TracebackType
from typing import Self, TypeVar

from solver.simd import padded

Item = TypeVar("Item")
Result = TypeVar("Result")

_SLICE_WORK = 4e6
"""Multiply-adds that are worth waking a thread for: about 0.1 ms."""


class Team:
    """Up to `size` busy threads, the caller's included.

    Calls nest: while every thread has a machine of its own, a machine's tiles run on that thread
    alone, and once threads fall idle they help with the tiles of the machines that are left.
    """

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._idle = size - 1
        self._lock = threading.Lock()
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`work(item)` for each item, started in order. An error cancels the unstarted items."""
        pending = deque(enumerate(items))
        results: dict[int, Result] = {}

        def drain() -> None:
            try:
                while True:
                    with self._lock:
                        if not pending:
                            return
                        index, item = pending.popleft()
                    results[index] = work(item)
            finally:
                with self._lock:
                    pending.clear()
                    self._idle += 1

        with self._lock:
            n_helpers = max(0, min(self._idle, len(items) - 1))
            self._idle -= n_helpers
            # A waiting thread does not count as busy, so the pool may need more than `size`.
            pool = self._pool = self._pool or ThreadPoolExecutor(self.size**2, "solver")
        helpers = [pool.submit(drain) for _ in range(n_helpers)]
        try:
            drain()
        finally:
            wait(helpers)
            with self._lock:
                self._idle -= 1
        for helper in helpers:
            helper.result()
        return [results[index] for index in range(len(items))]

    def split(self, work: Callable[[int, int], None], size: int, cost: float) -> None:
        """Cover `range(size)` by calls of `work(start, stop)`, cut on `Lanes` boundaries.

        `cost` is the whole job's count of multiply-adds.
        """
        n_slices = min(4 * self.size, int(cost / _SLICE_WORK))
        if n_slices < 2 or self._idle < 1:
            work(0, size)
            return
        cuts = sorted({min(size, padded(size * k // n_slices)) for k in range(n_slices + 1)})
        self.map(lambda cut: work(*cut), list(pairwise(cuts)))
