"""A request whose body keeps to the size limit, to the process's budget, and to strict JSON."""

from collections.abc import AsyncGenerator
from pathlib import Path
from typing import IO, Any

from anyio.to_thread import run_sync
from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from service.web.bodies import LargeBody, inflate
from service.web.dependencies import provided
from service.web.in_flight import SMALL_BYTES, holding_of
from service.web.large_json import require_valid
from service.web.offloading import Offloader
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.json_text import parse_json
from svmd_core.limits import body_too_large

IN_MEMORY_BYTES = 2**19
"""Parsing holds the interpreter's lock, and this much JSON takes some 3 ms."""
SPOOL_PREFIX = "svmd-upload-"

_MULTIPART_FRAMING_BYTES = 16 * 1024
_MOST_BYTES_WITHOUT_ROWS = 16 * 2**20
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd", "compress")
_MOST_BYTES_MEASURED = _MOST_BYTES_WITHOUT_ROWS
"""Inflating more than this is left to a reader process."""
_BEST_DEFLATE_RATIO = 1032


def is_multipart(request: Request) -> bool:
    return _media_type(request.headers.get("content-type")) == "multipart/form-data"


def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


class BoundedRequest(Request):
    """Its body ends in a 413 at the limit, whether it is announced, chunked or compressed."""

    def __init__(self, scope: Scope, receive: Receive, limit: int) -> None:
        super().__init__(scope, receive)
        self._limit, self._n_received = limit, 0
        self._raw_headers: dict[bytes, bytes] = dict(scope["headers"])
        self._document: Any = None

    def header(self, name: str) -> str | None:
        """`headers.get` for a lower-case name, at a tenth of its cost."""
        value = self._raw_headers.get(name.encode())
        return None if value is None else value.decode("latin-1")

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._expect_body()
        async for chunk in super().stream():
            self._count(chunk)
            yield chunk

    async def content(self) -> bytes | LargeBody:
        """The body, uncompressed if it is small enough to be parsed beside other calls."""
        sent = await self._receive_whole()
        # Other values are passed over, since clients put a charset there.
        if (coding := self.header("content-encoding")) and coding.lower() in _COMPRESSIONS:
            return await self._inflated(sent, coding.lower())
        return sent if isinstance(sent, bytes) else LargeBody(sent, None, self._n_received)

    async def json_content(self) -> bytes | LargeBody:
        content = await self.content()
        if content and _media_type(self.header("content-type")) != "application/json":
            raise ProblemError(
                Code.UNSUPPORTED_FORMAT,
                "This route takes JSON; send it with Content-Type: application/json.",
            )
        return content

    async def read_json(self, max_depth: int, shape: Any) -> None:
        """For a body without rows, which FastAPI validates as `shape` on the event loop."""
        self._limit = min(self._limit, _MOST_BYTES_WITHOUT_ROWS)
        content = await self.json_content()
        if isinstance(content, LargeBody):
            await provided(self, Offloader).run(content.n_bytes, require_valid, content, shape)
            content = await self._in_memory(content)
        self._body = content
        self._document = parse_json(content, max_depth) if content else None

    async def json(self) -> Any:
        return self._document

    async def _receive_whole(self) -> bytes | Path:
        """`stream` without its two generators, which take a tenth of a small prediction."""
        self._expect_body()
        chunks, spool = [], None
        while (message := await self.receive())["type"] == "http.request":
            chunks.append(message.get("body", b""))
            self._count(chunks[-1])
            if self._n_received > IN_MEMORY_BYTES:
                spool = spool or holding_of(self).new_file(SPOOL_PREFIX)
                await run_sync(append, spool, chunks)
            if not message.get("more_body"):
                return b"".join(chunks) if spool is None else Path(spool.name)
        raise ClientDisconnect

    def _expect_body(self) -> None:
        """Only what has arrived is counted, so that announcing a body takes nothing from others."""
        announced = int(self.header("content-length") or 0)
        if announced > self._limit:
            self._require_room(announced)
        if announced > SMALL_BYTES:
            holding_of(self).require_room(announced)

    def _count(self, chunk: bytes) -> None:
        self._n_received += len(chunk)
        if self._n_received > self._limit:
            self._require_room(self._n_received)
        if self._n_received > SMALL_BYTES:
            holding_of(self).take(len(chunk))

    def _require_room(self, n_bytes: int) -> None:
        excess = n_bytes - self._limit
        if excess > 0 and not (is_multipart(self) and excess <= _MULTIPART_FRAMING_BYTES):
            raise body_too_large(self._limit, adjustable=self._limit != _MOST_BYTES_WITHOUT_ROWS)

    async def _inflated(self, sent: bytes | Path, coding: str) -> bytes | LargeBody:
        if coding not in ("gzip", "deflate"):
            raise ProblemError(
                Code.UNSUPPORTED_FORMAT,
                f"The Content-Encoding {quoted(coding)} is not supported; use gzip or deflate.",
            )
        n_bytes = await run_sync(inflate, sent, coding, min(self._limit, _MOST_BYTES_MEASURED))
        self._require_room(n_bytes)
        if n_bytes > _MOST_BYTES_MEASURED:
            n_bytes = min(self._limit, self._n_received * _BEST_DEFLATE_RATIO)
        body = LargeBody(sent, coding, n_bytes)
        return body if n_bytes > IN_MEMORY_BYTES else await self._in_memory(body)

    async def _in_memory(self, body: LargeBody) -> bytes:
        if body.coding and body.n_bytes > SMALL_BYTES:
            holding_of(self).take(body.n_bytes)
        return await run_sync(body.read)


def append(file: IO[bytes], chunks: list[bytes]) -> None:
    """Move the chunks to the file. Run it on a thread, since a busy disk makes a write wait."""
    file.writelines(chunks)
    file.flush()
    chunks.clear()
