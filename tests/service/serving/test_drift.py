"""Drift over HTTP: datasets, traffic on every route, references and metrics."""

import io

import numpy as np
import pytest

from service.serving.dispatch import MOST_JSON_BYTES_IN_PROCESS
from tests.service.api import eventually, ok, path_of, refused, unique_name, warnings_of


def sample(n_rows, seed, shift=0.0):
    x = np.random.default_rng(seed).normal(size=(n_rows, 3)) + np.array([0, shift, 0])
    return x.round(4), np.where(x[:, 0] + x[:, 1] > 0, "up", "down")


@pytest.fixture(scope="module")
def usual(api):
    return api.matrix(*sample(800, seed=0))


@pytest.fixture(scope="module")
def exported(api, usual):
    trained = api.train(usual, learner={"probability": True})
    return api.get(f"{path_of(trained)}/export").content


@pytest.fixture
def version(api, exported):
    """With no traffic yet. Its summary has come through an svmd file."""
    return ok(api.post(f"/models/{unique_name()}/import", content=exported), 201)


def traffic(api, version, **query):
    return ok(api.get(f"{path_of(version)}/drift", params=query))


def drifted(report):
    return [feature["name"] for feature in report["features"] if feature["drifted"]]


def test_a_dataset_is_held_against_the_training_rows(api, version):
    path = f"{path_of(version)}/drift"
    steady = ok(api.post(path, json={"dataset": api.matrix(*sample(1000, seed=1))}))
    assert [feature["name"] for feature in steady["features"]] == ["x0", "x1", "x2"]
    assert (steady["drifted"], steady["n_rows"], steady["warnings"]) == (False, 1000, [])
    assert steady["reference"] == {"n_rows": 800, "dataset": None}
    moved = ok(api.post(path, json={"dataset": api.matrix(*sample(1000, seed=1, shift=0.5))}))
    assert drifted(moved) == ["x1"] and moved["predictions"]["drifted"]
    refused(api.post(path, json={"dataset": api.table(x0=[1, 2])}), 422, "missing_feature", "x1")
    assert traffic(api, version)["n_rows"] == 0


def test_every_way_of_predicting_counts_as_that_dataset_would(api, version):
    x, y = sample(500, seed=2, shift=1)
    assert "too_few_rows" in warnings_of(traffic(api, version))
    for row in x[:20]:
        api.predict(version, [row.tolist()])
    api.predict(version, [dict(zip(("x0", "x1", "x2"), row, strict=True)) for row in x[20:200]])
    api.predict(version, dataset=api.matrix(x[200:300], y[200:300]))
    np.savetxt(file := io.BytesIO(), x[300:400], delimiter=",", header="x0,x1,x2", comments="")
    ok(api.post("/predict", params={"model": version["model"]}, content=file.getvalue()))
    tensor = {"name": "input", "datatype": "FP64", "shape": [100, 3], "data": x[400:].tolist()}
    ok(api.post(f"/v2/models/{version['model']}/infer", json={"inputs": [tensor]}))
    assert api.ask(version, [[1, 2]]).status_code == 422

    report = traffic(api, version)
    whole = ok(api.post(f"{path_of(version)}/drift", json={"dataset": api.matrix(x, y)}))
    assert report.pop("since") and report == whole
    assert (report["n_counted"], drifted(report)) == (500, ["x1"])
    labels = {"model": version["model"], "version": "1"}
    assert api.metric("svmd_drift_rows", **labels) == 500
    assert api.metric("svmd_drift_features", **labels) == 1
    assert api.metric("svmd_drift_feature_drifted", **labels, feature="x1") == 1
    score = api.metric("svmd_drift_predictions_score", **labels)
    assert score == report["predictions"]["score"]


def test_a_threshold_in_the_request_is_no_drift_of_the_predictions(api, version):
    reply = api.predict(version, sample(1000, seed=3)[0], threshold=0)
    assert set(reply["predictions"]) == {"up"}
    report = traffic(api, version)
    assert (report["n_counted"], report["predictions"]) == (1000, {"score": 0, "drifted": False})


def test_another_process_adds_its_counts(api, version):
    api.predict(version, sample(40, seed=4)[0])
    rows = b'{"model": "%b", "rows": [[1, 2, 3], [3, 2, 1]]' % version["model"].encode()
    # A body of this size goes to a reader process.
    body = rows + b" " * MOST_JSON_BYTES_IN_PROCESS + b"}"
    ok(api.post("/predict", content=body, headers={"Content-Type": "application/json"}))
    eventually(lambda: traffic(api, version)["n_counted"] == 42)


def test_an_imported_model_is_watched_once_it_has_a_reference(api):
    model = (
        b"svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nSV\n1 1:1 2:1\n"
    )
    version = ok(api.post(f"/models/{unique_name()}/import", content=model), 201)
    path, x = f"{path_of(version)}/drift", sample(400, seed=5)[0]
    dataset = api.table(**{"1": x[:, 0], "2": x[:, 1]})
    before = api.predict(version, x[:, :2], outputs=["decision"])
    refused(api.get(path), 409, "no_drift_reference", "drift/reference")
    refused(api.post(path, json={"dataset": dataset}), 409, "no_drift_reference")
    few = api.table(**{"1": [1, 2]})
    assert "too_few_rows" in warnings_of(ok(api.put(f"{path}/reference", json={"dataset": few})))

    reference = ok(api.put(f"{path}/reference", json={"dataset": dataset}))
    assert reference.pop("warnings") == []
    assert reference == {"n_rows": 400, "dataset": dataset}
    assert api.predict(version, x[:, :2], outputs=["decision"]) == before
    moved = sample(2000, seed=6, shift=1)[0]
    api.predict(version, moved[:, :2])
    assert (traffic(api, version)["n_rows"], drifted(traffic(api, version))) == (2400, ["2"])

    ok(api.delete(f"/datasets/{dataset}"), 204)
    file = api.get(f"{path_of(version)}/export").content
    copy = ok(api.post(f"/models/{unique_name()}/import", content=file), 201)
    assert traffic(api, copy)["reference"] == reference

    # Accepting the new rows as usual also forgets what was counted against the old ones.
    api.predict(version, moved[:50, :2])
    ok(api.put(f"{path}/reference", json={"dataset": api.table(**{"2": moved[:, 1]})}))
    assert (
        traffic(api, version)["n_rows"]
        == api.metric("svmd_drift_rows", model=version["model"])
        == 0
    )


def test_old_hours_leave_the_period_and_counts_go_with_their_version(api, server, version):
    own = f"WHERE model = '{version['model']}'"
    api.predict(version, sample(50, seed=7)[0])
    assert traffic(api, version, hours=1)["n_rows"] == 50
    server.sql(f"UPDATE traffic_counts SET hour = '2020-01-01 00:00:00.000000' {own}")
    api.predict(version, sample(7, seed=8)[0])
    assert traffic(api, version, hours=168)["n_rows"] == 7
    assert server.sql(f"SELECT sum(n_rows) FROM traffic_counts {own}") == [(7,)]
    refused(api.get(f"{path_of(version)}/drift", params={"hours": 169}), 422, "invalid_request")
    api.predict(version, sample(7, seed=8)[0])
    ok(api.delete(f"/models/{version['model']}"), 204)
    for table in ("traffic_counts", "drift_checks"):
        assert server.sql(f"SELECT 1 FROM {table} {own}") == []
