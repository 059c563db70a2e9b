"""From an inference request to its reply."""

from service.serving.apart import Versions
from service.serving.cache import LoadedVersion
from service.serving.replies import Rendered
from service.serving.traffic import TRAFFIC
from service.settings import Settings
from service.storage.database import Database
from service.v2.inputs import read_inputs
from service.v2.messages import Call, json_length_of, read_call, write_reply
from service.v2.outputs import compute_outputs
from service.v2.raw import read_raw_call
from service.web.bodies import LargeBody, whole
from svmd_core.pipeline.row_warnings import row_warnings


def answer_call(settings: Settings, loaded: LoadedVersion, call: Call) -> Rendered:
    pipeline = loaded.pipeline
    pipeline.require_room(call.n_rows, settings)
    inputs = read_inputs(pipeline.encoder, call.inputs)
    outputs, predicted = compute_outputs(pipeline, inputs, call, settings)
    TRAFFIC.count(loaded, inputs, predicted if call.threshold is None else None)
    return write_reply(call, loaded.model, loaded.version, outputs, row_warnings(pipeline, inputs))


def answer_whole(
    settings: Settings,
    database: Database,
    versions: Versions,
    body: bytes | LargeBody,
    stated_length: str | None,
    name: str,
    reference: str | None,
) -> Rendered:
    """All the steps in one, for a bulk call."""
    content = whole(body)
    json_length = json_length_of(content, stated_length)
    if json_length or stated_length is None:
        call, loaded = read_call(content, json_length, settings), versions(name, reference)
    else:
        loaded = versions(name, reference)
        call = read_raw_call(content, loaded.pipeline.schema, settings)
    return answer_call(settings, loaded, call)
