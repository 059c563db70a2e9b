"""From a call that has been read to its reply."""

from starlette.responses import Response

from service.inference.inputs import read_inputs
from service.inference.messages import Call, read_call, write_reply
from service.inference.outputs import compute_outputs
from service.models.store import resolve
from service.prediction.cache import LoadedVersion, load_version
from service.settings import Settings
from service.storage.database import Database


def answer_call(settings: Settings, loaded: LoadedVersion, call: Call) -> Response:
    pipeline = loaded.pipeline
    pipeline.require_room(call.n_rows, settings.max_dense_cells)
    inputs = read_inputs(pipeline.schema, call.inputs)
    outputs = compute_outputs(pipeline, inputs.matrix, call.outputs, call.threshold)
    return write_reply(call, loaded.model, loaded.version, outputs, inputs.warnings)


def answer_uncached(
    database: Database,
    settings: Settings,
    body: bytes,
    json_length: int,
    name: str,
    reference: str | None,
) -> tuple[Response, int]:
    """All the steps in one, for a reader process. Also gives the number of rows."""
    call = read_call(body, json_length, settings)
    with database.read() as connection:
        loaded = load_version(connection, name, resolve(connection, name, reference))
    return answer_call(settings, loaded, call), call.n_rows
