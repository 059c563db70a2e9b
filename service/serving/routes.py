from functools import partial
from typing import Any

from fastapi import Response

from service.access.routing import key_scope, lean_route, needs, new_router
from service.schemas import EXAMPLE_DATASET_ID
from service.serving import file_route
from service.serving.cache import ModelCache
from service.serving.dispatch import Dispatcher, respond
from service.serving.predict import predict, predict_whole, question_of, read_request
from service.serving.replies import wants_csv
from service.serving.schemas import Prediction, PredictRequest
from service.settings import Settings
from service.storage.database import Database
from service.web.bodies import size_of
from service.web.dependencies import provided
from service.web.openapi import FILE_BODY
from service.web.requests import BoundedRequest
from svmd_core.pipeline.computing import require_reply_room
from svmd_core.pipeline.outputs import OUTPUTS

router = new_router("prediction")

_SLOW_OUTPUTS = {name for name, output in OUTPUTS.items() if output.may_be_slow}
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
        return await file_route.predict_file_body(request, as_csv)
    body, scope = await request.json_content(), key_scope(request)
    dispatcher, rest = provided(request, Dispatcher), None
    if isinstance(body, bytes):
        settings = provided(request, Settings)
        asked = await dispatcher.parsed(request, len(body), read_request, body, settings, scope)
        loaded = await provided(request, ModelCache).fetch(asked.model, asked.version)
        if asked.rows is not None:
            database = provided(request, Database)
            rest = partial(predict, database=database, loaded=loaded, request=asked, as_csv=as_csv)
            is_slow = not _SLOW_OUTPUTS.isdisjoint(asked.outputs)
            if reply := await dispatcher.if_brief(
                loaded, len(asked.rows), len(body), rest, may_be_slow=is_slow
            ):
                return respond(request, reply)
            # Here, so that the refusal does not wait behind other bulk calls.
            wanted, n_kept = question_of(asked).wanted, len(asked.keep or ())
            require_reply_room(loaded.pipeline, len(asked.rows), wanted, n_kept, settings)
    return await dispatcher.in_bulk(
        request, size_of(body), predict_whole, body, scope, as_csv, rest=rest
    )
