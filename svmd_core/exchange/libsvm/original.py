"""The svmd file that travels in the zip of a LIBSVM export, so that an import loses nothing.

LIBSVM's files have no room for what fills a gap, the target's name and scaling, a threshold, or
svmd's own rules for ties and probabilities.
"""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace

import orjson
from pydantic import BaseModel, ValidationError

from svmd_core.archive import require_readable
from svmd_core.errors import Code, ProblemError
from svmd_core.exchange.svmd_file import open_svmd_file
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.tables.table import LIBSVM_LABEL
from svmd_core.versions.description import Version

FORMAT = 1
ORIGINAL = "original.json"


class _Original(BaseModel):
    format: int
    sha256: list[str] = []
    """Of the other members, sorted. Their names do not count, since users rename files."""
    svmd: str = ""
    """In base64."""


def write_original(others: Mapping[str, bytes], svmd_file: bytes) -> bytes:
    original = _Original(format=FORMAT, sha256=_digests(others), svmd=b64encode(svmd_file).decode())
    return orjson.dumps(original.model_dump())


def read_original(members: Mapping[str, bytes], limits: Limits) -> tuple[Version, Pipeline] | None:
    """None if there is none, or if the other members have been edited and so must be obeyed."""
    if ORIGINAL not in members:
        return None
    try:
        original = _Original.model_validate_json(members[ORIGINAL])
        require_readable(ORIGINAL, original.format, FORMAT)
        file = b64decode(original.svmd, validate=True)
    except (ValidationError, ValueError) as error:
        raise ProblemError(
            Code.INVALID_FILE, f"{ORIGINAL} is damaged; export the model again."
        ) from error
    if original.sha256 != _digests({k: v for k, v in members.items() if k != ORIGINAL}):
        return None
    version, pipeline = open_svmd_file(file, limits)
    return version, _taking_indices(pipeline)


def _taking_indices(pipeline: Pipeline) -> Pipeline:
    """Whoever has a LIBSVM export may also have rows in LIBSVM's form."""
    if pipeline.schema.sparse or pipeline.model.takes_kernel_values:
        return pipeline
    schema = replace(pipeline.schema, libsvm_label=pipeline.target.name or LIBSVM_LABEL)
    return replace(pipeline, encoder=replace(pipeline.encoder, schema=schema))


def _digests(members: Mapping[str, bytes]) -> list[str]:
    return sorted(hashlib.sha256(content).hexdigest() for content in members.values())
