from typing import Annotated

from fastapi import Body, Response
from fastapi.openapi.models import Example

from service.prediction.predict import predict as answer
from service.prediction.schemas import Prediction, PredictRequest
from service.schemas import EXAMPLE_DATASET_ID
from service.web.requests import new_router
from service.web.resources import AppResources

router = new_router("prediction")

_EXAMPLES: dict[str, Example] = {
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


@router.post("/predict", response_model=Prediction)
def predict(
    resources: AppResources, request: Annotated[PredictRequest, Body(openapi_examples=_EXAMPLES)]
) -> Response:
    """Predict for the given rows, or for a stored dataset."""
    return Response(answer(resources, request).model_dump_json(), media_type="application/json")
