"""tritonclient and kserve's REST client, unchanged, held against /predict."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.service.api import ok

PYTHON = ROOT / ".venv-clients/bin/python"
DRIVER = Path(__file__).with_name("protocol_clients.py")

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run `scripts/peers clients` first")

X = np.random.default_rng(0).integers(-40, 40, (24, 2)) / 4
COLUMNS = {
    "grams": ["float32", X[:, 0].tolist()],
    "seeds": ["int32", [seeds % 5 for seeds in range(24)]],
    "colour": ["object", ["red", "grün", "blue"] * 8],
    "ripe": ["bool", (X[:, 1] > 0).tolist()],
}


@pytest.fixture(scope="module")
def cases(api):
    """For each name, a call and the version and rows with which /predict gives its answer."""
    numbers = api.matrix(X, np.digitize(X[:, 0], [-3, 3]))
    first = api.train(numbers, learner={"probability": True})
    model = first["model"]
    second = api.train(numbers, model=model, learner={"C": 100})
    for alias, version in (("production", 1), ("canary", 2)):
        ok(api.put(f"/models/{model}/aliases/{alias}", json={"version": version}))
    cells = {name: values for name, (_, values) in COLUMNS.items()}
    mixed = api.train(api.table(**cells, y=np.where(X[:, 0] > 0, "süß", "sour")))
    rows = list(zip(*cells.values(), strict=True))
    libsvm = api.upload("1 2:1 9:2\n1 2:2\n-1 5:1\n-1 5:2 9:1\n", format="libsvm")["id"]
    sparse = api.train(libsvm, target="label")

    matrix = {"model": model, "inputs": {"input-0": ["float64", X.tolist()]}}
    columns = {"model": mixed["model"], "inputs": COLUMNS}
    indices = {"model": sparse["model"], "inputs": {"2": ["int64", [1, 0]], "5": ["int8", [0, 2]]}}
    return {
        "matrix": (matrix, first, X),
        "half precision": (matrix | {"inputs": {"x": ["float16", X.tolist()]}}, first, X),
        "matrix as JSON": (matrix | {"binary": False}, first, X),
        "gzip": (matrix | {"compression": "gzip"}, first, X),
        "deflate": (matrix | {"compression": "deflate"}, first, X),
        "one output": (matrix | {"outputs": ["predict_proba"]}, first, X),
        "version": (matrix | {"version": "2"}, second, X),
        "alias": (matrix | {"version": "canary"}, second, X),
        "columns": (columns, mixed, rows),
        "columns as JSON": (columns | {"binary": False}, mixed, rows),
        "columns, binary both ways": (columns | {"binary": True}, mixed, rows),
        "sparse": (indices, sparse, [{"2": 1}, {"5": 2}]),
    }


@pytest.fixture(scope="module")
def answers(server, cases):
    calls = {name: call for name, (call, _, _) in cases.items()}
    calls["no model"] = calls["matrix"] | {"model": "absent"}
    calls["bad cell"] = calls["matrix"] | {"inputs": {"x": ["object", [["1", "2"], ["3", "four"]]]}}
    job = json.dumps({"url": server.url, "model": calls["matrix"]["model"], "calls": calls})
    run = subprocess.run([PYTHON, "-I", DRIVER], input=job, text=True, capture_output=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("client", ["triton", "kserve"])
def test_a_client_gets_what_predict_gives(api, cases, answers, client):
    for name, (call, version, rows) in cases.items():
        calibrated = version["learner"]["probability"]
        reply = api.predict(version, rows, outputs=["decision"] + ["probability"] * calibrated)
        outputs = {"predict": reply["predictions"], "decision_function": reply["decision"]}
        outputs |= {"predict_proba": reply["probability"]} if calibrated else {}
        wanted = {output: outputs[output] for output in call.get("outputs", outputs)}
        assert answers[client][name].get("outputs") == wanted, (name, answers[client][name])
        # kserve's client drops the version from a reply.
        assert client == "kserve" or answers[client][name]["version"] == str(version["version"])


@pytest.mark.parametrize("client", ["triton", "kserve"])
def test_a_client_shows_health_and_errors(answers, client):
    seen = answers[client]
    assert (seen["health"], seen["ready"]) == ([True, True], [True, False])
    assert seen["no model"]["status"] == 404 and "no model 'absent'" in seen["no model"]["error"]
    assert seen["bad cell"]["status"] == 422 and "Row 1, column 'x1'" in seen["bad cell"]["error"]


def test_tritonclient_reads_the_metadata(answers):
    assert answers["triton"]["server"]["name"] == "svmd"
    assert answers["triton"]["model"]["versions"] == ["1", "2"]
    assert answers["triton"]["model"]["inputs"][0]["shape"] == [-1, 2]
