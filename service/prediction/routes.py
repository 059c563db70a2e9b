from typing import Any, cast

from anyio.to_thread import run_sync
from fastapi import Request, Response
from pydantic import ValidationError

from service.datasets.routes import FILE_BODY
from service.prediction import file_route
from service.prediction.predict import predict as answer
from service.prediction.replies import render, wants_csv
from service.prediction.schemas import Prediction, PredictRequest
from service.schemas import EXAMPLE_DATASET_ID
from service.validation import invalid_request
from service.web.requests import BoundedRequest, lean_route, new_router
from service.web.resources import Resources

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
    response_model=Prediction,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
    openapi_extra={
        "parameters": file_route.PARAMETERS,
        "requestBody": {"required": True, "content": {"application/json": _JSON_BODY} | FILE_BODY},
    },
)
async def predict(request: Request) -> Response:
    """Predict for the given rows or a stored dataset; with `?model=`, for the file in the body."""
    resources: Resources = request.app.state.resources
    as_csv = wants_csv(request.headers.get("accept"))
    if "model" in request.query_params:
        reply = await file_route.predict_file_body(request, resources, as_csv)
    else:
        await cast(BoundedRequest, request).read_json(resources.settings.max_json_depth)
        try:
            asked = PredictRequest.model_validate(await request.json())
        except ValidationError as error:
            raise invalid_request(error.errors()) from error
        reply = await run_sync(lambda: render(answer(resources, asked), as_csv))
    return Response(reply.body, headers=reply.headers)
