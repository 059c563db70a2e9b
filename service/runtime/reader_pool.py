"""An API process's reader processes. They start at need, and end after a time without work."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from threading import Condition, Lock
from typing import Any

from service.runtime.reader_process import ReaderProcess
from service.settings import Settings
from service.web.lanes import Lane
from service.web.offloading import ReaderLane
from solver import available_cpus
from svmd_core.cancellation import stop_if_cancelled
from svmd_core.limits import MIB

_CPUS_PER_PREDICTING_READER = 4
_BUDGET_PER_PREDICTING_READER = 256 * MIB
_MEMORY_PER_INPUT_BYTE = 4
"""About what reading takes, so large inputs overlap only while they sum to this part of the
budget."""


class ReaderPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        n_predicting = min(
            math.ceil(available_cpus() / _CPUS_PER_PREDICTING_READER),
            math.ceil(settings.max_in_flight_bytes / _BUDGET_PER_PREDICTING_READER),
        )
        self._lanes: dict[ReaderLane, Lane] = {
            "small": Lane("small inputs", 1),
            "large": Lane("large inputs", 2),
            "predictions": Lane("bulk predictions", n_predicting),
        }
        self._large = _Allowance(settings.max_in_flight_bytes // _MEMORY_PER_INPUT_BYTE)
        self._lock = Lock()
        self._idle_since: dict[ReaderProcess, float] = {}
        self._busy: set[ReaderProcess] = set()

    async def call(
        self, lane: ReaderLane, n_bytes: int, work: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        return await self._lanes[lane].run(self._call, lane, n_bytes, work, args, kwargs)

    def end_idle(self) -> None:
        oldest = time.monotonic() - self._settings.idle_process_seconds
        with self._lock:
            unused = [reader for reader, since in self._idle_since.items() if since < oldest]
            for reader in unused:
                del self._idle_since[reader]
        for reader in unused:
            reader.kill()

    def close(self) -> None:
        with self._lock:
            readers = [*self._idle_since, *self._busy]
        for reader in readers:
            reader.kill()

    def _call(
        self,
        lane: ReaderLane,
        n_bytes: int,
        work: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        with self._large.using(n_bytes) if lane == "large" else nullcontext():
            stop_if_cancelled()
            with self._reader() as reader:
                return reader.call(work, args, kwargs)

    @contextmanager
    def _reader(self) -> Iterator[ReaderProcess]:
        """The one that was used last, so that spare ones come to their end."""
        with self._lock:
            self._idle_since = {each: at for each, at in self._idle_since.items() if each.alive}
            idle = self._idle_since
            reader = idle.popitem()[0] if idle else ReaderProcess(self._settings)
            self._busy.add(reader)
        try:
            yield reader
        finally:
            with self._lock:
                self._busy.remove(reader)
                self._idle_since[reader] = time.monotonic()


class _Allowance:
    """A number of bytes that threads share, in order of arrival. One alone may use any number."""

    def __init__(self, n_bytes: int) -> None:
        self._most, self._used = n_bytes, 0
        self._front, self._freed = Lock(), Condition()

    @contextmanager
    def using(self, n_bytes: int) -> Iterator[None]:
        with self._front, self._freed:
            self._freed.wait_for(lambda: not self._used or self._used + n_bytes <= self._most)
            self._used += n_bytes
        try:
            yield
        finally:
            with self._freed:
                self._used -= n_bytes
                self._freed.notify()
