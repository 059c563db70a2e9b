"""Where work that may be heavy runs, so that it does not hold up small predictions."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from starlette.concurrency import run_in_threadpool

from service.settings import Settings
from service.storage.database import Database

P = ParamSpec("P")
T = TypeVar("T")


class Offloader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    async def run(
        self,
        n_bytes: int,
        work: Callable[Concatenate[Database, Settings, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run a module-level function on about `n_bytes` of input."""
        return await run_in_threadpool(work, self._database, self._settings, *args, **kwargs)
