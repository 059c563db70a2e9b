"""Deleting for good: the bytes leave the database's files, and their room goes back to the disk.

A deletion is one small transaction, which lists what it unlinks in `removals`. The rest is done
in short steps that any process can take up, so it fits on a full disk and holds up no writer.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from service.storage.database import Database, DatabaseUnavailableError, insert_if_absent
from service.storage.sqlite_file import STEP_BYTES, SqliteFile
from service.storage.tables import blob_chunks, metadata, removals

_SECONDS_IN_REQUEST = 2.0
_SECONDS_IN_BACKGROUND = 30.0
_IDS_AT_ONCE = 1000
_CHUNKS_AT_ONCE = 256


def discard(connection: sa.Connection, blob_or_job_id: str) -> None:
    insert_if_absent(connection, removals, id=blob_or_job_id)


@contextmanager
def removing(database: Database) -> Iterator[sa.Connection]:
    """`database.write` for a deletion, or for what must come before one. It works on a full disk.

    The caller waits a moment for the bytes to go, and `reclaim` sees to any that are left.
    """
    try:
        with database.write() as connection, _making_room(database, connection):
            yield connection
    finally:
        with suppress(DatabaseUnavailableError):
            if database.is_sqlite:
                _reclaim_sqlite(database, _SECONDS_IN_REQUEST)
            else:
                _take(_deleting_chunks(database, _pending(database)), _SECONDS_IN_REQUEST)


def reclaim(database: Database) -> None:
    """Finish earlier deletions. Call it every few seconds."""
    if database.is_sqlite:
        _reclaim_sqlite(database, _SECONDS_IN_BACKGROUND)
    elif (ids := _pending(database)) and _take(
        _deleting_chunks(database, ids), _SECONDS_IN_BACKGROUND
    ):
        with database.outside_transaction() as connection:
            names = map(connection.dialect.identifier_preparer.quote, metadata.tables)
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {', '.join(names)}")
        _forget(database, ids)


@contextmanager
def _making_room(database: Database, connection: sa.Connection) -> Iterator[None]:
    if not (database.is_sqlite and (file := SqliteFile(connection)).is_short_of_room):
        yield
        return
    file.release_reserve()
    # Zeroing the pages that this frees would send them all through the log. Shrinking drops them.
    connection.exec_driver_sql("PRAGMA secure_delete = FAST")
    try:
        yield
    finally:
        connection.exec_driver_sql("PRAGMA secure_delete = ON")


def _reclaim_sqlite(database: Database, seconds: float) -> None:
    ids = _pending(database)
    with database.read() as connection:
        file = SqliteFile(connection)
        has_room_to_give, has_reserve = file.has_room_to_give, file.has_reserve
    if (ids or has_room_to_give) and _take(_emptying_file(database, ids), seconds):
        _forget(database, ids)
    if not has_reserve:
        # Under the write lock, so that it never takes the room that a deletion is using.
        with database.write() as connection:
            if connection.execute(removals.select().limit(1)).first() is None:
                SqliteFile(connection).fill_reserve()


def _take(steps: Iterator[bool], seconds: float) -> bool:
    """Whether all the steps were taken in time. A step that gives False cannot be taken now."""
    began_at = time.monotonic()
    deadline = began_at + seconds
    for is_taken in steps:
        if not is_taken or time.monotonic() > deadline:
            return False
        # SQLite's writers poll for the lock, so they need it free for much of the time.
        time.sleep(min(time.monotonic() - began_at, 0.2))
        began_at = time.monotonic()
    return True


def _emptying_file(database: Database, ids: Sequence[str]) -> Iterator[bool]:
    yield _empty_log(database)
    for _ in _deleting_chunks(database, ids):
        yield _empty_log(database)
    while True:
        with database.write() as connection:
            if not SqliteFile(connection).shrink():
                return
        yield _empty_log(database)


def _empty_log(database: Database) -> bool:
    with database.outside_transaction() as connection:
        return SqliteFile(connection).empty_log()


def _deleting_chunks(database: Database, ids: Sequence[str]) -> Iterator[bool]:
    key = blob_chunks.c.blob_id, blob_chunks.c.position
    sizes = sa.select(*key, sa.func.length(blob_chunks.c.data)).where(key[0].in_(ids))
    while ids:
        with database.write() as connection:
            n_bytes = 0
            chunks = connection.execute(sizes.order_by(*key).limit(_CHUNKS_AT_ONCE)).all()
            if not chunks:
                return
            last_of: dict[str, int] = {}
            for blob_id, position, size in chunks:
                last_of[blob_id] = position
                if (n_bytes := n_bytes + size) >= STEP_BYTES:
                    break
            for blob_id, last in last_of.items():
                connection.execute(blob_chunks.delete().where(key[0] == blob_id, key[1] <= last))
        yield True


def _pending(database: Database) -> Sequence[str]:
    with database.read() as connection:
        return connection.scalars(removals.select().limit(_IDS_AT_ONCE)).all()


def _forget(database: Database, ids: Sequence[str]) -> None:
    with database.write() as connection:
        connection.execute(removals.delete().where(removals.c.id.in_(ids)))
