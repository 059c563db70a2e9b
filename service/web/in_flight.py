"""An API process's budget for the bodies and replies that it holds, in memory or on disk."""

from contextlib import ExitStack
from tempfile import NamedTemporaryFile
from typing import IO

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.types import Scope

from service.errors import ServiceCode
from service.web.dependencies import provided
from svmd_core.errors import ProblemError
from svmd_core.limits import MIB

SMALL_BYTES = 2**16
"""A body or reply up to this size is not counted, so a small call is never refused."""

_MEDIUM_BYTES = 16 * MIB
_SHARE_OF_LARGE = 0.75
"""Larger requests leave the rest of the budget to medium ones."""


class InFlight:
    """Only the event loop uses it."""

    def __init__(self, limit: int) -> None:
        self.limit, self.n_bytes = limit, 0


class Holding:
    """One request's part of the budget, and its temporary files. The gateway releases both."""

    def __init__(self, in_flight: InFlight) -> None:
        self._in_flight, self._n_bytes = in_flight, 0
        self._files: ExitStack | None = None

    def require_room(self, n_bytes: int) -> None:
        """A request that is alone always has room, so no setting can shut one out for ever."""
        limit, own = self._in_flight.limit, self._n_bytes + n_bytes
        others = self._in_flight.n_bytes - self._n_bytes
        if others and others + own > (limit if own <= _MEDIUM_BYTES else limit * _SHARE_OF_LARGE):
            raise ProblemError(
                ServiceCode.SERVER_BUSY,
                f"The server is handling {others} bytes for other callers, and this call does not "
                f"fit beside them in its budget of {limit}; try again shortly, or raise "
                "SVMD_MAX_IN_FLIGHT_BYTES.",
            )

    def take(self, n_bytes: int) -> None:
        self.require_room(n_bytes)
        self.take_anyway(n_bytes)

    def take_anyway(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        self._in_flight.n_bytes += n_bytes

    def new_file(self, prefix: str) -> IO[bytes]:
        self._files = self._files or ExitStack()
        return self._files.enter_context(NamedTemporaryFile(prefix=prefix))

    async def release(self) -> None:
        self.take_anyway(-self._n_bytes)
        if self._files:  # Deleting a large file takes tens of milliseconds.
            await run_sync(self._files.close)


def holding_of(request: Request) -> Holding:
    state = request.scope["state"]
    if (holding := held_by(request.scope)) is None:
        holding = state["holding"] = Holding(provided(request, InFlight))
    return holding


def held_by(scope: Scope) -> Holding | None:
    holding: Holding | None = scope["state"].get("holding")
    return holding
