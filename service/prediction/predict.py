"""From a JSON prediction request to its reply."""

from dataclasses import replace

from service.access.scopes import Scope, require
from service.datasets.store import read_table
from service.models.store import resolve
from service.prediction.batch import Batch, answer, batch_of_table
from service.prediction.cache import LoadedVersion, load_version
from service.prediction.replies import Rendered, render
from service.prediction.rows import as_records, kept_cells, read_rows
from service.prediction.schemas import Prediction, PredictRequest
from service.preprocessing.inputs import InputSchema
from service.settings import Settings
from service.storage.database import Database
from svmd_core.json_text import parse_json
from svmd_core.limits import check_prediction_size
from svmd_core.validation import validated


def read_request(body: bytes, settings: Settings, scope: Scope) -> PredictRequest:
    document = parse_json(body, settings.max_json_depth) if body else None
    request = validated(PredictRequest, document)
    if request.dataset is not None:
        require(scope, "train", "Predicting on a stored dataset")
    return request


def predict(
    database: Database, settings: Settings, loaded: LoadedVersion, request: PredictRequest
) -> Prediction:
    """The database is read only for a request that names a dataset."""
    schema = loaded.pipeline.schema
    if request.dataset is None:
        batch = _from_rows(settings, request, schema)
    else:
        batch = _from_dataset(database, settings, request, schema)
    return answer(loaded, batch, request.outputs, request.threshold, settings)


def predict_uncached(
    database: Database, settings: Settings, body: bytes, scope: Scope, as_csv: bool
) -> Rendered:
    """All the steps in one, for a reader process."""
    request = read_request(body, settings, scope)
    with database.read() as connection:
        loaded = load_version(
            connection, request.model, resolve(connection, request.model, request.version)
        )
    return render(predict(database, settings, loaded, request), as_csv)


def _from_rows(settings: Settings, request: PredictRequest, schema: InputSchema) -> Batch:
    rows = request.rows or []
    check_prediction_size(len(rows), settings, "split them over several calls")
    kept = None
    if request.keep is not None:
        kept = kept_cells(as_records(schema, rows, request.columns), request.keep)
    return Batch(read_rows(schema, rows, request.columns, request.keep or ()), kept)


def _from_dataset(
    database: Database, settings: Settings, request: PredictRequest, schema: InputSchema
) -> Batch:
    assert request.dataset is not None
    whole = read_table(database, request.dataset)
    start = min(request.offset, whole.n_rows)
    stop = min(start + (request.limit or whole.n_rows), whole.n_rows)
    check_prediction_size(stop - start, settings, "page through them with `offset` and `limit`")
    batch = batch_of_table(whole.slice(start, stop), schema, request.keep)
    return replace(batch, next_offset=stop if stop < whole.n_rows else None)
