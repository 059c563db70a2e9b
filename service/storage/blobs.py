"""Byte strings of any size. They are stored in chunks, as both databases cap a single value."""

import sqlalchemy as sa

from service.storage.tables import blob_chunks, new_id

_CHUNK_BYTES = 4 * 2**20


def write_blob(connection: sa.Connection, data: bytes) -> str:
    blob_id = new_id("blob")
    for position, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
        chunk = memoryview(data)[start : start + _CHUNK_BYTES]
        connection.execute(
            blob_chunks.insert(), {"blob_id": blob_id, "position": position, "data": chunk}
        )
    return blob_id


def read_blob(connection: sa.Connection, blob_id: str) -> bytes:
    chunks = sa.select(blob_chunks.c.data).where(blob_chunks.c.blob_id == blob_id)
    return b"".join(connection.scalars(chunks.order_by(blob_chunks.c.position)))


def delete_blob(connection: sa.Connection, blob_id: str) -> None:
    connection.execute(blob_chunks.delete().where(blob_chunks.c.blob_id == blob_id))
