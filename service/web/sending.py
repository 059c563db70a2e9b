"""Large replies, sent only as fast as their callers read, and counted in the budget meanwhile."""

import asyncio
import io
from collections.abc import AsyncIterator, Mapping
from typing import IO

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from service.web.in_flight import holding_of

PIECE_BYTES = 2**18
"""A connection buffers about this much of a reply."""


def paced(request: Request, response: Response, *, may_refuse: bool) -> Response:
    """`may_refuse` says that the call has changed nothing, so that a 429 tells the truth."""
    n_bytes = int(response.headers.get("content-length", 0))
    if n_bytes <= PIECE_BYTES:
        return response
    holding = holding_of(request)
    (holding.take if may_refuse else holding.take_anyway)(n_bytes)
    if not hasattr(response, "body"):
        return response
    streamed = StreamingResponse(_from_memory(response.body), response.status_code)
    streamed.raw_headers = response.raw_headers
    return streamed


def file_reply(file: IO[bytes], headers: Mapping[str, str]) -> Response:
    length = {"Content-Length": str(file.seek(0, io.SEEK_END))}
    file.seek(0)
    return StreamingResponse(_from_disk(file), headers={**headers, **length})


async def _from_memory(body: bytes | memoryview) -> AsyncIterator[bytes]:
    for start in range(0, len(body), PIECE_BYTES):
        yield bytes(body[start : start + PIECE_BYTES])
        # A quick reader never makes the connection wait, which would leave other calls no turn.
        await asyncio.sleep(0)


async def _from_disk(file: IO[bytes]) -> AsyncIterator[bytes]:
    while piece := await run_sync(file.read, PIECE_BYTES):
        yield piece
