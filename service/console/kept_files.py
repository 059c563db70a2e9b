"""Files that the console keeps for a day, since a browser cannot fill in a file input again.

They are in the database, because the next request may reach another process or machine.
"""

from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from service.storage.database import Database, insert_if_absent
from service.storage.removal import removing
from service.storage.tables import console_file_chunks as chunks
from service.storage.tables import console_files as files
from service.storage.tables import new_id, now
from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import Reply

LARGEST_UPLOAD_BYTES = 64 * 2**20
"""Keeping a larger one would slow every upload for the sake of the few that are read again."""

_LIFETIME = timedelta(days=1)
_CHUNK_BYTES = 4 * 2**20


class KeptFile(Reply):
    id: str
    name: str | None
    options: dict[str, str]
    """How it was read."""
    has_content: bool


def keep_file(
    database: Database,
    name: str | None,
    path: Path | None,
    *,
    dataset_id: str | None = None,
    options: dict[str, str] | None = None,
) -> KeptFile:
    """A dataset's file has the dataset's id, and is deleted with it."""
    id = dataset_id or new_id("file")
    kept = KeptFile(id=id, name=name, options=options or {}, has_content=path is not None)
    row = {"id": id, "dataset_id": dataset_id, "details": kept.model_dump(), "created_at": now()}
    with database.write() as connection:
        if insert_if_absent(connection, files, **row) and path is not None:
            with path.open("rb") as file:
                for position, data in enumerate(iter(lambda: file.read(_CHUNK_BYTES), b"")):
                    connection.execute(
                        chunks.insert(), {"file_id": id, "position": position, "data": data}
                    )
    return kept


def find_file(database: Database, id: str) -> KeptFile | None:
    with database.read() as connection:
        return _find(connection, id)


def copy_file(database: Database, id: str, path: Path) -> KeptFile:
    with database.read() as connection, path.open("wb") as file:
        if (kept := _find(connection, id)) is None or not kept.has_content:
            raise ProblemError(Code.INVALID_REQUEST, "The file is no longer kept; choose it again.")
        own = sa.select(chunks.c.data).filter_by(file_id=id)
        position = 0
        while data := connection.scalar(own.filter_by(position=position)):
            file.write(data)
            position += 1
    return kept


def remove_old_files(database: Database) -> None:
    is_old = files.c.created_at <= now() - _LIFETIME
    with database.read() as connection:
        old = connection.scalars(sa.select(files.c.id).where(is_old)).all()
    for id in old:
        with removing(database) as connection:
            connection.execute(files.delete().filter_by(id=id))


def _find(connection: sa.Connection, id: str) -> KeptFile | None:
    recent = sa.select(files.c.details).where(files.c.created_at > now() - _LIFETIME)
    # PostgreSQL cannot compare a text with NUL in it, and the id may come from a form.
    details = connection.scalar(recent.filter_by(id=id)) if id.isprintable() else None
    return None if details is None else KeptFile.model_validate(details)
