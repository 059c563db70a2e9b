"""From a stored version to a file."""

from dataclasses import dataclass

import orjson

from service.exchange.model_file import write_model_file
from service.exchange.range_file import write_range_file
from service.exchange.svmd_file import write_svmd_file
from service.exchange.to_libsvm import LibsvmExport, to_libsvm
from service.models.schemas import FileFormat
from service.models.storage_format import load_pipeline
from service.models.store import get_version, read_pipeline_bytes
from service.settings import Settings
from service.storage.database import Database
from svmd_core.containers import write_zip

TEXT, ZIP = "text/plain", "application/zip"
MODEL_SUFFIX, RANGE_SUFFIX = ".model", ".range"
LABELS, FEATURES = "labels.json", "features.json"


@dataclass(frozen=True)
class ExportedFile:
    name: str
    """Made of a model's name, which needs no quoting in a header or a path."""
    media_type: str
    content: bytes


def export_version(
    database: Database, settings: Settings, name: str, number: int, format: FileFormat
) -> ExportedFile:
    with database.read() as connection:
        version = get_version(connection, name, number)
        pipeline = read_pipeline_bytes(connection, name, number)
    stem = f"{name}-{number}"
    if format == "svmd":
        return ExportedFile(f"{stem}.svmd", ZIP, write_svmd_file(version, pipeline))
    return pack_libsvm(stem, to_libsvm(version, load_pipeline(pipeline), settings))


def pack_libsvm(stem: str, export: LibsvmExport) -> ExportedFile:
    model = write_model_file(export.model)
    if export.scalings is None and export.label_names is None:
        return ExportedFile(stem + MODEL_SUFFIX, TEXT, model)
    members = {stem + MODEL_SUFFIX: model}
    if export.scalings is not None:
        members[stem + RANGE_SUFFIX] = write_range_file(export.scalings)
    for member, names in ((LABELS, export.label_names), (FEATURES, export.feature_names)):
        if names is not None:
            members[member] = orjson.dumps(names, option=orjson.OPT_INDENT_2)
    return ExportedFile(f"{stem}.zip", ZIP, write_zip(members))
