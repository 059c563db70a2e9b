"""An API process's reader processes."""

import asyncio
from collections.abc import Callable
from typing import Any

from anyio.to_thread import run_sync

from service.runtime.reader_process import ReaderProcess
from service.settings import Settings

_MOST_READERS = 2


class ReaderPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns = asyncio.Semaphore(_MOST_READERS)
        self._idle: list[ReaderProcess] = []

    async def call(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        async with self._turns:
            reader = self._take_reader()
            try:
                return await run_sync(reader.call, work, args, kwargs)
            except asyncio.CancelledError:
                reader.kill()
                raise
            finally:
                self._idle.append(reader)

    def close(self) -> None:
        for reader in self._idle:
            reader.kill()

    def _take_reader(self) -> ReaderProcess:
        """A reader is kept once it has started, since a start takes a second or two."""
        self._idle = [reader for reader in self._idle if reader.alive]
        return self._idle.pop() if self._idle else ReaderProcess(self._settings)
