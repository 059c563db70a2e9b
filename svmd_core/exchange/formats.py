"""Exporting in a format that the caller names, and importing whichever one a file is in."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeAlias

from svmd_core.containers import gunzipped, is_zip, read_zip
from svmd_core.errors import Code, ExportError, ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.exchange.exported import BINARY, ZIP, ExportedFile
from svmd_core.exchange.libsvm.bundle import pack_libsvm, read_libsvm_zip
from svmd_core.exchange.libsvm.from_libsvm import from_libsvm
from svmd_core.exchange.libsvm.model_file import read_model_file
from svmd_core.exchange.libsvm.original import read_original
from svmd_core.exchange.libsvm.range_file import read_range_file
from svmd_core.exchange.libsvm.to_libsvm import to_libsvm
from svmd_core.exchange.svmd_file import DESCRIPTION, UNSTORED, read_svmd_file, write_svmd_file
from svmd_core.limits import Limits
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.schemas import one_of
from svmd_core.versions.description import NewVersion, Version, VersionContent


def _export_svmd(stem: str, version: Version, stored: bytes, limits: Limits) -> ExportedFile:
    return ExportedFile(f"{stem}.svmd", ZIP, write_svmd_file(version, stored))


def _export_libsvm(
    stem: str, version: Version, stored: bytes, limits: Limits, *, as_zip: bool = False
) -> ExportedFile:
    export = to_libsvm(version, load_pipeline(stored), limits)
    return pack_libsvm(stem, export, write_svmd_file(version, stored), as_zip=as_zip)


def _export_onnx(stem: str, version: Version, stored: bytes, limits: Limits) -> ExportedFile:
    # Imported here, so that a server which exports nothing never loads onnx and protobuf.
    from svmd_core.exchange.onnx_file import write_onnx_file

    content = write_onnx_file(version, load_pipeline(stored), limits)
    return ExportedFile(f"{stem}.onnx", BINARY, content)


EXPORTERS: dict[str, Callable[[str, Version, bytes, Limits], ExportedFile]] = {
    "libsvm": _export_libsvm,
    "libsvm_zip": partial(_export_libsvm, as_zip=True),
    "onnx": _export_onnx,
    "svmd": _export_svmd,
}
ExportFormat: TypeAlias = Annotated[str, one_of(EXPORTERS)]

_OF_THE_EXPORTING_SERVER = ("job", "dataset", "warm_start", "updated_from")
_ONNX_START = re.compile(rb"\x08[\x01-\x7f][\x12\x3a]")
"""Protobuf's field `ir_version`, and then `producer_name` or `graph`."""


def export_model(version: Version, stored: bytes, format: str, limits: Limits) -> ExportedFile:
    """`stored` is the version's pipeline in its storage format."""
    try:
        return EXPORTERS[format](f"{version.model}-{version.version}", version, stored, limits)
    except ExportError as error:
        if version.training is None:
            error.detail = error.without_training
        raise


def import_model(file: bytes, range_file: bytes | None, limits: Limits) -> NewVersion:
    data = gunzipped(file, limits.max_body_bytes)
    if _ONNX_START.match(data):
        raise ProblemError(
            Code.UNSUPPORTED_FORMAT,
            "The file is an ONNX model, whose operators cannot be turned back into a version; "
            "import an export with format=svmd instead.",
        )
    if not is_zip(data):
        ranges = None if range_file is None else read_range_file(range_file)
        imported = from_libsvm(read_model_file(data, limits), ranges, None)
    elif range_file is not None:
        raise ProblemError(
            Code.INVALID_REQUEST,
            "An svmd or zip file carries its own scaling; send it without `range`.",
        )
    elif DESCRIPTION in (members := read_zip(data, limits.max_body_bytes)):
        version, pipeline = read_svmd_file(members, limits)
        is_converted = version.version == UNSTORED and version.imported_from == "sklearn"
        return _from_another_server(version, pipeline, "sklearn" if is_converted else "svmd")
    elif original := read_original(members, limits):
        return _from_another_server(*original, "libsvm")
    else:
        imported = read_libsvm_zip(members, limits)
    check_version(imported, limits)
    return imported


def _from_another_server(version: Version, pipeline: Pipeline, format: str) -> NewVersion:
    origin = dict.fromkeys(_OF_THE_EXPORTING_SERVER) | {"imported_from": format}
    return NewVersion(VersionContent.model_validate(dict(version)), pipeline).noting(**origin)
