"""Where work that may be heavy runs, so that it does not hold up small predictions.

Parsing holds the interpreter's lock for long stretches, so a thread would not do for large input.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, cast

from anyio.to_thread import run_sync

from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.workers.reader_process import ReaderProcess

P = ParamSpec("P")
T = TypeVar("T")

IN_THREAD_BYTES = 2**18
_MOST_READERS = 2


class Offloader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._turns = asyncio.Semaphore(_MOST_READERS)
        self._idle: list[ReaderProcess] = []

    async def run(
        self,
        n_bytes: int,
        work: Callable[Concatenate[Database, Settings, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a module-level function on about `n_bytes` of input."""
        if n_bytes <= IN_THREAD_BYTES:
            return await run_sync(lambda: work(self._database, self._settings, *args, **kwargs))
        async with self._turns:
            reader = self._take_reader()
            try:
                result = await run_sync(reader.call, work, args, kwargs)
            except DatabaseUnavailableError:
                self._database.failed_at = time.monotonic()
                raise
            except asyncio.CancelledError:
                reader.kill()
                raise
            finally:
                self._idle.append(reader)
        return cast(T, result)

    def close(self) -> None:
        for reader in self._idle:
            reader.kill()

    def _take_reader(self) -> ReaderProcess:
        """Started at the first need and then kept, since a start takes a second or two."""
        self._idle = [reader for reader in self._idle if reader.alive]
        return self._idle.pop() if self._idle else ReaderProcess(self._settings)
