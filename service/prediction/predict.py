"""From a prediction request to its reply."""

from dataclasses import replace

from service.datasets.readers.source import check_prediction_size
from service.datasets.store import read_table
from service.prediction.batch import Batch, answer, batch_of_table
from service.prediction.rows import as_records, kept_cells, read_rows
from service.prediction.schemas import Prediction, PredictRequest
from service.preprocessing.inputs import InputSchema
from service.web.resources import Resources


def predict(resources: Resources, request: PredictRequest) -> Prediction:
    loaded = resources.cache.get(request.model, request.version)
    read = _from_rows if request.dataset is None else _from_dataset
    batch = read(resources, request, loaded.pipeline.schema)
    return answer(loaded, batch, request.outputs, request.threshold, resources.settings)


def _from_rows(resources: Resources, request: PredictRequest, schema: InputSchema) -> Batch:
    rows = request.rows or []
    check_prediction_size(len(rows), resources.settings, "split them over several calls")
    kept = None
    if request.keep is not None:
        kept = kept_cells(as_records(schema, rows, request.columns), request.keep)
    return Batch(read_rows(schema, rows, request.columns, request.keep or ()), kept)


def _from_dataset(resources: Resources, request: PredictRequest, schema: InputSchema) -> Batch:
    assert request.dataset is not None
    whole = read_table(resources.database, request.dataset)
    start = min(request.offset, whole.n_rows)
    stop = min(start + (request.limit or whole.n_rows), whole.n_rows)
    check_prediction_size(
        stop - start, resources.settings, "page through them with `offset` and `limit`"
    )
    batch = batch_of_table(whole.slice(start, stop), schema, request.keep)
    return replace(batch, next_offset=stop if stop < whole.n_rows else None)
