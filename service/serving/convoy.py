"""Small calls that arrive together take each step together, on the event loop.

One call passes through more code than a processor's caches and branch predictor hold. So it is
quicker to read all the calls, then predict for all, then answer all, than to finish each in turn.
No call waits for another to arrive, and they share no data.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Convoy:
    """`most` bounds the calls that hold their parsed bodies and replies at once."""

    def __init__(self, most: int) -> None:
        self._most, self._n_calls = most, 0

    async def run(self, work: Callable[[*Arguments], T], *args: *Arguments) -> T:
        if self._n_calls >= self._most:
            return work(*args)
        self._n_calls += 1
        try:
            await asyncio.sleep(0)
            result = work(*args)
            if self._n_calls > 1:
                await asyncio.sleep(0)
            return result
        finally:
            self._n_calls -= 1
