"""Vectors and precomputed kernels through a server: the client, the CLI, /v2 and the console."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmd as package
from tests.service.api import Api, ok, refused
from tests.service.console.pages import Page
from tests.service.libsvm_tools import Libsvm, as_text, needs_libsvm

RNG = np.random.default_rng(0)
X, AGE = RNG.normal(size=(40, 4)).astype(np.float32), RNG.normal(40, 10, 40)
Y = (X[:, 0] + AGE / 10 > 4) * 1
JOINED = np.column_stack((X, AGE))
EXPECTED = make_pipeline(StandardScaler(), SVC(tol=1e-8)).fit(JOINED, Y).decision_function(JOINED)
K = rbf_kernel(JOINED, gamma=0.01)
EXACT = {"target": "y", "learner": {"tol": 1e-8}}


@pytest.fixture(scope="module")
def api(server):
    with Api(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def dataset(client):
    return client.datasets.create({"x": X, "age": AGE, "y": Y})


@pytest.fixture(scope="module")
def mixed(client, dataset):
    return client.train(dataset, model="vector-and-age", **EXACT).model


@pytest.fixture(scope="module")
def kernel(client):
    dataset = client.datasets.create({"k": K, "y": Y})
    learner = {"kernel": {"type": "precomputed"}, "tol": 1e-8}
    return client.train(dataset, model="kernel-values", target="y", learner=learner).model


def infer(api, model, *inputs, raw=b""):
    head = json.dumps({"inputs": inputs, "outputs": [{"name": "decision_function"}]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    return api.post(f"/v2/models/{model}/infer", content=head + raw, headers=headers)


def tensor(name, array):
    return {"name": name, "datatype": "FP64", "shape": array.shape, "data": array.tolist()}


def test_a_dataset_describes_lists_and_extends_its_vectors(client, api, dataset):
    described = ok(api.get(f"/datasets/{dataset.id}"))["columns"][0]
    assert described == {"name": "x", "type": "vector", "missing": 0, "width": 4}
    more = client.datasets.create([{"x": None, "age": 1, "y": 0}], extends=dataset)
    assert [row["x"] for row in client.datasets.rows(more)] == [*X.tolist(), None]
    short = api.post("/datasets", params={"extends": dataset.id}, content='x,age,y\n"[1, 2]",3,0\n')
    refused(short, 422, "invalid_value", "length 2; give 4")
    assert (short.json()["row"], short.json()["column"]) == (0, "x")


def test_lists_arrays_and_frames_are_all_vectors(client, dataset, mixed):
    local = package.load(io.BytesIO(client.models.export(mixed).content))
    frame = pd.DataFrame({"x": list(X), "age": AGE})
    for rows in (
        [{"x": x, "age": age} for x, age in zip(X, AGE, strict=True)],
        list(zip(map(tuple, X), AGE, strict=True)),
        {"x": X, "age": AGE},
        frame,
        pl.DataFrame({"x": X, "age": AGE}),
    ):
        for reply in (
            client.predict(mixed, rows, outputs=["decision"], keep=["x"]),
            local.predict(rows, outputs=["decision"], keep=["x"]),
        ):
            assert_allclose(np.ravel(reply.decision), EXPECTED, atol=1e-5)
            assert [row["x"] for row in reply.kept] == X.tolist()
    assert client.predict(mixed, frame.iloc[3]).predictions == [int(EXPECTED[3] > 0)]


def test_tensors(api, mixed, kernel):
    assert ok(api.get(f"/v2/models/{mixed}"))["inputs"] == [
        {"name": "x", "datatype": "FP64", "shape": [-1, 4]},
        {"name": "age", "datatype": "FP64", "shape": [-1]},
    ]
    age = tensor("age", AGE)
    binary = {"name": "x", "datatype": "FP32", "shape": [40, 4]}
    binary["parameters"] = {"binary_data_size": X.nbytes}
    for reply in (
        infer(api, mixed, tensor("x", X), age),
        infer(api, mixed, binary, age, raw=X.tobytes()),
    ):
        assert_allclose(ok(reply)["outputs"][0]["data"], EXPECTED, atol=1e-5)

    faulty = X.copy()
    faulty[1], faulty[2, 3] = np.nan, np.nan
    for reply, cause in (
        (
            infer(api, mixed, tensor("x", X[:, :3]), age),
            "Row 0, column 'x' has a vector of length 3",
        ),
        (infer(api, mixed, binary, age, raw=faulty.tobytes()), "Row 2, column 'x'"),
        (infer(api, mixed, tensor("input", JOINED)), "by name"),
    ):
        assert reply.status_code == 422 and cause in reply.json()["error"]

    expected = SVC(kernel="precomputed", tol=1e-8).fit(K, Y).decision_function(K)
    found = ok(infer(api, kernel, tensor("any", K)))["outputs"][0]["data"]
    assert_allclose(found, expected, atol=1e-5)


def test_an_alias_does_not_move_to_another_width(client, name):
    for width in (4, 3):
        client.train(client.datasets.create({"x": X[:, :width], "y": Y}), model=name, target="y")
    client.models.set_alias(name, "production", 1, force=True)
    with pytest.raises(package.APIError, match="features, such as 'x'"):
        client.models.set_alias(name, "production", 2)


def test_the_console(api, client, dataset, mixed, kernel):
    assert "4 numbers" in Page(api.get(f"/console/datasets/{dataset.id}")).text
    for model in (mixed, kernel):
        path = f"/console/models/{model}/versions/1"
        assert "kernel feature" in Page(api.get(path)).text
        assert "Margin" in Page(api.get(f"{path}/diagnostics")).text
        values = Page(api.get(f"{path}/try")).form("/try#answer")
        answer = Page(api.post(f"{path}/try", data=values))
        assert "Predicted y" in answer.text and '": [' in answer.curl
        wrong = api.post(f"{path}/try", data=values | {"f0": "[1, 2]"})
        assert "length 2" in Page(wrong, 422).text


@needs_libsvm
def test_libsvm_predicts_alike_from_its_own_form(svmd, client, name, tmp_path):
    data = as_text(np.column_stack((np.arange(1, 41), K)), Y, range(41))
    (tmp_path / "kernel.txt").write_bytes(data)
    svmd("train", "kernel.txt", "--model", name, "--kernel", "precomputed", "-C", 10)
    ours = client.predict(name, tmp_path / "kernel.txt").predictions
    libsvm, exported = Libsvm(tmp_path), client.models.export(name, format="libsvm").content
    assert len(set(ours)) == 2
    for model in (libsvm.train(data, "-t 4 -c 10"), exported):
        assert libsvm.predict(model, data)[0].tolist() == ours
