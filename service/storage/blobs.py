"""Byte strings of any size. They are stored in chunks, as both databases cap a single value."""

from collections.abc import Iterator, Mapping, Sequence

import sqlalchemy as sa

from service.storage.tables import blob_chunks, new_id

_CHUNK_BYTES = 4 * 2**20
_CHUNKS = sa.select(blob_chunks.c.data, blob_chunks.c.position).execution_options(
    binary_results=True
)
_SOME_CHUNKS = _CHUNKS.where(
    blob_chunks.c.blob_id == sa.bindparam("blob_id"),
    blob_chunks.c.position.in_(sa.bindparam("positions", expanding=True)),
)

_PREFER_LZ4 = sa.text(
    "SELECT set_config(name, 'lz4', true) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
"""PostgreSQL's default compression is several times slower. Not every server has this one."""


def write_blob(connection: sa.Connection, data: bytes) -> str:
    starts, view = range(0, len(data), _CHUNK_BYTES), memoryview(data)
    return write_chunks(connection, [view[start : start + _CHUNK_BYTES] for start in starts])


def write_chunks(connection: sa.Connection, chunks: Sequence[bytes | memoryview]) -> str:
    """A blob whose chunks have a meaning of their own, so that `read_chunks` can pick some."""
    blob_id = new_id("blob")
    _insert(connection, blob_id, range(len(chunks)), chunks)
    return blob_id


def put_chunks(connection: sa.Connection, blob_id: str, chunks: Mapping[int, bytes]) -> None:
    """Add or replace some chunks of a blob that is written in several transactions."""
    replaced = blob_chunks.c.position.in_(list(chunks))
    connection.execute(blob_chunks.delete().filter_by(blob_id=blob_id).where(replaced))
    _insert(connection, blob_id, list(chunks), list(chunks.values()))


def read_blob(connection: sa.Connection, blob_id: str) -> bytes:
    chunks = _CHUNKS.where(blob_chunks.c.blob_id == blob_id)
    return b"".join(connection.scalars(chunks.order_by(blob_chunks.c.position)))


def read_chunks(connection: sa.Connection, blob_id: str, positions: Sequence[int]) -> list[bytes]:
    """In the order of their positions. A deleted blob has none."""
    found = connection.execute(_SOME_CHUNKS, {"blob_id": blob_id, "positions": list(positions)})
    return [row.data for row in sorted(found, key=lambda row: row.position)]


def blob_bytes(connection: sa.Connection, blob_id: str) -> int:
    """Both databases know a value's length without reading it."""
    total = sa.select(sa.func.sum(sa.func.length(blob_chunks.c.data)))
    return connection.scalar(total.where(blob_chunks.c.blob_id == blob_id)) or 0


def delete_blob(connection: sa.Connection, blob_id: str) -> None:
    connection.execute(blob_chunks.delete().where(blob_chunks.c.blob_id == blob_id))


def _insert(
    connection: sa.Connection,
    blob_id: str,
    positions: Sequence[int],
    chunks: Sequence[bytes | memoryview],
) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(_PREFER_LZ4)
    for batch in _batches(chunks):
        rows = [{"blob_id": blob_id, "position": positions[at], "data": chunks[at]} for at in batch]
        connection.execute(blob_chunks.insert(), rows)


def _batches(chunks: Sequence[bytes | memoryview]) -> Iterator[range]:
    """The driver copies all that one statement sends."""
    start = n_bytes = 0
    for stop, chunk in enumerate(chunks, 1):
        n_bytes += len(chunk)
        if n_bytes >= _CHUNK_BYTES or stop == len(chunks):
            yield range(start, stop)
            start, n_bytes = stop, 0
