"""Our own format: a zip of a version's description and of its pipeline, as they are stored."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import orjson
from pydantic import ValidationError

from svmd_core.archive import Archive, require_readable
from svmd_core.containers import gunzipped, is_zip, read_zip, write_zip
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.exchange.consistency import check_version
from svmd_core.json_text import parse_json
from svmd_core.limits import Limits
from svmd_core.pipeline import storage_format
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.versions.description import NewVersion, Version

FORMAT = 1
DESCRIPTION = "svmd.json"
UNSTORED = 0
"""The number of a version that no server has held, since a client has only just converted it."""
_PIPELINE = "pipeline.npz"


def write_svmd_file(version: Version, pipeline: bytes) -> bytes:
    document = {"format": FORMAT, "version": version.model_dump(mode="json")}
    description = orjson.dumps(document, option=orjson.OPT_INDENT_2)
    return write_zip({DESCRIPTION: description, _PIPELINE: pipeline})


def open_svmd_file(data: bytes, limits: Limits) -> tuple[Version, Pipeline]:
    """For a caller that takes no other format."""
    data = gunzipped(data, limits.max_body_bytes)
    members = read_zip(data, limits.max_body_bytes) if is_zip(data) else {}
    if DESCRIPTION not in members:
        raise ProblemError(
            Code.UNSUPPORTED_FORMAT, "The file is not an svmd model; export one with format=svmd."
        )
    return read_svmd_file(members, limits)


def read_svmd_file(members: Mapping[str, bytes], limits: Limits) -> tuple[Version, Pipeline]:
    """The version as the exporting server described it, and its pipeline; both checked."""
    try:
        document = parse_json(members[DESCRIPTION], limits.max_json_depth)
    except ProblemError as error:
        raise _damaged(DESCRIPTION) from error
    require_readable("The file", _format_of(document, DESCRIPTION), FORMAT)
    pipeline = _read_pipeline(members.get(_PIPELINE, b""))
    if not isinstance(described := document.get("version"), dict):
        raise _damaged(DESCRIPTION)
    try:
        version = Version.model_validate(described)
    except ValidationError as error:
        field = error.errors()[0]["loc"][0]
        raise _damaged(f"{DESCRIPTION} at {quoted(field)}") from error
    check_version(NewVersion(version, pipeline), limits)
    return version, pipeline


def _read_pipeline(data: bytes) -> Pipeline:
    try:
        _require_uncompressed(data)
        archive = Archive.from_bytes(data)
        number = _format_of(archive.manifest, _PIPELINE)
        require_readable("The model in the file", number, storage_format.FORMAT)
        for array in archive.arrays.values():
            # An array of no bytes can claim any shape.
            if array.dtype.kind not in "biuf" or max(array.shape, default=0) > len(data):
                raise _damaged(_PIPELINE)
        return storage_format.load_pipeline(data)
    except ProblemError:
        raise
    except Exception as error:
        # The loader is written for what we stored, and may fail in any way on anything else.
        raise _damaged(_PIPELINE) from error


def _require_uncompressed(data: bytes) -> None:
    """NumPy unpacks with no limit, so the members must take no more room than the archive does."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    if not stored or sum(max(m.file_size, m.compress_size) for m in members) > len(data):
        raise _damaged(_PIPELINE)


def _format_of(document: Any, member: str) -> int:
    number = document.get("format") if isinstance(document, dict) else None
    if type(number) is not int or number < 1:
        raise _damaged(member)
    return number


def _damaged(place: str) -> ProblemError:
    return ProblemError(Code.INVALID_FILE, f"The svmd file is damaged in {place}; export it again.")
