"""A form that is sent twice, as by a double click, acts once.

Each form carries a random token. With all that the form holds, that makes an idempotency key.
"""

import hashlib
from collections.abc import Mapping

import orjson
import sqlalchemy as sa

from service.storage.tables import idempotency_keys
from service.web.received import ReceivedFile


def form_key(fields: Mapping[str, str], *files: ReceivedFile | None) -> str | None:
    if "once" not in fields:
        return None
    digest = hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS))
    for received in filter(None, files):
        with received.path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return f"console-{digest.hexdigest()}"


def made_by(connection: sa.Connection, key: str | None) -> str | None:
    """The id of what the form made when it was first sent."""
    made: str | None = connection.scalar(
        sa.select(idempotency_keys.c.resource_id).filter_by(key=key)
    )
    return made
