"""A stored dataset as a download. It is written to disk first, to spare the API its memory."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from anyio.to_thread import run_sync
from starlette.responses import StreamingResponse

from service.datasets.contents import open_table, whole_bytes
from service.errors import ServiceCode
from service.settings import Settings
from service.storage.database import Database
from service.web.offloading import Offloader
from svmd_core.tables.export import TABLE_FORMATS

_CHUNK_BYTES = 2**20


async def download(offloader: Offloader, id: str, format: str) -> StreamingResponse:
    n_bytes = await run_sync(whole_bytes, offloader.database, id, ServiceCode.DATASET_NOT_FOUND)
    with NamedTemporaryFile(prefix="svmd-export-") as spool:
        path = Path(spool.name)
        await offloader.run(n_bytes, _write, id, format, path)
        headers = {
            "Content-Disposition": f'attachment; filename="{id}.{format}"',
            "Content-Length": str(path.stat().st_size),
        }
        # The open file outlives its name, so nothing is left behind if the caller hangs up.
        chunks = _chunks(path.open("rb"))
    return StreamingResponse(chunks, media_type=TABLE_FORMATS[format].media_type, headers=headers)


def _write(database: Database, settings: Settings, id: str, format: str, path: Path) -> None:
    table = open_table(database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    with path.open("r+b") as file:
        TABLE_FORMATS[format].write(table, file, settings)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
