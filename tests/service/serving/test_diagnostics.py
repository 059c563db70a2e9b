from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from svmd_core.exchange.svmd_file import write_svmd_file
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.versions.description import Version
from tests.service.api import LINEAR, ok, path_of, refused, unique_name, warnings_of
from tests.service.stored import stored_pipeline, with_model
from tests.solver.truth import kernel_matrix
from tests.svmd_core.pipeline.test_storage_formats import load

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
VALUES = X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(0, 0.4, 120)
CLASSES = np.digitize(VALUES, [-0.6, 0.6])
WEIGHTS = RNG.uniform(0.5, 2, 120)
RBF = {"kernel": {"type": "rbf", "gamma": 0.5}, "tol": 1e-8}
PEER = {"gamma": 0.5, "tol": 1e-8}
UNSCALED = {"preprocess": {"scale": "none"}}
SLOW = {"C": 1e9, "kernel": {"gamma": 0.01}}
CAPACITY = ("radius", "vc_dimension", "vc_confidence", "vc_bound", "vc_vacuous")


def diagnostics(api, version, **query):
    return ok(api.get(f"{path_of(version)}/diagnostics", params=query))


def w_norm(peer):
    k = np.exp(-0.5 * cdist(peer.support_vectors_, peer.support_vectors_, "sqeuclidean"))
    return float(peer.dual_coef_[0] @ k @ peer.dual_coef_[0]) ** 0.5


def test_the_worked_hard_margin(api):
    dataset = api.matrix([[1, 1], [3, 2], [-1, -1], [-2, -4]], [1, 1, -1, -1])
    version = api.train_unscaled(dataset, type="hard_margin", kernel=LINEAR)
    ok(api.delete(f"/datasets/{dataset}"), 204)
    reply = diagnostics(api, version)
    [machine] = reply["machines"]
    assert machine["w"] == pytest.approx([0.5, 0.5])
    expected = {
        "margin": 8**0.5,
        "n_free": 2,
        "n_bounded": 0,
        "slack_sum": 0,
        "empirical_risk": 0,
        "radius": 61**0.5 / 2,  # (3, 2) and (−2, −4) are opposite; neither is a support vector.
        "vc_dimension": 3,
        "vc_confidence": ((3 * (np.log(8 / 3) + 1) + np.log(80)) / 4) ** 0.5,
        "vc_vacuous": True,
        "loo_bound": 0.5,
    }
    assert {name: machine[name] for name in expected} == pytest.approx(expected)
    distance = api.predict(version, [[3, 2], [-1, -1]], outputs=["distance"])["distance"]
    assert np.ravel(distance) == pytest.approx([5 / 2**0.5, -(2**0.5)])
    assert reply["mercer"]["positive_semidefinite"]
    assert sum(reply["mercer"]["eigenvalues"]) == pytest.approx(2 + 13 + 2 + 20)
    assert "vacuous" in reply["notes"][0] and "vc_bound" in reply["estimates"]
    assert "radius" not in reply["estimates"]


@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        ({"type": "c_svc", "C": 2}, SVC(C=2, **PEER)),
        ({"type": "c_svc", "C": 2, "multiclass": "ovr"}, SVC(C=2, **PEER)),
        ({"type": "nu_svc", "nu": 0.6}, NuSVC(nu=0.6, **PEER)),
    ],
)
def test_each_machine_against_libsvm_on_its_own_rows(api, learner, peer):
    # scikit-learn's ν does not count weights as copies, so there only a common one is compared.
    weights = np.full(120, 3.0) if learner["type"] == "nu_svc" else WEIGHTS
    dataset = api.matrix(X, CLASSES, w=weights)
    version = api.train(dataset, learner=learner | RBF, weight="w", **UNSCALED)
    for machine in diagnostics(api, version, top=3)["machines"]:
        sides = (machine["positive"], machine["negative"])
        rows = np.flatnonzero(np.isin(CLASSES, sides) | (machine["negative"] is None))
        y = np.where(CLASSES[rows] == machine["positive"], 1, -1)
        peer.fit(X[rows], y, weights[rows] if learner["type"] == "c_svc" else None)
        margins = y * peer.decision_function(X[rows])
        assert machine["margin"] == pytest.approx(2 / w_norm(peer), rel=1e-4)
        assert machine["slack_sum"] == pytest.approx(np.maximum(1 - margins, 0).sum(), rel=1e-4)
        assert machine["empirical_risk"] == np.mean(margins < 0)
        assert machine["n_bounded"] == np.sum(margins < 1 - 1e-4)
        assert machine["n_free"] == np.sum(np.abs(margins - 1) < 1e-4)
        assert machine["loo_bound"] == len(peer.support_) / len(rows)
        worst = [slack["row"] for slack in machine["largest_slacks"]]
        assert worst == rows[np.argsort(margins)[:3]].tolist()
        h = np.ceil((machine["radius"] * w_norm(peer)) ** 2) + 1
        assert machine["vc_dimension"] == h and "w" not in machine
        assert (machine["vc_bound"] is None) == (h >= len(rows))


