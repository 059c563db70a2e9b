"""From uploaded files to a stored version."""

import hashlib
from pathlib import Path

import sqlalchemy as sa

from service.errors import ServiceCode
from service.models.promotion import serving_warnings
from service.models.store import add_version, get_version
from service.settings import Settings
from service.storage.database import Database
from service.storage.idempotency import IdempotencyKey, release_keys
from svmd_core.errors import ProblemError
from svmd_core.exchange.formats import import_model
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.versions.description import Version


def import_version(
    database: Database,
    settings: Settings,
    name: str,
    path: Path,
    range_path: Path | None,
    idempotency_key: str | None,
) -> Version:
    file, range_file = path.read_bytes(), range_path.read_bytes() if range_path else None
    key = None if idempotency_key is None else _key(idempotency_key, name, file, range_file)
    imported = import_model(file, range_file, settings)
    # Written anew, so that nothing is stored but what was checked.
    data = dump_pipeline(imported.pipeline)
    with database.write() as connection:
        if key and (earlier := _made_earlier(connection, key, name)):
            return earlier
        version = add_version(connection, name, imported.content, data)
        if not key or not key.claim(connection, f"{name}/{version.version}"):
            warnings = version.warnings + serving_warnings(connection, version, settings)
            return version.model_copy(update={"warnings": warnings})
        # On PostgreSQL, a call with the same key can finish in the meantime.
        connection.rollback()
    return import_version(database, settings, name, path, range_path, idempotency_key)


def _key(key: str, name: str, file: bytes, range_file: bytes | None) -> IdempotencyKey:
    digest = hashlib.sha256()
    for part in (name.encode(), file, range_file or b""):
        digest.update(hashlib.sha256(part).digest())
    return IdempotencyKey("/models/{name}/import", key, digest.hexdigest())


def _made_earlier(connection: sa.Connection, key: IdempotencyKey, name: str) -> Version | None:
    """The version that the key made. If that has been deleted, the key is free again."""
    if (made := key.find(connection)) is None:
        return None
    try:
        return get_version(connection, name, int(made.rpartition("/")[2]))
    except ProblemError as error:
        if error.code != ServiceCode.VERSION_NOT_FOUND:
            raise
    release_keys(connection, made)
    return None
