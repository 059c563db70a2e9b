"""A dataset's rows, which are read from the database only as they are used."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import TypeAlias

import sqlalchemy as sa

from service.datasets.store import absent, get_dataset, table_bytes
from service.errors import ServiceCode
from service.storage.blobs import blob_bytes, delete_blob, read_blob, read_chunks, write_chunks
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.tables import datasets
from svmd_core.archive import require_readable
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.older_formats import load_older_table
from svmd_core.tables.storage_format import FORMAT, dump_table
from svmd_core.tables.stored_table import StoredTable

Reader: TypeAlias = Callable[[Callable[[], list[bytes]]], list[bytes]]
"""Carries out each read of a few chunks. It may count them, or try again."""

_CHUNKS_PER_QUERY = 32
_REWRITING = Lock()


def open_table(
    database: Database,
    dataset_id: str,
    if_absent: ServiceCode = ServiceCode.UNKNOWN_DATASET,
    reader: Reader = lambda read: read(),
) -> StoredTable:
    """No connection is held between reads. A dataset never changes, but it may be deleted."""
    with database.read() as connection:
        format, blob_id = _stored_as(connection, dataset_id, if_absent)
    require_readable(f"Dataset {dataset_id}", format, FORMAT)
    if format < FORMAT:
        chunks = _rewrite(database, dataset_id, if_absent)
        if chunks is not None:
            return StoredTable.of_chunks(chunks)
        return open_table(database, dataset_id, if_absent, reader)

    def read(numbers: Sequence[int]) -> list[bytes]:
        with database.read() as connection:
            chunks = read_chunks(connection, blob_id, numbers)
        if len(chunks) < len(numbers):
            raise absent(dataset_id, if_absent)
        return chunks

    def fetch(numbers: Sequence[int]) -> Iterator[bytes]:
        for start in range(0, len(numbers), _CHUNKS_PER_QUERY):
            yield from reader(partial(read, numbers[start : start + _CHUNKS_PER_QUERY]))

    return StoredTable.open(fetch)


def sha256_of(database: Database, dataset_id: str) -> str:
    """A dataset that was stored without its digest gets it when it is rewritten."""
    with database.read() as connection:
        digest = get_dataset(connection, dataset_id, ServiceCode.UNKNOWN_DATASET).sha256
    return digest or table_sha256(open_table(database, dataset_id))


def whole_bytes(
    database: Database, dataset_id: str, if_absent: ServiceCode = ServiceCode.UNKNOWN_DATASET
) -> int:
    """About the most that all its values take in memory."""
    with database.read() as connection:
        _, blob_id = _stored_as(connection, dataset_id, if_absent)
        return table_bytes(get_dataset(connection, dataset_id)) + blob_bytes(connection, blob_id)


def _stored_as(
    connection: sa.Connection, dataset_id: str, if_absent: ServiceCode
) -> tuple[int, str]:
    query = sa.select(datasets.c.format, datasets.c.blob_id).filter_by(id=dataset_id)
    if (row := connection.execute(query).first()) is None:
        raise absent(dataset_id, if_absent)
    return row.format, row.blob_id


def _rewrite(database: Database, dataset_id: str, if_absent: ServiceCode) -> list[bytes] | None:
    """Read a dataset of an earlier format whole, for the last time, and give its new chunks.

    None if another request has done so meanwhile. A database that takes no writes keeps the old.
    """
    with _REWRITING:
        with database.read() as connection:
            format, old = _stored_as(connection, dataset_id, if_absent)
            if format >= FORMAT:
                return None
            query = sa.select(datasets.c.description).filter_by(id=dataset_id)
            description, data = connection.scalars(query).one(), read_blob(connection, old)
        table = load_older_table(data)
        del data
        chunks, description = dump_table(table), description | {"sha256": table_sha256(table)}
        with suppress(DatabaseUnavailableError), database.write() as connection:
            unchanged = datasets.update().filter_by(id=dataset_id, blob_id=old)
            if connection.execute(
                unchanged.values(format=FORMAT, description=description)
            ).rowcount:
                connection.execute(unchanged.values(blob_id=write_chunks(connection, chunks)))
                delete_blob(connection, old)
        return chunks
