"""Predicting for a file, which is read by the version's schema."""

from service.prediction.batch import answer, batch_of_table
from service.prediction.cache import LoadedVersion, load_version
from service.prediction.replies import Rendered, render
from service.prediction.schemas import FileQuery
from service.settings import Settings
from service.storage.database import Database
from service.web.received import ReceivedFile
from svmd_core.readers.reading import read_file
from svmd_core.readers.source import Expected


def predict_file_uncached(
    database: Database,
    settings: Settings,
    received: ReceivedFile,
    query: FileQuery,
    version: int,
    as_csv: bool,
) -> Rendered:
    """For a reader process."""
    with database.read() as connection:
        loaded = load_version(connection, query.model, version)
    return predict_file(settings, loaded, received, query, as_csv)


def predict_file(
    settings: Settings,
    loaded: LoadedVersion,
    received: ReceivedFile,
    query: FileQuery,
    as_csv: bool,
) -> Rendered:
    schema = loaded.pipeline.schema
    expected = Expected(
        types={feature.name: feature.type for feature in schema.features},
        date_orders={feature.name: feature.date_order for feature in schema.features},
        other_names=schema.other_columns,
        predicting=True,
    )
    with received.path.open("rb") as file:
        parsed = read_file(file, query, settings, expected)
    batch = batch_of_table(parsed.table, schema, query.keep or None)
    result = answer(loaded, batch, query.outputs, query.threshold, settings)
    return render(result.model_copy(update={"warnings": parsed.warnings + result.warnings}), as_csv)
