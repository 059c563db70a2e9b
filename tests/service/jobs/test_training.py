"""Every learner and kernel through HTTP, against scikit-learn (LIBSVM) and plain float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler

from tests.service.api import refused, warnings_of
from tests.service.oracle import blobs, decision_values, dual_objective, wave

TIGHT = 1e-6


def standardised(x):
    return StandardScaler().fit_transform(x)


@pytest.mark.parametrize(
    "kernel",
    [
        {"type": "linear"},
        {"type": "poly", "gamma": 0.3, "degree": 3, "coef0": 1},
        {"type": "poly", "gamma": 0.3, "degree": 2, "coef0": 0},
        {"type": "rbf", "gamma": 0.3},
        {"type": "sigmoid", "gamma": 0.02, "coef0": -0.5},
    ],
)
def test_kernels_reach_the_optimum_and_predict_from_their_parameters(api, kernel):
    x, y = blobs()
    dataset = api.matrix(x, y)
    version = api.train(dataset, learner={"C": 5, "kernel": kernel})
    options = {name: value for name, value in kernel.items() if name != "type"}
    peer = svm.SVC(C=5, kernel=kernel["type"], tol=TIGHT, **options).fit(standardised(x), y)
    assert version["training"]["objective"] == pytest.approx(dual_objective(peer, kernel), rel=1e-4)
    expected = decision_values(api.parameters(version), api.rows(dataset))
    assert_allclose(api.decision(version, x), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        ({"type": "c_svc", "class_weight": {"1": 3}}, svm.SVC(class_weight={1: 3})),
        ({"type": "nu_svc", "nu": 0.4}, svm.NuSVC(nu=0.4)),
        ({"type": "hard_margin"}, svm.SVC(C=1e9)),
        ({"type": "one_class", "nu": 0.2}, svm.OneClassSVM(nu=0.2)),
    ],
)
def test_classifiers_agree_with_libsvm(api, learner, peer):
    x, y = blobs(n_rows=60)
    version = api.train(api.matrix(x, y), learner=learner | {"tol": TIGHT})
    peer.set_params(tol=TIGHT).fit(standardised(x), y)
    expected = peer.decision_function(standardised(x))
    assert_allclose(api.decision(version, x)[:, 0], expected, atol=1e-3)
    clear = np.abs(expected) > 1e-3
    assert api.predict(version, x[clear])["predictions"] == list(
        peer.predict(standardised(x))[clear]
    )


def test_balanced_class_weights(api):
    x, y = blobs(n_classes=8)
    y = y == 0
    dataset = api.matrix(x, y)
    assert "class_weight" in warnings_of(api.train(dataset))["imbalanced_classes"]
    version = api.train(dataset, learner={"class_weight": "balanced", "tol": TIGHT})
    assert version["warnings"] == []
    peer = svm.SVC(class_weight="balanced", tol=TIGHT).fit(standardised(x), y)
    assert_allclose(
        api.decision(version, x)[:, 0], peer.decision_function(standardised(x)), atol=1e-3
    )


def test_multiclass_schemes(api):
    x, y = blobs(n_classes=3)
    dataset, z = api.matrix(x, y), standardised(x)
    pairs = api.train(dataset, learner={"tol": TIGHT})
    machines = api.parameters(pairs)["machines"]
    assert [(m["negative"], m["positive"]) for m in machines] == [(0, 1), (0, 2), (1, 2)]
    peer = svm.SVC(tol=TIGHT, decision_function_shape="ovo").fit(z, y)
    assert_allclose(api.decision(pairs, x), -peer.decision_function(z), atol=1e-3)

    rest = api.train(dataset, learner={"tol": TIGHT, "multiclass": "ovr"})
    peer = OneVsRestClassifier(svm.SVC(tol=TIGHT)).fit(z, y)
    assert_allclose(api.decision(rest, x), peer.decision_function(z), atol=1e-3)
    assert api.predict(rest, x)["predictions"] == peer.predict(z).tolist()


@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        ({"C": 3, "epsilon": 0.05}, svm.SVR(C=3, epsilon=0.05, tol=TIGHT)),
        ({"type": "nu_svr", "C": 3, "nu": 0.3}, svm.NuSVR(C=3, nu=0.3, tol=TIGHT)),
    ],
)
@pytest.mark.parametrize("scale_target", [True, False])
def test_regression_answers_in_the_targets_units(api, learner, peer, scale_target):
    x, y = wave()
    version = api.train(
        api.matrix(x, y),
        learner=learner | {"tol": TIGHT},
        preprocess={"scale_target": scale_target},
    )
    center, spread = (y.mean(), y.std()) if scale_target else (0, 1)
    peer.fit(standardised(x), (y - center) / spread)
    expected = center + spread * peer.predict(standardised(x))
    assert_allclose(api.predict(version, x)["predictions"], expected, atol=0.02)
    scaling = api.parameters(version)["preprocess"]["target"]
    assert scaling == pytest.approx({"center": center, "spread": spread})


def test_every_default_is_resolved_in_the_version(api):
    dataset = api.matrix(*blobs())
    assert api.train(dataset, learner=None, seed=None)["learner"] == {
        "type": "c_svc",
        "kernel": {"type": "rbf", "gamma": pytest.approx(1 / 4)},
        "tol": 0.001,
        "multiclass": "ovo",
        "class_weight": None,
        "probability": False,
        "C": 1,
    }
    by_sigma = api.train(dataset, learner={"kernel": {"sigma": 2}})
    assert by_sigma["learner"]["kernel"] == {"type": "rbf", "gamma": 1 / 8}


@pytest.mark.parametrize(
    ("y", "learner", "warned"),
    [
        ([0, 1] * 6, "c_svc", False),
        ([1, 2, 3] * 4, "c_svc", True),
        (range(12), "epsilon_svr", False),
        ([0.5, 1.5] * 6, "epsilon_svr", False),
    ],
)
def test_the_target_chooses_the_learner(api, y, learner, warned):
    version = api.train(api.table(x=range(12), y=y))
    assert version["learner"]["type"] == learner
    assert ("task_guessed" in warnings_of(version)) == warned


def test_one_class_needs_no_target(api):
    dataset = api.table(x=np.linspace(-1, 1, 50))
    version = api.train(dataset, target=None, learner={"type": "one_class", "nu": 0.2})
    assert api.predict(version, [[0.8], [50]])["predictions"][1] == -1
    assert 0 < api.evaluate(version, dataset)["metrics"]["outlier_share"] < 0.5


def test_a_time_limit_gives_an_unconverged_version(api):
    rng = np.random.default_rng(0)
    dataset = api.matrix(rng.normal(size=(4000, 3)), rng.integers(2, size=4000))
    job = api.run(dataset, learner={"C": 1e5}, time_limit=0.01)
    assert job["result"]["training"]["converged"] is False
    assert "time_limit" in warnings_of(job) and job["warnings"] == job["result"]["warnings"]


@pytest.fixture(scope="module")
def small(api):
    return api.table(
        x=range(4), y="aabb", one="aaaa", w=[1, -1, 1, 1], zero=[0] * 4, gap=[None] * 4
    )


@pytest.mark.parametrize(
    ("spec", "code", "mention"),
    [
        ({"lerner": {}}, "invalid_request", "`lerner`"),
        ({"lerner": None}, "invalid_request", "`lerner`"),
        ({"learner": {"c": 1}}, "invalid_request", "`learner.c`"),
        ({"learner": {"type": "nu_svc", "C": 1}}, "invalid_request", "`learner.C`"),
        ({"learner": {"epsilon": 1}}, "invalid_request", "`learner.epsilon`"),
        ({"learner": {"type": "svm"}}, "invalid_request", "c_svc, hard_margin"),
        ({"learner": {"C": 0}}, "invalid_request", "`learner.C`"),
        ({"learner": {"C": 1e308}}, "invalid_request", "at most 1e+100"),
        ({"learner": {"C": "1"}}, "invalid_request", "`learner.C`"),
        ({"learner": {"kernel": "rbf"}}, "invalid_request", "`learner.kernel`"),
        ({"learner": {"kernel": {"degree": 2}}}, "invalid_request", "`learner.kernel.degree`"),
        ({"learner": {"kernel": {"gamma": -1}}}, "invalid_request", "`learner.kernel.gamma`"),
        ({"learner": {"kernel": {"gamma": 1, "sigma": 1}}}, "invalid_request", "not both"),
        ({"learner": {"class_weight": {"c": 2}}}, "unknown_class", "'c'"),
        ({"learner": {"class_weight": {"a": 0}}}, "invalid_request", "class_weight"),
        ({"learner": {"type": "epsilon_svr"}}, "invalid_target", "numeric"),
        ({"model": "../up"}, "invalid_request", "`model`"),
        ({"target": None}, "invalid_request", "`target`"),
        ({"target": "z"}, "unknown_column", "'z'"),
        ({"target": "one"}, "single_class", "'a'"),
        ({"target": "gap"}, "no_rows", "target"),
        ({"features": ["x"], "exclude": ["w"]}, "invalid_request", "not both"),
        ({"features": ["x", "y"]}, "invalid_request", "'y'"),
        ({"exclude": ["nope"]}, "unknown_column", "'nope'"),
        ({"exclude": ["x", "one", "w", "zero", "gap"]}, "no_features", "features"),
        ({"weight": "w"}, "invalid_weight", "row 1"),
        ({"weight": "zero"}, "no_rows", "weight"),
        ({"positive": "c"}, "unknown_class", "'c'"),
        ({"cv": {"folds": 5}}, "invalid_request", "4 rows"),
        ({"cv": {"folds": 2, "metric": "rmse"}}, "invalid_request", "accuracy"),
    ],
)
def test_a_bad_request_is_refused_at_submit(api, small, spec, code, mention):
    refused(api.submit(small, **spec), 422, code, mention)


def test_an_unknown_dataset_is_refused_at_submit(api):
    refused(api.submit("ds_none"), 422, "unknown_dataset", "ds_none")


@pytest.mark.parametrize(
    ("learner", "remedy"),
    [
        ({"nu": 0.2}, "set `learner.type` to nu_svc or nu_svr or one_class"),
        ({"type": "nu_svc", "C": 2}, "set `learner.type` to c_svc or epsilon_svr or nu_svr"),
        ({"kernel": {"degree": 2}}, "set `learner.kernel.type` to poly"),
        ({"gamma": 1}, "move it into `learner.kernel`"),
        ({"cost": 1}, "check its spelling"),
        ({"class_weight": {"1": 2, "1.0": 3}}, "names a class twice"),
    ],
)
def test_a_misplaced_learner_field_comes_with_its_remedy(api, learner, remedy):
    dataset = api.table(x=range(4), y=[1, 1, 2, 2])
    refused(api.submit(dataset, learner=learner), 422, "invalid_request", remedy)
