import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.service.api import LINEAR, path_of, refused, warnings_of
from tests.service.oracle import blobs

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def people(api):
    return api.table(width=[10, 20, 80, 90], age=[70, 60, 5, 3], name="pqrs", y="aabb")


@pytest.fixture(scope="module")
def version(api, people):
    return api.train(people, exclude=["name"])


def test_every_form_of_a_row_gives_the_same_answer(api, version):
    expected = api.decision(version, [[90, 3]])
    assert_array_equal(api.decision(version, [{"age": 3, "width": 90}]), expected)
    assert_array_equal(api.decision(version, [[3, 90]], columns=["age", "width"]), expected)
    assert_array_equal(api.decision(version, [["90", " 3.0"]]), expected)
    assert api.predict(version, [[90, 3]]) == {
        "model": version["model"],
        "version": 1,
        "predictions": ["b"],
        "classes": ["a", "b"],
        "warnings": [],
    }


def test_a_row_does_not_depend_on_its_batch(api):
    x, y = blobs(n_rows=300)
    version = api.train(api.matrix(x, y))
    batch = api.decision(version, np.vstack([x, x * 1e6]))
    assert_allclose(api.decision(version, x[:1]), batch[:1], rtol=0, atol=1e-9)


def test_a_missing_value_takes_the_training_median(api):
    version = api.train(api.table(x=[0, 1, 2, 3, 50], y="aaabb"))
    assert_array_equal(
        api.decision(version, [[1], [None], [3]]), api.decision(version, [[1], [2], [3]])
    )


def test_no_rows_give_no_predictions(api, version):
    assert api.predict(version, [], outputs=["decision"])["decision"] == []


def test_other_keys_warn_only_if_training_never_saw_them(api, version):
    assert api.predict(version, [{"width": 1, "age": 2, "name": "x", "y": "a"}])["warnings"] == []
    reply = api.predict(version, [{"width": 1, "age": 2, "hieght": 3}])
    assert "'hieght'" in warnings_of(reply)["unknown_columns"]


def test_keep_echoes_values_as_given(api, version):
    rows = [{"id": 2**63 - 1, "width": 1, "age": 2}, {"id": "007", "width": 1, "age": 2}]
    reply = api.predict(version, rows, keep=["id"])
    assert (reply["kept"], reply["warnings"]) == ([{"id": 2**63 - 1}, {"id": "007"}], [])


def test_paging_through_a_dataset(api, people, version):
    first = api.predict(version, dataset=people, limit=3, keep=["name"])
    assert (first["predictions"], first["next_offset"]) == (list("aab"), 3)
    last = api.predict(version, dataset=people, offset=3, limit=3, keep=["name"])
    assert (last["predictions"], last["kept"]) == (["b"], [{"name": "s"}])
    assert "next_offset" not in last
    assert api.predict(version, dataset=people, offset=10)["predictions"] == []


@pytest.mark.parametrize(
    ("fields", "code", "mention"),
    [
        ({"rows": [[1, 2], {"width": 1}]}, "missing_feature", "Row 1 lacks the feature 'age'"),
        ({"rows": [[1, 2], [1]]}, "invalid_row", "Row 1"),
        ({"rows": [[1, 2], [1, "NaN"]]}, "invalid_value", "Row 1, column 'age'"),
        ({"rows": [[1, "1e999"]]}, "invalid_value", "column 'age'"),
        ({"rows": [[True, 2]]}, "invalid_value", "column 'width'"),
        ({"rows": [[{}, 2]]}, "invalid_value", "column 'width'"),
        ({"rows": [{"width": 1, "age": 2, "k": []}], "keep": ["k"]}, "invalid_value", "'k'"),
        ({"rows": [1, 2]}, "invalid_request", "rows[0]"),
        ({"rows": [[1, 2]], "columns": ["age", "age"]}, "invalid_request", "'age'"),
        ({"rows": [[1, 2]], "keep": ["id"]}, "unknown_column", "'id'"),
        ({"rows": [[1, 2]], "outputs": ["probability"]}, "invalid_request", "learner.probability"),
        ({"rows": [[1, 2]], "threshold": 0.3}, "invalid_request", "learner.probability"),
        ({"rows": [[1, 2]], "dataset": "ds_1"}, "invalid_request", "either"),
        ({"rows": [[1, 2]], "limit": 1}, "invalid_request", "`dataset`"),
        ({}, "invalid_request", "either"),
        ({"dataset": "ds_none"}, "unknown_dataset", "ds_none"),
    ],
)
def test_bad_rows_are_refused_by_place(api, version, fields, code, mention):
    refused(api.ask(version, **fields), 422, code, mention)


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999"])
def test_numbers_that_json_lacks(api, version, number):
    body = f'{{"model": "{version["model"]}", "rows": [[1, {number}]]}}'
    refused(api.post("/predict", content=body, headers=JSON), 422, "invalid_json", "finite")