def test_regression_has_a_tube_and_no_margin_or_bounds(api):
    dataset = api.matrix(X, VALUES)
    for learner, peer in (
        ({"type": "epsilon_svr", "epsilon": 0.3}, SVR(epsilon=0.3, **PEER)),
        ({"type": "nu_svr"}, NuSVR(**PEER)),
    ):
        [machine] = diagnostics(api, api.train_unscaled(dataset, **learner, **RBF))["machines"]
        residuals = np.abs(VALUES - peer.fit(X, VALUES).predict(X))
        free = np.abs(peer.dual_coef_[0]) < 1
        slacks = np.maximum(residuals - residuals[peer.support_[free]].mean(), 0)
        assert machine["slack_sum"] == pytest.approx(slacks.sum(), rel=1e-4)
        assert machine["largest_slacks"][0]["row"] == slacks.argmax()
        assert (machine["n_free"], machine["n_bounded"]) == (free.sum(), (~free).sum())
        assert machine["w_norm"] == pytest.approx(w_norm(peer), rel=1e-4)
        assert {machine[k] for k in ("margin", "empirical_risk", "loo_bound", *CAPACITY)} == {None}


def test_one_class_has_its_margin_from_the_origin(api):
    version = api.train_unscaled(api.matrix(X, [1] * 120), type="one_class", nu=0.2, **RBF)
    [machine] = diagnostics(api, version)["machines"]
    peer = OneClassSVM(nu=0.2, **PEER).fit(X)
    assert machine["margin"] == pytest.approx(-peer.intercept_[0] / w_norm(peer), rel=1e-5)
    assert machine["empirical_risk"] == np.mean(peer.decision_function(X) < -1e-5)
    assert machine["empirical_risk"] <= 0.2 <= machine["loo_bound"]
    assert {machine[name] for name in CAPACITY} == {None}


@pytest.mark.parametrize("y", [VALUES * 50 + 900, CLASSES > 0], ids=["regression", "classes"])
def test_w_in_the_units_of_the_original_columns(api, y):
    size, wood = X[:, 0] * 30 + 200, [["elm", "oak", None][i % 3] for i in range(120)]
    version = api.train(api.table(size=size, wood=wood, y=y), learner={"kernel": LINEAR})
    original = diagnostics(api, version)["machines"][0]["w_original"]
    per_unit, *per_wood = original["weights"]
    by_wood = {each.get("category"): each["weight"] for each in per_wood}
    rows = [[150.0, "elm"], [260.0, "oak"], [0.0, None]]
    reply = api.predict(version, rows, outputs=["decision"])
    expected = np.ravel(reply["decision"]) if version["classes"] else reply["predictions"]
    computed = [original["intercept"] + per_unit["weight"] * s + by_wood[w] for s, w in rows]
    assert computed == pytest.approx(expected)


