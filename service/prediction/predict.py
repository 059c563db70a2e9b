"""From a prediction request to its reply."""

from dataclasses import dataclass

from service.datasets.store import read_table
from service.errors import Code, ServiceError
from service.prediction.rows import Record, as_records, kept_cells, read_rows, unknown_kept
from service.prediction.schemas import Prediction, PredictRequest
from service.preprocessing.inputs import Inputs, InputSchema
from service.web.resources import Resources


@dataclass(frozen=True)
class _Batch:
    inputs: Inputs
    kept: list[Record] | None
    next_offset: int | None = None


def predict(resources: Resources, request: PredictRequest) -> Prediction:
    loaded = resources.cache.get(request.model, request.version)
    pipeline = loaded.pipeline
    read = _from_rows if request.dataset is None else _from_dataset
    batch = read(resources, request, pipeline.schema)
    pipeline.require_room(batch.inputs.matrix.shape[0], resources.settings.max_dense_cells)
    decision = pipeline.decision(batch.inputs.matrix)
    target, outputs = pipeline.target, request.outputs
    # Not validated again: that would cost as much as predicting does.
    return Prediction.model_construct(
        model=loaded.model,
        version=loaded.version,
        predictions=pipeline.labels(pipeline.predict(decision, request.threshold)),
        classes=list(target.classes) if target.task == "classification" else None,
        decision=decision.tolist() if "decision" in outputs else None,
        probability=pipeline.probability(decision).tolist() if "probability" in outputs else None,
        kept=batch.kept,
        next_offset=batch.next_offset,
        warnings=batch.inputs.warnings,
    )


def _from_rows(resources: Resources, request: PredictRequest, schema: InputSchema) -> _Batch:
    rows = request.rows or []
    _check_row_limit(len(rows), resources, "split them over several calls")
    kept = None
    if request.keep is not None:
        kept = kept_cells(as_records(schema, rows, request.columns), request.keep)
    return _Batch(read_rows(schema, rows, request.columns, request.keep or ()), kept)


def _from_dataset(resources: Resources, request: PredictRequest, schema: InputSchema) -> _Batch:
    assert request.dataset is not None
    whole = read_table(resources.database, request.dataset)
    start = min(request.offset, whole.n_rows)
    stop = min(start + (request.limit or whole.n_rows), whole.n_rows)
    _check_row_limit(stop - start, resources, "page through them with `offset` and `limit`")
    table = whole.slice(start, stop)
    kept = None
    if request.keep is not None:
        found = {name: table.find(name) for name in request.keep}
        if absent := [name for name, column in found.items() if column is None]:
            raise unknown_kept(absent)
        cells = {name: column.cells() for name, column in found.items() if column is not None}
        kept = [{name: cells[name][row] for name in cells} for row in range(table.n_rows)]
    inputs = schema.read(table, request.keep or ())
    return _Batch(inputs, kept, stop if stop < whole.n_rows else None)


def _check_row_limit(n_rows: int, resources: Resources, remedy: str) -> None:
    limit = resources.settings.max_predict_rows
    if n_rows > limit:
        raise ServiceError(
            Code.LIMIT_EXCEEDED, f"The call has {n_rows} rows and the limit is {limit}; {remedy}."
        )
