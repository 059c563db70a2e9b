"""What FastAPI cannot work out about routes that read their own requests."""

from typing import Any

from service.schemas import NAME_PATTERN
from service.v2.messages import JSON_LENGTH_HEADER
from service.v2.schemas import InferRequest, InferResponse
from service.web.openapi import RAW_CONTENT

_JSON_LENGTH = {
    "description": "With binary tensors, the length of the JSON that they follow; 0 if the body "
    "is the model's only input.",
    "schema": {"type": "integer", "minimum": 0},
}
_EXAMPLES = {
    "columns": {
        "inputs": [
            {"name": "grams", "datatype": "FP64", "shape": [2], "data": [160, 58]},
            {"name": "colour", "datatype": "BYTES", "shape": [2], "data": ["red", "purple"]},
        ]
    },
    "rows": {
        "id": "crate-17",
        "inputs": [{"name": "x", "datatype": "BYTES", "shape": [1, 2], "data": [["160", "red"]]}],
        "outputs": [{"name": "predict"}],
    },
}


def describe_infer(*, versioned: bool) -> dict[str, Any]:
    """The arguments that describe an infer route."""
    path_examples = {"name": "fruit"} | ({"version": "latest"} if versioned else {})
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "string", "pattern": NAME_PATTERN, "examples": [example]},
        }
        for name, example in path_examples.items()
    ]
    schema = InferRequest.model_json_schema()
    body = {
        "schema": _inlined(schema, schema.pop("$defs")),
        "examples": {name: {"value": value} for name, value in _EXAMPLES.items()},
    }
    return {
        "response_model": InferResponse,
        "responses": {200: {"content": RAW_CONTENT, "headers": {JSON_LENGTH_HEADER: _JSON_LENGTH}}},
        "openapi_extra": {
            "parameters": [
                *parameters,
                {"name": JSON_LENGTH_HEADER, "in": "header"} | _JSON_LENGTH,
            ],
            "requestBody": {"required": True, "content": {"application/json": body} | RAW_CONTENT},
        },
    }


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """FastAPI registers only the models that it parses, so these cannot be referred to."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items()}
