from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from solver import Basis
from svmd_core.exchange.svmd_file import write_svmd_file
from svmd_core.learners.svm.model import SvmModel
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.versions.description import Version
from tests.service.api import ok, path_of, refused, unique_name, warnings_of
from tests.service.stored import stored_pipeline, with_model

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (200, 2)) * [1, 10] + [0, 50]
VALUES = 100 + 20 * np.sin(2 * X[:, 0]) + X[:, 1] + RNG.normal(0, 1, 200)
LABELS = np.array(["low", "mid", "top"])[np.digitize(VALUES, [140, 160])]
NETWORK = {"type": "rbf_network"}


def activations(parameters, x):
    columns, basis = parameters["preprocess"]["columns"], parameters["basis"]
    scaled = (x - [c["center"] for c in columns]) * [c["factor"] for c in columns]
    rho = np.exp(-np.square(cdist(scaled, parameters["support_vectors"]) / basis["sigmas"]) / 2)
    return rho / rho.sum(axis=1, keepdims=True) if basis["normalized"] else rho


def update(api, version, dataset, **fields):
    body = {"dataset": dataset} | fields
    return api.post(f"{path_of(version)}/update", json=body, params={"wait": 100})


def reimport(api, file):
    return api.post(f"/models/{unique_name()}/import", files={"file": file})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"centers": "som", "normalized": True, "fit": "delta_rule", "epochs": 200},
        {"centers": "sample", "learn_centers": True, "learn_widths": True, "steps": 5},
    ],
)
def test_a_network_is_trained_described_served_and_exported(api, options):
    dataset = api.matrix(X, LABELS)
    version = api.train(dataset, learner=NETWORK | options)
    learner, parameters = version["learner"], api.parameters(version)
    assert (learner["task"], learner["n_centers"], version["n_support"]) == (
        "classification",
        29,
        29,
    )
    assert learner["sigma"] > 0 and version["training"]["converged"]
    assert (parameters["kernel"] is None) == bool(options) and parameters["support_rows"] is None

    rho, decision = activations(parameters, X), api.decision(version, X)
    diagnostics = ok(api.get(f"{path_of(version)}/diagnostics"))["machines"]
    for machine, f, figures in zip(parameters["machines"], decision.T, diagnostics, strict=True):
        a = np.multiply(machine["alphas"], machine["signs"])
        np.testing.assert_allclose(f, rho[:, machine["support"]] @ a + machine["b"], atol=1e-9)
        assert figures["empirical_risk"] == np.mean((f > 0) != (machine["positive"] == LABELS))
        assert figures["margin"] is None
        assert (figures["vc_dimension"] is None) == learner["learn_centers"]
    assert api.evaluate(version, dataset)["metrics"]["accuracy"] > 0.85

    refused(api.ask(version, X, outputs=["distance"]), 422, "invalid_request", "rbf_network")

    copy = ok(reimport(api, api.get(f"{path_of(version)}/export?format=svmd").content), 201)
    assert np.array_equal(api.decision(copy, X), decision)
    refused(api.get(f"{path_of(version)}/export?format=libsvm"), 422, "not_exportable")


def test_sparse_rows(api):
    lines = [f"{int(v > 150)} {i % 30 + 1}:1 99:{v / 50:.3f}" for i, v in enumerate(VALUES)]
    dataset = api.upload("\n".join(lines))["id"]
    version = api.train(dataset, target="label", learner=NETWORK, preprocess={"scale": "none"})
    assert api.predict(version, [{"3": 1, "99": 2.4}, {"3": 1, "99": 3.6}])["predictions"] == [0, 1]
    ok(reimport(api, api.get(f"{path_of(version)}/export?format=svmd").content), 201)
    assert ok(update(api, version, dataset))["status"] == "succeeded"


def test_cross_validation_equals_separate_fits(api):
    fold = np.arange(200) % 2
    grid = {"n_centers": [3, 30], "normalized": [False, True]}
    cv = {"fold_column": "fold", "grid": grid}
    result = api.crossval(api.matrix(X, VALUES, fold=fold), learner=NETWORK, cv=cv)["result"]
    assert len(result["candidates"]) == 4 and result["best"]["params"]["n_centers"] == 30
    learner = NETWORK | result["best"]["params"]
    version = api.train(api.matrix(X[fold == 1], VALUES[fold == 1]), learner=learner)
    alone = api.evaluate(version, api.matrix(X[fold == 0], VALUES[fold == 0]))
    assert result["best"]["scores"][0] == pytest.approx(alone["metrics"]["rmse"])


@pytest.mark.parametrize("folds", [3, "loo"])
def test_the_automatic_search_varies_sigma_and_ridge(api, folds):
    version = api.train(api.matrix(X, VALUES), learner=NETWORK, cv={"grid": "auto", "folds": folds})
    best, given = version["cv"]["best"], version["cv"]["candidates"][0]
    assert best["params"] == {name: version["learner"][name] for name in ("sigma", "ridge")}
    assert best["mean"] <= given["mean"] < version["cv"]["baseline"] / 5


def test_a_time_limit_ends_a_long_fit(api):
    learner = NETWORK | {"fit": "delta_rule", "epochs": 100_000}
    version = api.train(api.matrix(X, VALUES), learner=learner, time_limit=0.01)
    assert not version["training"]["converged"] and "time_limit" in warnings_of(version)