def test_a_flipped_label_has_the_largest_slack_and_the_bound_says_something(api):
    x = np.random.default_rng(0).normal(size=(1001, 2))
    y = [None, *(x[1:, 0] > 0).tolist()]
    y[(flipped := int(x[:, 0].argmax()))] = False
    version = api.train(api.matrix(x, y), learner={"kernel": LINEAR})
    [machine] = (reply := diagnostics(api, version))["machines"]
    assert machine["largest_slacks"][0]["row"] == flipped and "radius" in reply["estimates"]
    assert machine["vc_confidence"] == pytest.approx(0.16398, abs=5e-6)
    assert machine["vc_bound"] == machine["empirical_risk"] + machine["vc_confidence"]
    assert machine["vc_vacuous"] is False
    assert diagnostics(api, version, delta=0.001)["machines"][0]["vc_bound"] > machine["vc_bound"]
    refused(api.get(f"{path_of(version)}/diagnostics?delta=1"), 422, "invalid_request", "`delta`")


def test_an_indefinite_kernel_has_no_margin(api):
    dataset = api.table(x=[1, 3], y="ab")
    version = api.train_unscaled(dataset, kernel={"type": "sigmoid", "gamma": 1})
    assert "-0.1214" in warnings_of(version)["indefinite_kernel"]
    reply = diagnostics(api, version)
    refused(api.ask(version, [[2]], outputs=["distance"]), 422, "invalid_request", "semi-definite")
    assert reply["mercer"]["positive_semidefinite"] is False
    assert reply["mercer"]["min_eigenvalue"] == pytest.approx(-0.1214, abs=5e-5)
    assert {reply["machines"][0][k] for k in ("margin", "w_norm", "loo_bound", *CAPACITY)} == {None}


def test_what_rests_on_a_sample_or_on_other_rows_says_so(api):
    passing = api.train_unscaled(api.table(x=[-1, 1], y="ab"), kernel={"type": "sigmoid"})
    assert any("on a sample" in note for note in diagnostics(api, passing)["notes"])
    pairs = diagnostics(api, api.train(api.matrix(X, CLASSES)))
    assert "radius" in pairs["estimates"]
    assert not any("on a sample" in note for note in pairs["notes"])


def test_models_without_a_hyperplane(api):
    flat = api.train_unscaled(api.table(x=[2, 2], y="ab"), C=5)
    [machine] = diagnostics(api, flat)["machines"]
    assert (machine["margin"], machine["empirical_risk"], machine["n_bounded"]) == (None, 0.5, 2)
    refused(api.ask(flat, [[2]], outputs=["distance"]), 422, "invalid_request", "‖w‖ is 0")
    empty = api.train_unscaled(api.table(x=[0, 1, 2], y=[2, 2.1, 2.6]), epsilon=0.5)
    [machine] = diagnostics(api, empty)["machines"]
    assert (machine["w_norm"], machine["slack_sum"], machine["n_free"]) == (0, 0, 0)


def test_a_fit_that_was_cut_short_claims_no_error_rate(api):
    reply = diagnostics(api, api.train(api.matrix(X, CLASSES > 0), time_limit=1e-9, learner=SLOW))
    assert {reply["machines"][0][k] for k in ("empirical_risk", "vc_bound", "loo_bound")} == {None}
    assert any("did not converge" in note for note in reply["notes"])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_support_vectors_alone_tell_nearly_the_same(api, n_classes):
    """As for a version in format 1, which has no record."""
    dataset = api.matrix(X, CLASSES % n_classes, w=WEIGHTS)
    version = api.train(dataset, learner=RBF, weight="w")
    pipeline = stored_pipeline(api, version)
    pipeline = load_pipeline(dump_pipeline(with_model(pipeline, record=None)))
    alone = diagnose(Version.model_validate(version), pipeline, DiagnosticsQuery())
    assert {"radius", "n_bounded"} <= set(alone.estimates)
    for full, own in zip(diagnostics(api, version)["machines"], alone.machines, strict=True):
        for name in ("margin", "n_free", "n_bounded", "slack_sum", "n_errors"):
            assert getattr(own, name) == full[name]
        assert own.empirical_risk == (full["empirical_risk"] if n_classes == 2 else None)
        assert 0.9 * full["radius"] < own.radius <= full["radius"] + 1e-6


