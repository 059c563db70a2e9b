"""Files from a form. Unlike the API's, these forms carry text fields beside them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import FormData, UploadFile

from service.web.files import spooled
from service.web.received import ReceivedFile
from svmd_core.errors import Code, ProblemError


@asynccontextmanager
async def chosen_file(form: FormData, field: str) -> AsyncIterator[ReceivedFile | None]:
    """On disk until the block ends; None if the input was left blank."""
    file = form.get(field)
    if not isinstance(file, UploadFile) or not file.filename:
        yield None
        return
    async with spooled(file) as received:
        yield received


def required(file: ReceivedFile | None) -> ReceivedFile:
    if file is None:
        raise ProblemError(Code.INVALID_REQUEST, "No file was chosen; choose one.")
    return file