def test_a_network_warns_of_a_rare_class_and_of_constant_features(api):
    rare = api.train(api.matrix(X, np.arange(200) < 3), learner=NETWORK)
    assert list(warnings_of(rare)) == [
        "imbalanced_classes",
        "class_never_predicted",
        "constant_model",
    ]
    assert "`weight`" in warnings_of(rare)["imbalanced_classes"]
    constant = api.train(api.table(x=[1, 1, 1, 1], y="aabb"), learner=NETWORK)
    assert set(warnings_of(constant)) == {
        "constant_features",
        "class_never_predicted",
        "constant_model",
    }


def test_what_does_not_suit_a_network_is_refused_at_submit(api):
    dataset = api.matrix(X, LABELS)
    for learner, spec, mention in (
        ({"n_centers": 201}, {}, "200 rows"),
        ({"n_centers": 10**6}, {}, "`learner.n_centers`"),
        ({"C": 1}, {}, "c_svc"),
        ({"gamma": 1}, {}, "`learner.sigma`"),
        ({}, {"warm_start": 1}, "update"),
        ({}, {"cv": {"grid": "guide"}}, "auto"),
        ({}, {"cv": {"grid": {"gamma": [1]}}}, "gamma"),
        ({}, {"cv": {"grid": {"task": ["regression"]}}}, "task"),
        ({}, {"cv": {"grid": {"n_centers": [5, 201]}}}, "200 rows"),
        ({"fit": "delta_rule"}, {"cv": {"folds": "loo"}}, "least_squares"),
    ):
        response = api.submit(dataset, learner=NETWORK | learner, **spec)
        refused(response, 422, "invalid_request", mention)
    refused(api.submit(dataset, learner=NETWORK | {"task": "regression"}), 422, "invalid_target")


def test_an_update_equals_least_squares_on_all_rows(api):
    weights = RNG.uniform(0.5, 2, 200)
    old = api.matrix(X[:60], VALUES[:60], w=weights[:60])
    first = api.train(old, learner=NETWORK, weight="w")
    before = api.decision(first, X)
    ok(api.delete(f"/datasets/{old}"), 204)
    refused(update(api, first, api.matrix(X, VALUES)), 422, "unknown_column", "'w'")

    job = ok(update(api, first, new := api.matrix(X[60:], VALUES[60:], w=weights[60:])))
    second = job["result"]
    assert (job["kind"], job["model"]) == ("update", first["model"])
    assert [second[k] for k in ("version", "updated_from", "dataset", "n_rows")] == [2, 1, new, 140]
    rho = activations(api.parameters(first), X)
    expected = Ridge(first["learner"]["ridge"]).fit(rho, VALUES, weights).predict(rho)
    np.testing.assert_allclose(api.predict(second, X)["predictions"], expected, rtol=1e-8)
    assert np.array_equal(api.decision(first, X), before)


def test_a_delta_rule_update_follows_new_labels_and_is_idempotent(api):
    first = api.train(api.matrix(X, LABELS), learner=NETWORK | {"fit": "delta_rule", "epochs": 50})
    rows = X[LABELS == "top"]
    dataset = api.matrix(rows, ["low"] * len(rows))
    replies = [
        api.post(
            f"/models/{first['model']}/versions/latest/update?wait=100",
            json={"dataset": dataset},
            headers={"Idempotency-Key": first["model"]},
        )
        for _ in range(2)
    ]
    assert ok(replies[0]) == ok(replies[1])
    assert set(api.predict(ok(replies[0])["result"], rows)["predictions"]) == {"low"}

    refused(update(api, first, dataset, memory=0.5), 422, "invalid_request", "`memory`")
    refused(update(api, first, api.matrix(X[:1], ["new"])), 422, "unknown_class", "'new'")
    refused(update(api, first, api.table(x0=[1], y=["low"])), 422, "missing_feature", "'x1'")
    refused(update(api, first | {"version": 9}, dataset), 404, "version_not_found")
    warm = api.submit(api.matrix(X, LABELS), model=first["model"], warm_start=1)
    refused(warm, 422, "invalid_request", "is a network")
    svm = api.train(api.matrix(X, LABELS))
    refused(update(api, svm, dataset), 422, "invalid_request", "rbf_network", "warm_start")


def test_a_file_with_a_damaged_network_is_refused(api):
    version = api.train(api.matrix(X, VALUES), learner=NETWORK | {"n_centers": 3})
    pipeline = stored_pipeline(api, version)

    def with_basis(basis):
        return with_model(pipeline, expansion=replace(pipeline.model.expansion, basis=basis))

    for damaged, part in (
        (replace(pipeline, model=SvmModel(pipeline.model.expansion, None)), "`learner`"),
        (with_basis(Basis(np.ones(2), False)), "widths"),
        (with_basis(Basis(np.zeros(3), False)), "widths"),
        (with_basis(Basis(np.full(3, 77.0), False)), "kernel"),
        (with_model(pipeline, gram=None), "normal equations"),
        (with_model(pipeline, gram=np.ones((3, 3))), "normal equations"),
    ):
        file = write_svmd_file(Version.model_validate(version), dump_pipeline(damaged))
        refused(reimport(api, file), 422, "invalid_file", part)