@pytest.mark.parametrize("name", ["table", "sparse"])
def test_a_pipeline_in_format_1_has_distances(name):
    _, pipeline, decision = load(name)
    model, [machine] = pipeline.model.expansion, pipeline.model.machines
    vectors, beta = model.support_vectors[machine.support], machine.alphas * machine.signs
    norm = (beta @ kernel_matrix(model.kernel, vectors, vectors) @ beta) ** 0.5
    np.testing.assert_allclose(pipeline.model.distance(decision), decision / norm)


def test_the_figures_of_a_model_that_libsvm_trained(api, data_dir):
    file = (data_dir / "models/heart.model").read_bytes()
    version = ok(api.post(f"/models/{unique_name()}/import", files={"file": file}), 201)
    [machine] = diagnostics(api, version)["machines"]
    alphas = np.array(api.parameters(version)["machines"][0]["alphas"])
    assert (machine["n_bounded"], machine["n_free"]) == ((alphas == 1).sum(), (alphas < 1).sum())
    rows = api.upload((data_dir / "libsvm/heart_scale").read_bytes())["id"]
    assert machine["n_errors"] == round(
        270 * (1 - api.evaluate(version, rows)["metrics"]["accuracy"])
    )


def test_a_libsvm_model_and_an_svmd_file(api):
    version = api.train_unscaled(api.matrix(X, CLASSES % 2), **RBF)
    [full] = diagnostics(api, version)["machines"]
    for format in ("libsvm", "svmd"):
        file = api.get(f"{path_of(version)}/export", params={"format": format}).content
        imported = ok(api.post(f"/models/{unique_name()}/import", files={"file": file}), 201)
        [own] = diagnostics(api, imported)["machines"]
        for name in ("margin", "n_free", "n_bounded", "slack_sum", "n_errors"):
            assert own[name] == pytest.approx(full[name])
        distance = api.predict(imported, X[:3], outputs=["distance"])["distance"]
        np.testing.assert_allclose(distance, api.decision(version, X[:3]) / full["w_norm"])
        assert own == full if format == "svmd" else own["empirical_risk"] is None


def test_a_file_with_a_damaged_record_is_refused(api):
    version = api.train(api.matrix(X, VALUES))
    pipeline = stored_pipeline(api, version)
    for damage in (
        {"n_rows": None},
        {"n_rows": np.array([0])},
        {"n_bounded": np.array([1, 1])},
        {"radius": "1"},
        {"eigenvalues": np.array([np.nan])},
        {"support_targets": np.zeros(1)},
    ):
        data = dump_pipeline(with_model(pipeline, record=replace(pipeline.model.record, **damage)))
        file = write_svmd_file(Version.model_validate(version), data)
        response = api.post(f"/models/{unique_name()}/import", files={"file": file})
        refused(response, 422, "invalid_file", "training record")


def test_the_vc_bound_route(api):
    def bound(**body):
        return api.post("/theory/vc-bound", json={"h": 3, "m": 1000, "delta": 0.05} | body)

    expected = {"confidence": 0.16398, "bound": 0.26398, "vacuous": False}
    assert ok(bound(empirical_risk=0.1)) == pytest.approx(expected, abs=5e-6)
    assert ok(bound(h=999, delta=5e-324))["vacuous"]
    refused(bound(h=1000), 422, "invalid_request", "no bound")
    refused(bound(m=10**400), 422, "invalid_json")


def test_the_shatter_route(api):
    def shatter(points, **kernel):
        return api.post("/theory/shatter", json={"points": points, "kernel": kernel})

    xor = [[0, 0], [1, 1], [0, 1], [1, 0]]
    assert ok(shatter(xor[:3], **LINEAR))["shattered"] and ok(shatter(xor))["shattered"]
    assert ok(shatter(xor, **LINEAR)) == {
        "shattered": False,
        "counterexample": [1, 1, -1, -1],
        "n_labellings": 16,
        "n_separable": 14,
    }
    refused(shatter([[i] for i in range(13)]), 422, "invalid_request", "`points`", 12)
    refused(shatter([[1], [1, 2]]), 422, "invalid_request", "`points[1]`")
    refused(shatter(xor, type="poly", degree=13), 422, "invalid_request", "`kernel.degree`")
