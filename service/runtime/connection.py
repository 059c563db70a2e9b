"""uvicorn's HTTP connection, with time-outs, news of a hang-up, and small replies in one piece.

uvicorn writes a reply's head and body apart. That is two system calls and two packets, which cost
a quarter of a one-row prediction. Timers would cost each request too, so the server calls `watch`
on all its connections instead.
"""

import asyncio
import time
from threading import Event
from typing import Any, Literal, TypeAlias, cast

from starlette.requests import Request
from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from service.errors import ServiceCode
from service.runtime.upgrades import DecliningUpgrades
from service.web.problems import problem_reply
from svmd_core.errors import ProblemError

HUNG_UP = "hung_up"
"""The key in a request's `state` of an event that is set when its connection closes."""

_Awaited: TypeAlias = Literal["request", "headers", "body", "reading"]

_CONTINUE = STATUS_LINE[100] + b"\r\n"
_MOST_HEAD_BYTES = 2**20
_PROGRESS_BYTES = 2**12
"""A body or a reply that moves less than this is stalled, so a trickle keeps nothing open."""


class Connection(DecliningUpgrades):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._gathering = _Gathering(transport)
        super().connection_made(cast(asyncio.Transport, self._gathering))
        self._hung_up = Event()
        self.app_state = {HUNG_UP: self._hung_up}
        self._n_received = self._n_head_bytes = 0
        self._awaited: tuple[_Awaited | None, object] = ("request", None)
        self._moved_at, self._n_moved = time.monotonic(), 0

    def connection_lost(self, exc: Exception | None) -> None:
        self._hung_up.set()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._n_received += len(data)
        if self.cycle is not None and self.cycle.scope is self.scope:
            self._n_head_bytes = 0
            return
        self._n_head_bytes += len(data)
        if self._n_head_bytes > _MOST_HEAD_BYTES:
            detail = f"The URL and headers exceed the limit of {_MOST_HEAD_BYTES} bytes; send less."
            self._refuse(ProblemError(ServiceCode.HEADERS_TOO_LARGE, detail))

    def on_response_complete(self) -> None:
        """As uvicorn's, without the timer for an idle connection."""
        self._gathering.end_reply()
        if self.pipeline:
            super().on_response_complete()
        else:
            self.flow.resume_reading()

    def watch(self, stall_seconds: float) -> None:
        """Close the connection if its caller has kept the server waiting for too long."""
        cycle, now = self.cycle, time.monotonic()
        # uvicorn stops reading after a large body's last piece, and would not see a hang-up.
        if cycle and not (cycle.more_body or self.pipeline or self.transport.is_closing()):
            self.flow.resume_reading()
        awaited = self._awaited_from_caller()
        n_moved = self._gathering.n_sent if awaited == "reading" else self._n_received
        has_moved = awaited != "headers" and n_moved - self._n_moved >= _PROGRESS_BYTES
        if awaited != self._awaited[0] or self.scope is not self._awaited[1] or has_moved:
            self._awaited, self._moved_at, self._n_moved = (awaited, self.scope), now, n_moved
        patience = self.timeout_keep_alive if awaited == "request" and cycle else stall_seconds
        if awaited is None or now - self._moved_at < patience:
            return
        if awaited == "request":
            self.transport.close()
        elif awaited == "reading":
            self.transport.abort()
        else:
            detail = (
                f"The request's {awaited} stalled for {stall_seconds:g} seconds; send it again, "
                "or raise SVMD_STALL_SECONDS."
            )
            self._refuse(ProblemError(ServiceCode.REQUEST_TIMEOUT, detail))

    def _awaited_from_caller(self) -> _Awaited | None:
        """None while it is the server's turn."""
        cycle = self.cycle
        if self.transport.get_write_buffer_size():
            return "reading"
        if cycle is None or cycle.response_complete:
            return "request" if self.scope is (cycle.scope if cycle else None) else "headers"
        is_held_up = self.flow.read_paused or cycle.waiting_for_100_continue
        return "body" if cycle.more_body and not is_held_up else None

    def _refuse(self, error: ProblemError) -> None:
        cycle = self.cycle
        if not self.transport.is_closing() and not (
            cycle and cycle.response_started and not cycle.response_complete
        ):
            reply = problem_reply(Request({"path": "", **self.scope}), error)
            headers = [*self.server_state.default_headers, *reply.raw_headers]
            lines = [b"%s: %s\r\n" % header for header in (*headers, (b"connection", b"close"))]
            self.transport.write(b"".join([STATUS_LINE[reply.status_code], *lines, b"\r\n"]))
            self.transport.write(reply.body)
        self.transport.close()


class _Gathering:
    """A transport that holds a reply's head back until the first piece of its body."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self._head = b""
        self._is_between_replies = True
        self._n_written = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    @property
    def n_sent(self) -> int:
        return self._n_written - self._transport.get_write_buffer_size()

    def write(self, data: bytes | memoryview) -> None:
        if self._is_between_replies and data != _CONTINUE:
            self._head, self._is_between_replies = bytes(data), False
            return
        head, self._head = self._head, b""
        self._pass_on(head + data if head else data)

    def end_reply(self) -> None:
        if self._head:
            self.write(b"")
        self._is_between_replies = True

    def close(self) -> None:
        self.end_reply()
        self._transport.close()

    def _pass_on(self, data: bytes | memoryview) -> None:
        if not self.is_closing():
            self._n_written += len(data)
            self._transport.write(data)
