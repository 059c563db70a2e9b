"""Files from a form. Unlike the API's, these forms carry text fields beside them."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from anyio.to_thread import run_sync
from starlette.datastructures import FormData, UploadFile

from service.console.kept_files import LARGEST_UPLOAD_BYTES, KeptFile, copy_file, keep_file
from service.storage.database import Database
from service.web.files import spooled
from service.web.received import ReceivedFile
from svmd_core.errors import Code, ProblemError
from svmd_core.readers.options import FileOptions


@asynccontextmanager
async def chosen_file(
    database: Database, form: FormData, field: str
) -> AsyncIterator[ReceivedFile | None]:
    """On disk until the block ends. If the input was left blank, the file that the form kept."""
    if file := new_file(form, field):
        async with spooled(file) as received:
            yield received
    elif isinstance(kept_id := form.get(f"kept_{field}"), str) and kept_id:
        with NamedTemporaryFile(prefix="svmd-upload-") as spool:
            kept = await run_sync(copy_file, database, kept_id, Path(spool.name))
            yield ReceivedFile(Path(spool.name), kept.name)
    else:
        yield None


def new_file(form: FormData, field: str) -> UploadFile | None:
    """A browser sends a part without a name for an input that was left blank."""
    file = form.get(field)
    return file if isinstance(file, UploadFile) and file.filename else None


def read_options(fields: Mapping[str, str]) -> dict[str, str]:
    return {name: fields[name] for name in fields.keys() & FileOptions.model_fields}


def required(file: ReceivedFile | None) -> ReceivedFile:
    if file is None:
        raise ProblemError(Code.INVALID_REQUEST, "No file was chosen; choose one.")
    return file


async def keep_upload(
    database: Database,
    file: ReceivedFile | None,
    dataset_id: str | None = None,
    options: dict[str, str] | None = None,
) -> KeptFile | None:
    if file is None:
        return None
    path = file.path if file.path.stat().st_size <= LARGEST_UPLOAD_BYTES else None
    return await run_sync(
        lambda: keep_file(database, file.name, path, dataset_id=dataset_id, options=options)
    )
