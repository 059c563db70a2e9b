"""A CSV file as a download. It is written to disk first, to spare the API its memory."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import NamedTemporaryFile

from starlette.responses import Response

from service.web.sending import file_reply


async def written(name: str, write: Callable[[Path], Awaitable[object]]) -> Response:
    """`name` is made of a model's name, and so needs no escaping."""
    headers = {
        "Content-Type": "text/csv; charset=utf-8",
        "Content-Disposition": f'attachment; filename="{name}"',
        "Cache-Control": "no-store",
    }
    with NamedTemporaryFile(prefix="svmd-export-") as spool:
        await write(path := Path(spool.name))
        # The open file outlives its name, so nothing is left behind if the caller hangs up.
        return file_reply(path.open("rb"), headers)
