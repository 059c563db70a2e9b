"""The comparisons notice what breaks a caller, and let additions through."""

import copy
import json

import httpx
import pytest

from tests.released.calls import replay
from tests.released.compare import (
    PRECISIONS,
    name_differences,
    openapi_differences,
    reply_differences,
)
from tests.released.releases import HERE, Release

RELEASE = Release(HERE / "7a02e61")
GONE = object()
REPLY = {
    "version": 1,
    "predictions": [True, False],
    "decision": [[0.5], [-2.0]],
    "created_at": "2025-01-01T00:00:00Z",
    "error": {"code": "infeasible_nu", "detail": "Lower nu."},
    "warnings": [{"code": "grid_edge", "message": "Widen the grid."}],
}


def edited(document, path, value):
    """A copy in which the value at `path`, whose steps are parted by |, is replaced or GONE."""
    document = parent = copy.deepcopy(document)
    *steps, last = path.split("|")
    for step in steps:
        parent = parent[_key(parent, step)]
    if value is GONE:
        del parent[_key(parent, last)]
    elif last == "+":
        parent.append(value)
    else:
        parent[_key(parent, last)] = value
    return document


def _key(parent, step):
    if isinstance(parent, dict):
        return step
    return int(step) if step.isdigit() else [item["name"] for item in parent].index(step)


@pytest.mark.parametrize(
    ("path", "value", "breaks"),
    [
        ("version", GONE, True),
        ("version", 2, True),
        ("version", 1.0, True),
        ("predictions|0", 1, True),
        ("predictions|+", True, True),
        ("decision|0|0", 0.5 + 1e-8, True),
        ("decision|0|0", float("nan"), True),
        ("created_at", "2026-01-01T00:00:00Z", True),
        ("error|code", "invalid_problem", True),
        ("error|detail", GONE, True),
        ("warnings|0", GONE, True),
        ("warnings|0|code", "stalled", True),
        ("decision|0|0", 0.5 + 1e-11, False),
        ("error|detail", "Other words.", False),
        ("error|row", 3, False),
        ("warnings|0|message", "Other words.", False),
        ("warnings|+", {"code": "stalled", "message": "New."}, False),
    ],
)
def test_replies(path, value, breaks):
    assert bool(reply_differences(REPLY, edited(REPLY, path, value))) == breaks


def test_a_masked_field_must_keep_its_type():
    fitted = PRECISIONS["fitted"]
    assert not reply_differences(REPLY, edited(REPLY, "created_at", "later"), fitted)
    assert reply_differences(REPLY, edited(REPLY, "created_at", None), fitted)


def test_a_replay_reports_every_topic_of_a_server_that_answers_wrongly():
    transport = httpx.MockTransport(lambda _: httpx.Response(200, json={}))
    with httpx.Client(transport=transport, base_url="http://127.0.0.1") as http:
        differences = replay(http, RELEASE.read("session"))
    assert differences and all(differences.values())


@pytest.mark.parametrize(
    ("path", "value", "breaks"),
    [
        ("paths|/crossval", GONE, True),
        ("paths|/jobs|post|operationId", "submit", True),
        ("paths|/jobs|post|security", [{"key": ["admin"]}, {}], True),
        ("paths|/jobs|post|responses|200", GONE, True),
        ("paths|/jobs|post|parameters|wait", GONE, True),
        ("paths|/jobs|post|parameters|wait|required", True, True),
        ("paths|/jobs|post|parameters|wait|schema|maximum", 60, True),
        ("components|schemas|TrainSpec|properties|seed", GONE, True),
        ("components|schemas|TrainSpec|properties|seed|default", 1, True),
        ("components|schemas|TrainSpec|properties|seed|type", "string", True),
        ("components|schemas|TrainSpec|required|+", "target", True),
        ("components|schemas|TrainSpec|properties|learner|oneOf|2", GONE, True),
        ("components|schemas|PolyKernel|properties|coef0|default", 0, True),
        ("components|schemas|PolyKernel|properties|coef0|minimum", 0, True),
        ("components|schemas|KeyRequest|properties|scope|enum|0", GONE, True),
        ("components|schemas|Job|properties|attempts", GONE, True),
        ("components|schemas|Job|properties|attempts|type", "number", True),
        ("components|schemas|Job|required|0", GONE, True),
        ("paths|/new", {"get": {}}, False),
        ("paths|/jobs|post|description", "Other words.", False),
        ("paths|/jobs|post|parameters|wait|schema|maximum", 6000, False),
        ("components|schemas|TrainSpec|properties|new", {"type": "string"}, False),
        ("components|schemas|KeyRequest|properties|scope|enum|+", "read", False),
        ("components|schemas|Job|properties|new", {"type": "string"}, False),
    ],
)
def test_openapi_documents(path, value, breaks):
    document = RELEASE.read("openapi")
    assert bool(openapi_differences(document, edited(document, path, value))) == breaks


def test_the_names_of_components_do_not_matter():
    document = RELEASE.read("openapi")
    renamed = json.loads(json.dumps(document).replace('TrainSpec"', 'TrainingRequest"'))
    assert renamed != document
    assert not openapi_differences(document, renamed)


@pytest.mark.parametrize(
    ("path", "value", "breaks"),
    [
        ("python|solver.fit", GONE, True),
        ("python|svmd.results.Version.classes", GONE, True),
        ("python|svmd.Client().models.export", GONE, True),
        ("python|svmd.APIError|bases|0", GONE, True),
        ("python|svmd.Client|parameters|key", GONE, True),
        ("python|svmd.Client|parameters|timeout|default", 30.0, True),
        ("python|svmd.Client|parameters|url|position", GONE, True),
        ("python|svmd.Client|parameters|+", {"name": "new", "required": True}, True),
        ("commands|svmd train|parameters|--tune", GONE, True),
        ("commands|svmd serve|parameters|--port|variable", GONE, True),
        ("python|svmd.load", {}, False),
        ("python|svmd.Client|parameters|+", {"name": "new", "required": False}, False),
    ],
)
def test_names(path, value, breaks):
    names, part = RELEASE.read("names"), path.partition("|")[0]
    assert bool(name_differences(names[part], edited(names, path, value)[part])) == breaks
