"""Stored evaluations, and comparisons of two versions."""

import numpy as np
import pytest
from sklearn import metrics

from tests.service.api import LINEAR, ok, path_of, refused, unique_name, warnings_of

X = np.random.default_rng(0).normal(size=(500, 2))
RING = np.where(np.hypot(*X.T) > 1.1, "out", "in")
AMOUNT = np.hypot(*X.T)
SEEN, NEW = slice(200), slice(200, None)


@pytest.fixture(scope="module")
def seen(api):
    return api.matrix(X[SEEN], RING[SEEN], amount=AMOUNT[SEEN], other=RING[SEEN])


@pytest.fixture(scope="module")
def new(api):
    return api.matrix(X[NEW], RING[NEW], amount=AMOUNT[NEW])


@pytest.fixture(scope="module")
def versions(api, seen):
    """A line and a circle for the classes, the same for the amount, and one of another target."""
    name = unique_name()
    specs = [
        {"learner": {"kernel": LINEAR}, "positive": "in"},
        {},
        {"target": "amount", "learner": {"kernel": LINEAR}},
        {"target": "amount"},
        {"target": "other"},
    ]
    trained = (api.train(seen, model=name, features=["x0", "x1"], **spec) for spec in specs)
    return {version["version"]: version for version in trained}


def compare(api, versions, dataset, pair, **fields):
    body = {"dataset": dataset, "versions": pair} | fields
    return api.post(f"/models/{versions[1]['model']}/compare", json=body)


def answers(api, *versions):
    return [np.array(api.predict(version, X[NEW])["predictions"]) for version in versions]


def test_two_classifiers(api, versions, new):
    line, circle = answers(api, versions[1], versions[2])
    found = ok(compare(api, versions, new, [1, 2]))
    scores = [metrics.accuracy_score(RING[NEW], each) for each in (line, circle)]
    assert (found["metric"], found["n_rows"], found["better"]) == ("accuracy", 300, 2)
    assert found["scores"] == pytest.approx(scores) and found["warnings"] == []
    assert found["difference"] == pytest.approx(scores[1] - scores[0])
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert found["disagreement"] == pytest.approx(np.mean(line != circle))

    mirrored = ok(compare(api, versions, new, ["2", 1]))
    assert mirrored["interval"] == pytest.approx([-each for each in found["interval"][::-1]])
    assert (mirrored["versions"], mirrored["better"]) == ([2, 1], 2)
    same = ok(compare(api, versions, new, [2, 2]))
    assert (same["difference"], same["disagreement"], same["better"]) == (0, 0, None)

    # The two differ in `positive`, and both are scored for the first one's.
    by_f1 = ok(compare(api, versions, new, [1, 2], metric="f1"))
    scores = [metrics.f1_score(RING[NEW], each, pos_label="in") for each in (line, circle)]
    assert by_f1["positive"] == "in" and by_f1["scores"] == pytest.approx(scores)


def test_the_smaller_error_is_better(api, versions, new):
    line, circle = answers(api, versions[3], versions[4])
    found = ok(compare(api, versions, new, [3, 4]))
    scores = [metrics.root_mean_squared_error(AMOUNT[NEW], each) for each in (line, circle)]
    assert found["scores"] == pytest.approx(scores) and found["interval"][1] < 0
    assert found["disagreement"] == pytest.approx(np.abs(line - circle).mean())
    assert found["better"] == ok(compare(api, versions, new, [3, 4], metric="r2"))["better"] == 4


def test_versions_with_other_classes_are_compared_by_label(api):
    name, x = unique_name(), [0, 1, 5, 6, 10, 11]
    two = api.train(api.table(x=x[2:], y="bbcc"), model=name, learner={"kernel": LINEAR})
    api.train(api.table(x=x, y="aabbcc"), model=name, learner={"C": 100})
    dataset = api.table(x=np.add(x, 0.1), y="aabbcc")
    found = ok(compare(api, {1: two}, dataset, [1, "latest"]))
    assert found["scores"] == pytest.approx([4 / 6, 1]) and found["better"] is None
    assert found["disagreement"] == pytest.approx(2 / 6)
    assert warnings_of(found)["unknown_labels"].startswith("Version 1: ")
    refused(compare(api, {1: two}, dataset, [1, 2], metric="f1"), 422, "invalid_request", "mcc")


def test_a_one_class_version_without_a_target_takes_the_others_labels(api, seen, new):
    name, spec = unique_name(), {"features": ["x0", "x1"], "learner": {"type": "one_class"}}
    bare = api.train(seen, model=name, target=None, **spec)
    for anomaly in ("out", "in"):
        api.train(seen, model=name, positive=anomaly, **spec)
    flagged = answers(api, bare)[0] == -1
    found = ok(compare(api, {1: bare}, new, [1, 2], metric="f1"))
    assert found["positive"] == "out"
    assert found["scores"][0] == pytest.approx(metrics.f1_score(RING[NEW] == "out", flagged))
    refused(compare(api, {1: bare}, new, [1, 1]), 422, "invalid_target", "anomalies")
    refused(compare(api, {1: bare}, new, [2, 3]), 422, "invalid_request", "different labels")


def test_training_rows_are_warned_of(api, versions, seen):
    more = api.upload(b"x0,x1,y,amount,other\n0,0,in,0,in\n", extends=seen)["id"]
    for dataset in (seen, more):
        warnings = ok(compare(api, versions, dataset, [1, 2]))["warnings"]
        assert [each["code"] for each in warnings] == ["scored_on_training_rows"] * 2


def test_what_cannot_be_compared(api, versions, new):
    def ask(pair, dataset=new, **fields):
        return compare(api, versions, dataset, pair, **fields)

    refused(ask([1, 3]), 422, "invalid_request", "tasks")
    refused(ask([2, 5]), 422, "invalid_request", "'y'", "'other'")
    refused(ask([1, 2], metric="rmse"), 422, "invalid_request", "accuracy")
    refused(ask([1, 2], metric="log_loss"), 422, "invalid_request", "roc_auc")
    refused(ask([1]), 422, "invalid_request", "versions")
    refused(ask([1, 1.5]), 422, "invalid_request", "`versions[1]`")
    refused(ask([1, 9]), 404, "version_not_found")
    refused(ask([1, 2], "ds_none"), 422, "unknown_dataset")
    one_class = api.matrix(X[:3], ["in"] * 3)
    refused(ask([1, 2], one_class, metric="roc_auc"), 422, "invalid_target", "each class")


def test_evaluations_are_kept_and_lose_what_quotes_a_deleted_dataset(api, versions, new):
    version, private = versions[2], api.matrix(X[:3], ["in", "out", "secret"])
    path = path_of(version)

    def stored():
        return ok(api.get(f"{path}/evaluations"))["items"]

    def evaluate(dataset):
        once = {"Idempotency-Key": version["model"]}
        return api.post(f"{path}/evaluate", json={"dataset": dataset}, headers=once)

    first, second = ok(evaluate(new)), api.evaluate(version, private)
    assert ok(evaluate(new)) == first and first["dataset"] == new
    refused(evaluate(private), 422, "idempotency_key_reused")
    assert stored() == [second, first] and "secret" in second["classes"]
    assert ok(api.get(f"{path_of(versions[1])}/evaluations"))["items"] == []

    ok(api.delete(f"/datasets/{private}"), 204)
    left = stored()[0]
    assert left["metrics"] == second["metrics"] and "secret" not in str(left)
