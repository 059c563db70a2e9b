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
from svmd_core.steps import Steps, finish


def answer_call(settings: Settings, loaded: LoadedVersion, call: Call) -> Steps[Rendered]:
    pipeline = loaded.pipeline
    pipeline.require_room(call.n_rows, settings)
    inputs = read_inputs(pipeline.encoder, call.inputs)
    yield
    outputs, predicted = yield from compute_outputs(pipeline, inputs, call, settings)
    warnings = row_warnings(pipeline, inputs)
    yield
    TRAFFIC.count(loaded, inputs, predicted if call.threshold is None else None)
    return write_reply(call, loaded.model, loaded.version, outputs, warnings)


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
    return finish(answer_call(settings, loaded, call))
