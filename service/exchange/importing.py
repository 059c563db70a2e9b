"""From uploaded files to a stored version."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import sqlalchemy as sa
from pydantic import ConfigDict, TypeAdapter, ValidationError

from service.errors import ServiceCode
from service.exchange.exporting import FEATURES, LABELS, MODEL_SUFFIX, RANGE_SUFFIX
from service.exchange.from_libsvm import from_libsvm
from service.exchange.model_file import read_model_file
from service.exchange.range_file import read_range_file
from service.exchange.svmd_file import DESCRIPTION, read_svmd_file
from service.models.consistency import check_version
from service.models.pipeline import Pipeline
from service.models.schemas import Version, VersionContent
from service.models.storage_format import dump_pipeline
from service.models.store import add_version, get_version
from service.settings import Settings
from service.storage.database import Database
from service.storage.idempotency import IdempotencyKey, release_keys
from svmd_core.containers import gunzipped, is_zip, read_zip
from svmd_core.errors import Code, ProblemError, listed
from svmd_core.schemas import Label

_LABEL_NAMES = TypeAdapter(dict[str, Label], config=ConfigDict(strict=True, allow_inf_nan=False))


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
    content, pipeline = read_upload(file, range_file, settings)
    # Written anew, so that nothing is stored but what was checked.
    data = dump_pipeline(pipeline)
    with database.write() as connection:
        if key and (earlier := _made_earlier(connection, key, name)):
            return earlier
        version = add_version(connection, name, content, data)
        if not key or not key.claim(connection, f"{name}/{version.version}"):
            return version
        # On PostgreSQL, a call with the same key can finish in the meantime.
        connection.rollback()
    return import_version(database, settings, name, path, range_path, idempotency_key)


def read_upload(
    file: bytes, range_file: bytes | None, settings: Settings
) -> tuple[VersionContent, Pipeline]:
    data = gunzipped(file, settings.max_body_bytes)
    if not is_zip(data):
        ranges = None if range_file is None else read_range_file(range_file)
        content, pipeline = from_libsvm(read_model_file(data, settings), ranges, None)
    elif range_file is not None:
        raise ProblemError(
            Code.INVALID_REQUEST,
            "An svmd or zip file carries its own scaling; send it without `range`.",
        )
    elif DESCRIPTION in (members := read_zip(data, settings.max_body_bytes)):
        content, pipeline = read_svmd_file(members, settings)
    else:
        content, pipeline = _read_libsvm_zip(members, settings)
    check_version(content, pipeline, settings)
    return content, pipeline


def _read_libsvm_zip(
    members: Mapping[str, bytes], settings: Settings
) -> tuple[VersionContent, Pipeline]:
    models = [data for name, data in members.items() if name.endswith(MODEL_SUFFIX)]
    ranges = [data for name, data in members.items() if name.endswith(RANGE_SUFFIX)]
    others = [name for name in members if not name.endswith((MODEL_SUFFIX, RANGE_SUFFIX))]
    # A stray member may be a range file by another name, which must not be passed over.
    if len(models) != 1 or len(ranges) > 1 or not {LABELS, FEATURES}.issuperset(others):
        raise ProblemError(
            Code.INVALID_FILE,
            f"The zip file holds [{listed(list(members))}], so svmd did not export it; send the "
            "model file as `file` and its range file as `range`.",
        )
    try:
        names = _LABEL_NAMES.validate_json(members[LABELS]) if LABELS in members else None
    except ValidationError as error:
        raise ProblemError(
            Code.INVALID_FILE, f"{LABELS} is not a JSON object from labels to names; correct it."
        ) from error
    scaling = read_range_file(ranges[0]) if ranges else None
    return from_libsvm(read_model_file(models[0], settings), scaling, names)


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
