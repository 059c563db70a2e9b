"""From a call that has been read to its reply."""

from starlette.responses import Response

from service.models.store import resolve
from service.serving.cache import LoadedVersion, load_version
from service.serving.traffic import TRAFFIC
from service.settings import Settings
from service.storage.database import Database
from service.v2.inputs import read_inputs
from service.v2.messages import Call, read_call, write_reply
from service.v2.outputs import compute_outputs
from svmd_core.pipeline.row_warnings import row_warnings


def answer_call(settings: Settings, loaded: LoadedVersion, call: Call) -> Response:
    pipeline = loaded.pipeline
    pipeline.require_room(call.n_rows, settings)
    inputs = read_inputs(pipeline.encoder, call.inputs)
    outputs, predicted = compute_outputs(pipeline, inputs, call, settings)
    TRAFFIC.count(loaded, inputs, predicted if call.threshold is None else None)
    return write_reply(call, loaded.model, loaded.version, outputs, row_warnings(pipeline, inputs))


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
