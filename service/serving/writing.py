"""Writing out a whole version, in the API process or in a reader process."""

from service.models.store import read_version
from service.settings import Settings
from service.storage.database import Database
from svmd_core.exchange.exported import ExportedFile
from svmd_core.exchange.formats import export_model
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.pipeline.storage_format import load_pipeline


def write_parameters(database: Database, settings: Settings, name: str, number: int) -> bytes:
    version, stored = read_version(database, name, number)
    return describe_parameters(version, load_pipeline(stored)).model_dump_json().encode()


def write_export(
    database: Database, settings: Settings, name: str, number: int, format: str
) -> ExportedFile:
    return export_model(*read_version(database, name, number), format, settings)
