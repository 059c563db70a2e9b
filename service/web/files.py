"""Receiving a file: the body is streamed to disk, so that its size costs no memory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import IO

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from service.web.received import ReceivedFile
from service.web.requests import IN_MEMORY_BYTES, SPOOL_PREFIX, append, is_multipart
from svmd_core.errors import Code, ProblemError, listed


@asynccontextmanager
async def receive_file(request: Request) -> AsyncIterator[ReceivedFile]:
    """The multipart field `file`, or else the raw body. It is deleted when the block ends."""
    if not is_multipart(request):
        async with _new_spool() as spool:
            chunks, n_bytes = [], 0
            async for chunk in request.stream():
                chunks.append(chunk)
                if (n_bytes := n_bytes + len(chunk)) > IN_MEMORY_BYTES:
                    await run_in_threadpool(append, spool, chunks)
                    n_bytes = 0
            await run_in_threadpool(append, spool, chunks)
            yield ReceivedFile(Path(spool.name), None)
        return
    async with request.form() as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form.multi_items()) > 1:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"The form has the fields [{listed(list(form))}]; send just one file, in the "
                "field `file`, and put options in the query string.",
            )
        async with spooled(file) as received:
            yield received


@asynccontextmanager
async def spooled(file: UploadFile) -> AsyncIterator[ReceivedFile]:
    """A form's file under a path that other processes can open, until the block ends."""
    async with _new_spool() as spool:
        await run_in_threadpool(copyfileobj, file.file, spool)
        spool.flush()
        await file.close()
        yield ReceivedFile(Path(spool.name), file.filename)


@asynccontextmanager
async def _new_spool() -> AsyncIterator[IO[bytes]]:
    with NamedTemporaryFile(prefix=SPOOL_PREFIX) as spool:
        try:
            yield spool
        finally:  # Deleting a large file takes tens of milliseconds.
            await run_in_threadpool(spool.close)
