from typing import Any

from anyio.to_thread import run_sync
from fastapi import Response

from service.access.scopes import Scope
from service.datasets.routes import FILE_BODY
from service.monitoring.metrics import count_predicted
from service.prediction import file_route
from service.prediction.dispatch import MOST_JSON_BYTES_IN_PROCESS, parsed, predicted
from service.prediction.predict import predict, predict_uncached, read_request
from service.prediction.replies import Rendered, render, wants_csv
from service.prediction.schemas import Prediction, PredictRequest
from service.schemas import EXAMPLE_DATASET_ID
from service.web.requests import BoundedRequest
from service.web.resources import Resources
from service.web.routing import key_scope, lean_route, new_router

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
async def answer_prediction(request: BoundedRequest) -> Response:
    """Predict for the given rows or a stored dataset; with `?model=`, for the file in the body."""
    resources: Resources = request.app.state.resources
    as_csv = wants_csv(request.header("accept"))
    if request.scope["query_string"] and "model" in request.query_params:
        reply = await file_route.predict_file_body(request, resources, as_csv)
    else:
        reply = await _predict_json(
            await request.json_text(), resources, key_scope(request), as_csv
        )
    count_predicted(reply.model, reply.n_rows)
    return Response(reply.body, headers=reply.headers)


async def _predict_json(body: bytes, resources: Resources, scope: Scope, as_csv: bool) -> Rendered:
    if len(body) > MOST_JSON_BYTES_IN_PROCESS:
        return await resources.offloader.run(len(body), predict_uncached, body, scope, as_csv)
    asked = await parsed(len(body), read_request, body, resources.settings, scope)
    loaded = await resources.cache.fetch(asked.model, asked.version)

    def answer() -> Rendered:
        return render(predict(resources.database, resources.settings, loaded, asked), as_csv)

    # A version's first distance costs as much as predicting all its support vectors.
    if asked.rows is None or "distance" in asked.outputs:
        return await run_sync(answer)
    return await predicted(loaded, len(asked.rows), len(body), answer)
