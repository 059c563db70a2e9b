"""Where a prediction runs, so that small calls never wait for large ones.

Tiny calls run on the event loop, where a hop to a thread would cost more than they do, and brief
ones on threads of their own. Bulk calls hold the interpreter's lock for long stretches. They run on
other threads until a smaller call arrives beside one, and then for a while in reader processes.
"""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from starlette.requests import Request
from starlette.responses import Response

from service.serving.apart import Versions, answer_apart
from service.serving.cache import LoadedVersion, ModelCache
from service.serving.convoy import Convoy
from service.serving.mirror import Mirror
from service.serving.replies import Rendered
from service.settings import Settings
from service.storage.database import Database
from service.telemetry.metrics import count_predicted
from service.web.in_flight import SMALL_BYTES, holding_of
from service.web.lanes import Lane
from service.web.offloading import SMALL_INPUT_BYTES, Offloader, ReaderLane
from service.web.sending import PIECE_BYTES, file_reply, paced
from solver import available_cpus
from svmd_core.pipeline.computing import ReplyTooLargeError
from svmd_core.steps import Steps, finish

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Work = Callable[[Settings], Steps[Rendered]]
"""A prediction with a loaded version, under the limits of the lane that runs it."""

# Sizes are the bytes of the model that a call passes over. These two are about 0.5 and 60 ms.
_INLINE_MODEL_BYTES, _BRIEF_MODEL_BYTES = 2**24, 2**31
_BYTES_A_ROW_COSTS_ANYWAY = 2**16
_MOST_BYTES_IN_CONVOY = 2**12
"""Every connection may have a parsed body waiting there, outside the budget."""

_MOST_BRIEF_VALUES, _MOST_VALUES_IN_PROCESS = 2**17, 2**20
MOST_JSON_BYTES_IN_PROCESS = 8 * 2**20
_PARSED_BYTES_PER_BYTE = 10
_CROWDED_SECONDS = 60.0


class Dispatcher:
    def __init__(self, cache: ModelCache, mirror: Mirror, offloader: Offloader) -> None:
        self._cache, self._mirror, self._offloader = cache, mirror, offloader
        self._settings = settings = offloader.settings
        # A lane's limit on a reply is how a call that is too large for it comes to move on.
        self._when_brief, self._in_process = (
            settings.model_copy(update={"max_reply_values": min(most, settings.max_reply_values)})
            for most in (_MOST_BRIEF_VALUES, _MOST_VALUES_IN_PROCESS)
        )
        self._convoy = Convoy()
        width = max(2, available_cpus())
        self._brief = Lane("predictions", width, most_waiting=1024)
        self._slow = Lane("explanations and files", width, most_waiting=256)
        # A container may see all its host's CPUs, and have the memory for only a few such calls.
        most_parsed_bytes = _PARSED_BYTES_PER_BYTE * MOST_JSON_BYTES_IN_PROCESS
        n_fitting = max(2, settings.max_in_flight_bytes // most_parsed_bytes)
        self._bulk = Lane("bulk predictions", min(width, n_fitting))
        self._n_bulk, self._crowded_until = 0, -math.inf

    async def parsed(
        self, request: Request, n_bytes: int, work: Callable[[*Arguments], T], *args: *Arguments
    ) -> T:
        """Run `work`, which parses a body of `n_bytes`."""
        if n_bytes <= SMALL_BYTES:
            return work(*args)
        holding_of(request).take(_PARSED_BYTES_PER_BYTE * n_bytes)
        return await self._brief.run(work, *args)

    async def if_brief(
        self,
        loaded: LoadedVersion,
        n_rows: int,
        n_bytes: int,
        work: Work,
        *,
        may_be_slow: bool = False,
    ) -> Rendered | None:
        """Run `work`, which predicts the `n_rows` in a body of `n_bytes`; None for a bulk call."""
        model_bytes = n_rows * (loaded.bytes_per_row + _BYTES_A_ROW_COSTS_ANYWAY)
        model_bytes += n_bytes * loaded.bytes_per_character
        if model_bytes > _BRIEF_MODEL_BYTES and n_rows > 1:
            return None
        if self._n_bulk:
            self._crowded_until = time.monotonic() + _CROWDED_SECONDS
        steps = work(self._when_brief)
        try:
            if may_be_slow:
                return await self._slow.run(finish, steps)
            if model_bytes > _INLINE_MODEL_BYTES or n_bytes > SMALL_BYTES:
                return await self._brief.run(finish, steps)
            if n_rows == 1 and n_bytes <= _MOST_BYTES_IN_CONVOY:
                return await self._convoy.run(steps)
            return finish(steps)
        except ReplyTooLargeError as error:
            self._require_allowed(error)
            return None

    async def in_bulk(
        self,
        request: Request,
        n_bytes: int,
        work: Callable[[Settings, Database, Versions, *Arguments], Rendered],
        *args: *Arguments,
        apart: bool = False,
        rest: Work | None = None,
    ) -> Response:
        """Run a module-level function that does a whole call, as costly as `n_bytes` of JSON.

        If the body has been parsed, `rest` goes on from there. It serves in this process only,
        since a reader loads its own copy of the version.
        """
        self._n_bulk += 1
        try:
            may_stay = not apart and n_bytes <= MOST_JSON_BYTES_IN_PROCESS and self._may_stay()
            if may_stay and (reply := await self._bulk.run(self._stay, work, args, rest)):
                return respond(request, reply)
            lane: ReaderLane = "predictions" if n_bytes <= SMALL_INPUT_BYTES else "large"
            file = holding_of(request).new_file("svmd-reply-")
            reply = await self._offloader.run_in(lane, n_bytes, answer_apart, file.name, work, args)
        finally:
            self._n_bulk -= 1
        return respond(request, reply, file_reply(file, reply.headers))

    def _may_stay(self) -> bool:
        """A reader needs the database, so in an outage even a crowded process does the work."""
        return time.monotonic() > self._crowded_until or self._mirror.lagging

    def _stay(
        self,
        work: Callable[..., Rendered],
        args: tuple[Any, ...],
        rest: Work | None,
    ) -> Rendered | None:
        # Small calls may have arrived while this one waited.
        if self._may_stay():
            try:
                if rest:
                    return finish(rest(self._in_process))
                return work(self._in_process, self._offloader.database, self._cache.get, *args)
            except ReplyTooLargeError as error:
                self._require_allowed(error)
        return None

    def _require_allowed(self, error: ReplyTooLargeError) -> None:
        limit = self._settings.max_reply_values
        if error.n_rows * error.width > limit:
            raise ReplyTooLargeError.of(error.n_rows, error.width, limit) from None


class _PlainResponse(Response):
    """Starlette's own constructor spends time on cases that do not arise here."""

    def __init__(self, reply: Rendered) -> None:
        self.status_code, self.background, self.body = 200, None, reply.body
        self.raw_headers = [(b"content-length", b"%d" % len(reply.body))]
        for name, value in reply.headers.items():
            self.raw_headers.append((name.lower().encode(), value.encode("latin-1")))


def respond(request: Request, reply: Rendered, from_file: Response | None = None) -> Response:
    response = from_file or _PlainResponse(reply)
    if from_file or len(reply.body) > PIECE_BYTES:
        response = paced(request, response, may_refuse=True)
    count_predicted(reply.model, reply.n_rows)
    return response
