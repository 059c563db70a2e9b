"""Receiving a file: the body is streamed to disk, so that its size costs no memory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from service.errors import Code, ServiceError, listed
from service.received import ReceivedFile
from service.web.requests import is_multipart


@asynccontextmanager
async def receive_file(request: Request) -> AsyncIterator[ReceivedFile]:
    """The multipart field `file`, or else the raw body. It is deleted when the block ends."""
    with NamedTemporaryFile(prefix="svmd-upload-") as spool:
        name = None
        if is_multipart(request):
            async with request.form() as form:
                file = form.get("file")
                if not isinstance(file, UploadFile) or len(form.multi_items()) > 1:
                    raise ServiceError(
                        Code.INVALID_REQUEST,
                        f"The form has the fields [{listed(list(form))}]; send just one file, in "
                        "the field `file`, and put options in the query string.",
                    )
                name = file.filename
                await run_in_threadpool(copyfileobj, file.file, spool)
        else:
            async for chunk in request.stream():
                spool.write(chunk)
        spool.flush()
        yield ReceivedFile(Path(spool.name), name)
