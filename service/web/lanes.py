"""Lanes: each kind of work has its own threads and its own queue, and waits for no other kind."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar, TypeVarTuple

from service.errors import ServiceCode
from svmd_core.cancellation import CancelledWorkError, is_cancelled
from svmd_core.errors import ProblemError

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_CHECK_SECONDS = 0.1


class Lane:
    """Runs `width` calls at once, in order of arrival. `carries` names them in a refusal."""

    def __init__(self, carries: str, width: int, most_waiting: int = 64) -> None:
        self._carries, self._most = carries, width + most_waiting
        self._threads = ThreadPoolExecutor(width, thread_name_prefix=carries)
        self._n_calls = 0

    async def run(self, work: Callable[[*Arguments], T], *args: *Arguments) -> T:
        """A call whose caller hangs up leaves the queue. Once it runs, it must stop itself."""
        if self._n_calls >= self._most:
            raise ProblemError(
                ServiceCode.SERVER_BUSY,
                f"The server already has {self._n_calls} {self._carries} in hand; try again "
                "shortly, or send fewer at once.",
            )
        self._n_calls += 1
        submitted = self._threads.submit(contextvars.copy_context().run, partial(work, *args))
        outcome = asyncio.wrap_future(submitted)
        try:
            while not outcome.done():
                await asyncio.wait([outcome], timeout=_CHECK_SECONDS)
                if is_cancelled() and submitted.cancel():
                    raise CancelledWorkError
            return outcome.result()
        finally:
            self._n_calls -= 1
            outcome.cancel()
            # An error's traceback holds this frame. The cycle would keep its data until the next
            # garbage collection.
            del outcome, submitted
