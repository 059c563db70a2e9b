import json
import re

import pytest

from service.errors import ServiceCode
from service.schemas import EXAMPLE_DATASET_ID
from service.settings import Settings
from solver import SolverError
from svmd_core.errors import Code
from svmd_core.notices import WarningCode
from tests.conftest import ROOT
from tests.service.api import ok, refused

DOCS = ROOT / "docs"


@pytest.fixture(scope="module")
def document(api):
    return ok(api.get("/openapi.json"))


def operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def test_every_example_works_in_the_order_given(api, document):
    dataset = None
    for method, path, operation in operations(document):
        # A key would lock the other tests out; test_keys.py sends that example.
        body = operation.get("requestBody", {})
        if not body.get("required") or "application/json" not in body["content"] or path == "/keys":
            continue
        parameters = {p["name"]: p for p in operation.get("parameters", [])}
        for name in re.findall(r"{(\w+)}", path):
            path = path.replace(f"{{{name}}}", parameters[name]["schema"]["examples"][0])
        for example in operation["requestBody"]["content"]["application/json"]["examples"].values():
            body = json.loads(
                json.dumps(example["value"]).replace(EXAMPLE_DATASET_ID, str(dataset))
            )
            query = {"wait": 60} if "wait" in parameters else {}
            response = api.request(method, path, json=body, params=query)
            assert response.status_code in (200, 201), response.text
            assert response.json().get("error") is None
            # The examples share one model and one small dataset.
            warned = {each["code"] for each in response.json().get("warnings", ())}
            assert warned <= {"served_version_changed", "scored_on_training_rows", "too_few_rows"}
            dataset = dataset or response.json()["id"]
    assert ok(api.get("/models/fruit"))["aliases"] == {"production": 1}


def test_every_reply_is_typed(document):
    references = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert references <= document["components"]["schemas"].keys()
    assert "HTTPValidationError" not in references and "$defs" not in json.dumps(document)
    for _, path, operation in operations(document):
        of_errors = "application/json" if path.startswith("/v2") else "application/problem+json"
        assert list(operation["responses"]["4XX"]["content"]) == [of_errors]
        for status, response in operation["responses"].items():
            for media_type, content in ({} if status == "204" else response["content"]).items():
                assert "$ref" in content["schema"] or "json" not in media_type


def test_the_manual_lists_every_route_code_and_setting(document):
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    routes = [f"{method} {path}" for method, path, _ in operations(document)]
    settings = [f"SVMD_{name.upper()}" for name in Settings.model_fields]
    assert [
        n for n in (*routes, *Code, *ServiceCode, *WarningCode, *settings) if f"`{n}`" not in manual
    ] == []


def test_every_solver_error_has_a_code():
    assert {kind.code for kind in (SolverError, *SolverError.__subclasses__())} <= set(Code)


def test_errors_outside_the_routes_are_problems_too(api):
    refused(api.get("/nowhere"), 404, "route_not_found", "/nowhere")
    refused(api.put("/predict"), 405, "method_not_allowed", "PUT")
    refused(api.post("/predict", data={"model": "m"}), 415, "unsupported_format", "Content-Type")
    refused(api.post("/predict"), 422, "invalid_request", "The body")
    refused(api.post("/predict", json=[]), 422, "invalid_request", "The body")
    refused(api.get("/models", params={"limit": 0}), 422, "invalid_request", "`limit`")


def test_health_and_docs(api):
    assert ok(api.get("/health/live")) == ok(api.get("/health/ready")) == {"status": "ok"}
    assert "/openapi.json" in api.get("/docs").text
