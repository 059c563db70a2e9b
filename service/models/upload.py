"""Receiving a model file and its range file, onto disk."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.requests import Request

from service.web.files import receive_file, spooled
from service.web.requests import is_multipart
from svmd_core.containers import is_gzip, is_zip
from svmd_core.errors import Code, ProblemError, listed


@dataclass(frozen=True)
class Upload:
    file: Path
    range: Path | None = None

    def most_bytes(self, limit: int) -> int:
        """How much there may be to read: a compressed file can unpack to the limit."""
        with self.file.open("rb") as file:
            start = file.read(2)
        if is_zip(start) or is_gzip(start):
            return limit
        return sum(path.stat().st_size for path in (self.file, self.range) if path)


@asynccontextmanager
async def receive_upload(request: Request) -> AsyncIterator[Upload]:
    """The multipart fields `file` and `range`, or else the raw body, until the block ends."""
    if not is_multipart(request):
        async with receive_file(request) as received:
            yield Upload(received.path)
        return
    async with request.form() as form, AsyncExitStack() as spools:
        parts = [(field, part) for field, part in form.multi_items() if not _blank(field, part)]
        files = {field: part for field, part in parts if isinstance(part, UploadFile)}
        if len(files) < len(parts) or not {"file"} <= files.keys() <= {"file", "range"}:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"The form has the fields [{listed([field for field, _ in parts])}]; send the "
                "model as a file in `file`, and its range file, if any, as a file in `range`.",
            )
        on_disk = {
            field: await spools.enter_async_context(spooled(files[field])) for field in files
        }
        yield Upload(**{field: received.path for field, received in on_disk.items()})


def _blank(field: str, part: UploadFile | str) -> bool:
    """A browser sends an empty part for a file input that was left blank."""
    return field == "range" and not (part if isinstance(part, str) else part.filename or part.size)
