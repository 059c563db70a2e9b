"""Where work that may be heavy runs, so that it does not hold up small predictions.

Parsing holds the interpreter's lock for long stretches, so a thread would not do for large input.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate, Literal, ParamSpec, TypeAlias, TypeVar, cast

from anyio.to_thread import run_sync

from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.web.dependencies import inject

P = ParamSpec("P")
T = TypeVar("T")

ReaderLane: TypeAlias = Literal["small", "large", "predictions"]

IN_THREAD_BYTES = 2**18
SMALL_INPUT_BYTES = 2**24
"""Reading this much takes under a second."""


@dataclass(frozen=True)
class Offloader:
    database: Database
    settings: Settings
    in_reader_process: Callable[..., Awaitable[Any]]
    """Takes a lane, the input's size, the work and its arguments, and passes the work that
    process's database and settings."""

    async def run(
        self,
        n_bytes: int,
        work: Callable[Concatenate[Database, Settings, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a module-level function on about `n_bytes` of input."""
        if n_bytes <= IN_THREAD_BYTES:
            return await run_sync(lambda: work(self.database, self.settings, *args, **kwargs))
        lane: ReaderLane = "small" if n_bytes <= SMALL_INPUT_BYTES else "large"
        return await self.run_in(lane, n_bytes, work, *args, **kwargs)

    async def run_apart(
        self,
        work: Callable[Concatenate[Database, Settings, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run it in a reader process, when its size is not known."""
        return await self.run_in("large", SMALL_INPUT_BYTES, work, *args, **kwargs)

    async def run_in(
        self,
        lane: ReaderLane,
        n_bytes: int,
        work: Callable[Concatenate[Database, Settings, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        try:
            return cast(T, await self.in_reader_process(lane, n_bytes, work, *args, **kwargs))
        except DatabaseUnavailableError:
            self.database.failed_at = time.monotonic()
            raise


AppOffloader: TypeAlias = Annotated[Offloader, inject(Offloader)]
