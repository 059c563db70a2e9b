"""Small calls that arrive together take each step together, on the event loop.

One call passes through more code than a processor's caches and branch predictor hold. So it is
quicker to take all the calls through one step, and then all through the next, than to finish each
in turn. No call waits for another to arrive, and they share no data.
"""

import asyncio
from contextvars import Context, copy_context
from typing import Any, TypeVar

from svmd_core.steps import Steps, finish

T = TypeVar("T")

_MOST_UNDER_WAY = 32
"""Bounds the memory of half-done calls. A longer convoy would be no quicker."""


class Convoy:
    """Gathers the calls of one turn of the event loop, and runs them in the next."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Steps[Any], Context, asyncio.Future[Any]]] = []
        self._n_arrived, self._is_quiet = 0, False

    async def run(self, steps: Steps[T]) -> T:
        loop = asyncio.get_running_loop()
        self._n_arrived += 1
        if self._n_arrived == 1:
            loop.call_soon(self._set_off)
            # The last call came alone, so this one is likely to, and would gain nothing.
            if self._is_quiet:
                return finish(steps)
        outcome: asyncio.Future[T] = loop.create_future()
        self._waiting.append((steps, copy_context(), outcome))
        return await outcome

    def _set_off(self) -> None:
        self._n_arrived, self._is_quiet = 0, self._n_arrived == 1
        waiting, self._waiting = self._waiting, []
        for start in range(0, len(waiting), _MOST_UNDER_WAY):
            calls = waiting[start : start + _MOST_UNDER_WAY]
            while calls:
                calls = [call for call in calls if _take_step(*call)]


def _take_step(steps: Steps[T], context: Context, outcome: asyncio.Future[T]) -> bool:
    """Whether the call has more steps to take."""
    if outcome.cancelled():
        return False
    try:
        context.run(next, steps)
    except StopIteration as end:
        outcome.set_result(end.value)
    except Exception as error:
        outcome.set_exception(error)
    return not outcome.done()