def test_values_that_overflow(api):
    dataset = api.table(x=[0, 1e-3, 2e-3, 3e-3], y="aabb")
    version = api.train(dataset, learner={"kernel": {"type": "poly"}})
    refused(api.ask(version, [[0], [1e308]]), 422, "invalid_value", "Row 1, column 'x'")
    refused(api.ask(version, [[1e200]]), 422, "kernel_overflow")


def test_unknown_model_and_version(api, version):
    refused(api.ask(version, [[1, 2]], model="nobody"), 404, "model_not_found", "nobody")
    refused(api.ask(version, [[1, 2]], version=9), 404, "version_not_found", 9)
    refused(api.ask(version, [[1, 2]], version="beta"), 404, "version_not_found", "beta")


def test_threshold_speaks_of_the_positive_class(api):
    x, y = blobs(n_features=2)
    dataset = api.matrix(x, y)
    version = api.train(dataset, positive=0, learner={"probability": True})
    reply = api.predict(version, x, outputs=["probability"], threshold=0.2)
    probability = np.array(reply["probability"])
    assert_allclose(probability.sum(axis=1), 1)
    assert_array_equal(reply["predictions"], np.where(probability[:, 0] >= 0.2, 0, 1))
    assert_array_equal(api.predict(version, x)["predictions"], probability.argmax(axis=1))
    recall = api.evaluate(version, dataset, threshold=0.2)["metrics"]["recall"]
    assert recall == pytest.approx(np.mean(probability[y == 0, 0] >= 0.2))


def test_sparse_columns_never_shift(api):
    dataset = api.upload("1 0:1 1:5 3:7\n-1 1:-5 3:-1\n")["id"]
    version = api.train(dataset, target=None, learner={"kernel": LINEAR})
    assert [feature["name"] for feature in version["features"]] == ["0", "1", "3"]
    expected = api.decision(version, [[0, 0, 7]])
    assert_allclose(api.decision(version, [{"3": 7}]), expected)
    for text in ("1 3:7", "1 2:9 3:7 8:1", "3,label\n7,1"):
        assert_allclose(api.decision(version, dataset=api.upload(text)["id"]), expected)
    more = api.predict(version, dataset=api.upload("1 2:9 3:7 8:1")["id"])
    assert "'2', '8'" in warnings_of(more)["unknown_columns"]
    refused(api.ask(version, [{}, {"3": "x"}]), 422, "invalid_value", "Row 1, column '3'")


def test_evaluation_reports_labels_it_cannot_score(api, version):
    dataset = api.table(width=[10, 90, 90, 90], age=[70, 3, 3, 3], y=["a", "b", "b.", None])
    reply = api.evaluate(version, dataset)
    assert (reply["n_rows"], reply["classes"]) == (3, ["a", "b", "b."])
    assert reply["confusion"] == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert warnings_of(reply).keys() == {"missing_target", "unknown_labels"}
    unlabelled = {"dataset": api.table(width=[1], age=[2])}
    refused(api.post(f"{path_of(version)}/evaluate", json=unlabelled), 422, "invalid_target", "'y'")
