from typing import Any

from anyio.to_thread import run_sync
from fastapi import Response

from service.access.routing import key_scope, lean_route, needs, new_router
from service.schemas import EXAMPLE_DATASET_ID
from service.serving import file_route
from service.serving.cache import ModelCache
from service.serving.dispatch import MOST_JSON_BYTES_IN_PROCESS, parsed, predicted
from service.serving.predict import predict, predict_uncached, read_request
from service.serving.replies import Rendered, wants_csv
from service.serving.schemas import Prediction, PredictRequest
from service.settings import Settings
from service.storage.database import Database
from service.telemetry.metrics import count_predicted
from service.web.dependencies import provided
from service.web.offloading import Offloader
from service.web.openapi import FILE_BODY
from service.web.requests import BoundedRequest
from svmd_core.pipeline.outputs import OUTPUTS

router = new_router("prediction")

_EXAMPLES: dict[str, Any] = {
    "objects": {"value": {"model": "fruit", "rows": [{"grams": 160, "colour": "red"}]}},
    "arrays": {
        "value": {
            "model": "fruit",
            "version": "latest",
            "columns": ["crate", "grams", "colour"],
            "rows": [["A-17", 58, "purple"], ["A-18", None, "green"]],
            "keep": ["crate"],
            "outputs": ["decision"],
        }
    },
    "dataset": {"value": {"model": "fruit", "dataset": EXAMPLE_DATASET_ID, "limit": 5}},
}
_JSON_BODY = {"schema": PredictRequest.model_json_schema(), "examples": _EXAMPLES}


@lean_route(
    router,
    "/predict",
    name="predict",
    response_model=Prediction,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra={
        "parameters": file_route.PARAMETERS,
        "requestBody": {"required": True, "content": {"application/json": _JSON_BODY} | FILE_BODY},
    },
)
@needs("predict")
async def answer_prediction(request: BoundedRequest) -> Response:
    """Predict for the given rows or a stored dataset; with `?model=`, for the file in the body."""
    as_csv = wants_csv(request.header("accept"))
    if request.scope["query_string"] and "model" in request.query_params:
        reply = await file_route.predict_file_body(request, as_csv)
    else:
        reply = await _predict_json(request, as_csv)
    count_predicted(reply.model, reply.n_rows)
    return Response(reply.body, headers=reply.headers)


async def _predict_json(request: BoundedRequest, as_csv: bool) -> Rendered:
    body, scope, settings = (
        await request.json_text(),
        key_scope(request),
        provided(request, Settings),
    )
    if len(body) > MOST_JSON_BYTES_IN_PROCESS:
        offloader = provided(request, Offloader)
        return await offloader.run(len(body), predict_uncached, body, scope, as_csv)
    asked = await parsed(len(body), read_request, body, settings, scope)
    loaded = await provided(request, ModelCache).fetch(asked.model, asked.version)
    arguments = provided(request, Database), settings, loaded, asked, as_csv
    if asked.rows is None or any(OUTPUTS[name].may_be_slow for name in asked.outputs):
        return await run_sync(predict, *arguments)
    return await predicted(loaded, len(asked.rows), len(body), predict, *arguments)
