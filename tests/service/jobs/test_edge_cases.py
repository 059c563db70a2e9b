"""Small inputs of the kinds that break SVM tools, with answers worked by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.service.api import LINEAR, ok, refused, unique_name, warnings_of
from tests.service.oracle import blobs

XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]


def column(values):
    return [[value] for value in values]


def failure(api, dataset, **learner):
    """The error of a job that must fail and store nothing."""
    job = api.run(dataset, learner=learner, preprocess={"scale": "none"})
    assert (job["status"], job["result"], job["attempts"]) == ("failed", None, 1)
    refused(api.get(f"/models/{job['model']}"), 404, "model_not_found")
    return job["error"]


def test_linear_hard_margin(api):
    dataset = api.matrix([[1, 1], [3, 2], [-1, -1], [-2, -4]], [1, 1, -1, -1])
    parameters = api.parameters(api.train_unscaled(dataset, type="hard_margin", kernel=LINEAR))
    (machine,) = parameters["machines"]
    assert parameters["support_rows"] == [0, 2]
    assert machine["alphas"] == pytest.approx([0.25, 0.25], abs=1e-3)
    assert machine["b"] == pytest.approx(0, abs=1e-3)
    w = np.multiply(machine["alphas"], machine["signs"]) @ parameters["support_vectors"]
    assert_allclose(w, [0.5, 0.5], atol=1e-3)


def test_xor(api):
    dataset = api.matrix(*XOR)
    kernel = {"type": "poly", "degree": 2, "gamma": 1}
    version = api.train_unscaled(dataset, type="hard_margin", kernel=kernel, tol=1e-6)
    assert api.parameters(version)["machines"][0]["alphas"] == pytest.approx([1 / 8] * 4, abs=1e-5)
    assert_allclose(api.decision(version, [[2, 3]]), [[-6]], atol=1e-4)
    error = failure(api, dataset, type="hard_margin", kernel=LINEAR)
    assert error["code"] == "not_separable" and "c_svc" in error["detail"]


def test_a_large_offset_costs_no_precision(api):
    x = [1760000000 + step for step in (0, 10, 20, 30)]
    version = api.train_unscaled(api.table(x=x, y="aabb"), kernel={"gamma": 0.01})
    assert_allclose(api.decision(version, column(x))[:, 0], [-1, -0.8595, 0.8595, 1], atol=2e-3)


def test_a_badly_scaled_polynomial_is_right_or_says_to_scale(api):
    x = [[3, 70000], [4, 70000], [5, 70000], [6, 70000]]
    kernel = {"type": "poly", "degree": 2, "gamma": 1, "coef0": 0}
    version = api.train_unscaled(api.matrix(x, "aabb"), kernel=kernel)
    right = api.predict(version, x)["predictions"] == list("aabb")
    assert right or "scale" in warnings_of(version)["stalled"]


def test_a_huge_c_ends(api):
    version = api.train_unscaled(api.table(x=range(4), y="abab"), C=1e10, kernel=LINEAR)
    if version["training"]["converged"]:
        decision = api.decision(version, column(range(4)))[:, 0]
        assert_allclose(decision, [-1, -1 / 3, 1 / 3, 1], atol=1e-2)
    else:
        assert "stalled" in warnings_of(version)


def test_contradictory_duplicates(api):
    version = api.train_unscaled(api.table(x=[2, 2], y="ab"), C=5)
    assert api.parameters(version)["machines"][0]["alphas"] == pytest.approx([5, 5])
    assert_allclose(api.decision(version, [[2]]), [[0]], atol=1e-9)


def test_negative_curvature(api):
    dataset = api.table(x=[1, 3], y="ab")
    version = api.train_unscaled(dataset, kernel={"type": "sigmoid", "gamma": 1})
    assert api.parameters(version)["machines"][0]["alphas"] == pytest.approx([1, 1])


def test_kernel_overflow(api):
    dataset = api.table(x=[1000, 2000, 3000, 4000], y="aabb")
    error = failure(api, dataset, kernel={"type": "poly", "degree": 60, "gamma": 1})
    assert error["code"] == "kernel_overflow"


def test_regression_without_support_vectors(api):
    version = api.train_unscaled(api.table(x=range(3), y=[2, 2.1, 2.6]), epsilon=0.5)
    assert version["n_support"] == 0 and "no_support_vectors" in warnings_of(version)
    assert api.predict(version, [[7]])["predictions"] == pytest.approx([2.3])
    assert api.parameters(version)["support_vectors"] == []


@pytest.mark.parametrize(("x", "nu"), [(range(10), 1e-5), ([3] * 10, 0.5)])
def test_one_class_keeps_some_training_rows(api, x, nu):
    version = api.train_unscaled(api.table(x=x, y=[1] * 10), type="one_class", nu=nu)
    assert 1 in api.predict(version, column(x))["predictions"]


def test_infeasible_nu_names_the_largest_feasible(api):
    error = failure(api, api.table(x=range(10), y="a" * 9 + "b"), type="nu_svc", nu=0.5)
    assert error["code"] == "infeasible_nu" and "0.2" in error["detail"]


def test_two_jobs_at_once_with_one_seed_give_one_model(api):
    dataset = api.matrix(*blobs(n_rows=1500, n_classes=3))
    spec = {"model": unique_name(), "seed": 7, "learner": {"probability": True}}
    jobs = [ok(api.submit(dataset, **spec), 202) for _ in range(2)]
    first, second = (api.job(job["id"], wait=60)["result"] for job in jobs)
    assert {first["version"], second["version"]} == {1, 2}
    assert api.parameters(first) == api.parameters(second)


def test_probabilities_agree_with_labels_under_a_tiny_c(api):
    x = [0, 1, 8, 9]
    version = api.train_unscaled(api.table(x=x, y="aabb"), C=0.001, kernel=LINEAR, probability=True)
    reply = api.predict(version, column(x), outputs=["probability"])
    assert reply["predictions"] == list("aabb")
    assert np.argmax(reply["probability"], axis=1).tolist() == [0, 0, 1, 1]


def test_identical_rows_are_a_coin_toss(api):
    version = api.train_unscaled(api.table(x=[1] * 6, y="aaabbb"), probability=True)
    reply = api.predict(version, [[1]], outputs=["probability"])
    assert_allclose(reply["probability"], [[0.5, 0.5]], atol=0.05)


@pytest.mark.parametrize("names", ["abc", "bca", "cab"])
def test_a_tied_vote_does_not_depend_on_class_names(api, names):
    x = [[5, 3], [4, 0], [1, 3], [5, 0], [0, 1], [4, 5]]
    version = api.train_unscaled(api.matrix(x, np.repeat(list(names), 2)), kernel=LINEAR)
    assert api.predict(version, [[1, 0]])["predictions"] == [names[1]]


def test_a_class_whose_rows_all_weigh_nothing(api):
    dataset = api.table(x=[0, 1, 5, 6, 10, 11], y="aabbcc", w=[0, 0, 1, 1, 1, 1])
    learner = {"class_weight": {"a": 2}}
    version = api.train(dataset, weight="w", learner=learner, preprocess={"scale": "none"})
    assert "'a'" in warnings_of(version)["class_dropped"]
    assert api.predict(version, [[5], [11]])["predictions"] == ["b", "c"]
    assert min(api.parameters(version)["support_rows"]) >= 2


@pytest.mark.parametrize("y", [list("aabbabab"), [0.5, 1, 4, 2, 8, 3, 1, 9]])
def test_weight_three_is_the_row_three_times(api, y):
    x, rows = [0, 1, None, 3, 40, 5, 6, 7], [0, 1, 2, 3, 4, 4, 4, 5, 6, 7]
    learner = {"tol": 1e-8} | ({"class_weight": "balanced"} if "a" in y else {})
    weighted = api.table(x=x, y=y, w=np.bincount(rows))
    repeated = api.table(x=[x[row] for row in rows], y=[y[row] for row in rows])
    assert_allclose(
        api.decision(api.train(weighted, weight="w", learner=learner), column(x)),
        api.decision(api.train(repeated, learner=learner), column(x)),
        atol=1e-6,
    )


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([False, False, True, True], [False, True]),
        ([1, 1.0, 2, 2], [1, 2]),
        (["10", "10", "9", "9"], ["10", "9"]),
        (["=1+1", "=1+1", "猫 ", "猫 "], ["=1+1", "猫 "]),
    ],
)
def test_labels_come_back_in_the_type_they_were_given(api, y, classes):
    version = api.train(api.table(x=[0, 1, 8, 9], y=y))
    reply = api.predict(version, [[0], [9]])
    assert repr(reply["predictions"]) == repr(reply["classes"]) == repr(classes)


def test_rows_without_a_target_are_dropped_and_counted(api):
    version = api.train(api.table(x=range(6), y=[None, "a", "a", None, "b", "b"]))
    assert "2 of 6" in warnings_of(version)["missing_target"]
    assert api.parameters(version)["support_rows"] == [1, 2, 4, 5]


def test_a_class_that_looks_like_a_gap_is_pointed_out(api):
    version = api.train(api.upload("x,y\n0,a\n1,b\n2,NA\n")["id"])
    assert "'NA'" in warnings_of(version)["suspicious_class"]
