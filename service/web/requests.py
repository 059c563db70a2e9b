"""A request whose body keeps to the size limit, and to strict JSON."""

import zlib
from collections.abc import AsyncGenerator
from typing import Any

from anyio.to_thread import run_sync
from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from service.errors import ServiceCode
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.json_text import parse_json
from svmd_core.limits import body_too_large

_MULTIPART_FRAMING_BYTES = 16 * 1024
_MOST_BYTES_WITHOUT_ROWS = 16 * 2**20
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd", "compress")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def is_multipart(request: Request) -> bool:
    return _media_type(request.headers.get("content-type")) == "multipart/form-data"


def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower()


class BoundedRequest(Request):
    """Its body ends in a 413 at the limit, whether it is announced, chunked or compressed."""

    def __init__(self, scope: Scope, receive: Receive, limit: int) -> None:
        super().__init__(scope, receive)
        self._limit = limit
        self._raw_headers: dict[bytes, bytes] = dict(scope["headers"])
        self._document: Any = None

    def header(self, name: str) -> str | None:
        """`headers.get` for a lower-case name, at a tenth of its cost."""
        value = self._raw_headers.get(name.encode())
        return None if value is None else value.decode("latin-1")

    async def stream(self) -> AsyncGenerator[bytes, None]:
        self._require_room(int(self.header("content-length") or 0))
        received = 0
        async for chunk in super().stream():
            received += len(chunk)
            self._require_room(received)
            yield chunk

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await self._receive_whole()
        body = self._body
        coding = (self.header("content-encoding") or "").lower()
        # Other values are passed over, since clients put a charset there.
        return await run_sync(self._inflate, body, coding) if coding in _COMPRESSIONS else body

    async def json_text(self) -> bytes:
        body = await self.body()
        if body and _media_type(self.header("content-type")) != "application/json":
            raise ProblemError(
                Code.UNSUPPORTED_FORMAT,
                "This route takes JSON; send it with Content-Type: application/json.",
            )
        return body

    async def read_json(self, max_depth: int) -> None:
        """For a body without rows, which FastAPI validates on the event loop."""
        self._limit = min(self._limit, _MOST_BYTES_WITHOUT_ROWS)
        body = await self.json_text()
        self._document = parse_json(body, max_depth) if body else None

    async def json(self) -> Any:
        return self._document

    async def _receive_whole(self) -> bytes:
        """`stream` without its two generators, which take a tenth of a small prediction."""
        self._require_room(int(self.header("content-length") or 0))
        chunks, received = [], 0
        while (message := await self.receive())["type"] == "http.request":
            chunks.append(message.get("body", b""))
            received += len(chunks[-1])
            self._require_room(received)
            if not message.get("more_body"):
                return b"".join(chunks)
        raise ClientDisconnect

    def _require_room(self, n_bytes: int) -> None:
        excess = n_bytes - self._limit
        if excess > 0 and not (is_multipart(self) and excess <= _MULTIPART_FRAMING_BYTES):
            raise body_too_large(self._limit, adjustable=self._limit != _MOST_BYTES_WITHOUT_ROWS)

    def _inflate(self, body: bytes, coding: str) -> bytes:
        if coding not in ("gzip", "deflate"):
            raise ProblemError(
                Code.UNSUPPORTED_FORMAT,
                f"The Content-Encoding {quoted(coding)} is not supported; use gzip or deflate.",
            )
        try:
            inflated = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, self._limit + 1)
        except zlib.error as error:
            raise ProblemError(
                ServiceCode.MALFORMED_REQUEST,
                f"The body is not valid {coding} data; send it again.",
            ) from error
        self._require_room(len(inflated))
        return inflated
