"""Grids, folds of every kind, nesting and the automatic search, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    PredefinedSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmd_core.selection.folds import deal_rows
from tests.service.api import LINEAR, ok, refused, warnings_of
from tests.service.oracle import blobs, wave

TIGHT = {"tol": 1e-6}
UNSCALED = {"preprocess": {"scale": "none"}}


def peer_search(estimator, grid, fold_of, **options):
    pipeline = make_pipeline(StandardScaler(), estimator)
    prefix = pipeline.steps[-1][0]
    grid = {f"{prefix}__{name}": values for name, values in grid.items()}
    return GridSearchCV(pipeline, grid, cv=PredefinedSplit(fold_of), **options)


def fold_scores(search):
    return np.array([search.cv_results_[f"split{k}_test_score"] for k in range(search.n_splits_)]).T


@pytest.mark.parametrize(("n_classes", "metric"), [(2, "roc_auc"), (3, "f1_macro")])
def test_a_grid_on_given_folds_scores_as_grid_search_cv(api, n_classes, metric):
    x, y = blobs(n_rows=120, n_classes=n_classes)
    fold_of, grid = np.arange(120) // 30, {"C": [0.5, 4, 32], "gamma": [0.05, 0.5]}
    dataset = api.matrix(x, y, part=[f"part {k}" for k in fold_of])
    cv = {"fold_column": "part", "grid": grid, "metric": metric}
    version = api.train(dataset, cv=cv, learner=TIGHT)
    result = version["cv"]
    peer = peer_search(svm.SVC(break_ties=True, **TIGHT), grid, fold_of, scoring=metric).fit(x, y)

    assert np.array([c["scores"] for c in result["candidates"]]) == pytest.approx(fold_scores(peer))
    assert result["best"]["mean"] == pytest.approx(peer.best_score_)
    best = {name.removeprefix("svc__"): value for name, value in peer.best_params_.items()}
    assert result["best"]["params"] == best
    assert (version["learner"]["C"], version["learner"]["kernel"]["gamma"]) == tuple(best.values())
    assert "part" not in [feature["name"] for feature in version["features"]]
    assert api.predict(version, x)["predictions"] == peer.predict(x).tolist()

    predicted = cross_val_predict(peer.best_estimator_, x, y, cv=PredefinedSplit(fold_of))
    assert result["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    figures = [
        [c[name] for c in result["per_class"]] for name in ("precision", "recall", "f1", "n_rows")
    ]
    assert np.array(figures) == pytest.approx(
        np.array(metrics.precision_recall_fscore_support(y, predicted))
    )


def test_a_regression_grid_is_minimised(api):
    x, y = wave()
    fold_of, grid = np.arange(len(y)) % 3, {"C": [0.1, 10], "epsilon": [0.05, 0.5]}
    spec = {"cv": {"fold_column": "k", "grid": grid}, "preprocess": {"scale_target": False}}
    result = api.crossval(api.matrix(x, y, k=fold_of), learner=TIGHT, **spec)["result"]
    peer = peer_search(svm.SVR(**TIGHT), grid, fold_of, scoring="neg_root_mean_squared_error")
    expected = -fold_scores(peer.fit(x, y))
    assert np.array([c["scores"] for c in result["candidates"]]) == pytest.approx(
        expected, rel=1e-3
    )
    assert result["best"]["mean"] == pytest.approx(-peer.best_score_, rel=1e-3)


def test_kernels_and_other_fields_in_a_grid(api):
    x, y = blobs(n_rows=60, n_classes=3)
    dataset = api.matrix(x, y)
    grid = {
        "kernel": ["linear", "rbf", {"type": "poly", "degree": 2}],
        "sigma": [1, 4],
        "class_weight": [None, {"0": 9}],
    }
    candidates = api.crossval(dataset, cv={"grid": grid})["result"]["candidates"]
    assert len(candidates) == (1 + 2 + 1) * 2
    assert candidates[0]["params"] == {"kernel": "linear", "class_weight": None}
    assert candidates[5]["params"] == {"kernel": "rbf", "sigma": 4, "class_weight": {"0": 9}}
    alone = api.crossval(dataset, learner={"kernel": {"gamma": 1 / 32}, "class_weight": {"0": 9}})
    assert candidates[5]["scores"] == alone["result"]["best"]["scores"] != candidates[4]["scores"]


def test_the_guide_and_its_ties_and_edges(api):
    dataset = api.table(x=[*range(10), *range(100, 110)], y=["a"] * 10 + ["b"] * 10)
    job = api.crossval(dataset, cv={"grid": "guide"})
    candidates = job["result"]["candidates"]
    assert [c["params"] for c in candidates] == [
        {"C": 2.0**c, "gamma": 2.0**g} for c in range(-5, 16, 2) for g in range(-15, 4, 2)
    ]
    assert {c["mean"] for c in candidates} == {1}
    assert job["result"]["best"]["params"] == {"C": 2**-5, "gamma": 2**-15}
    assert "C = 0.03125 is the lowest" in warnings_of(job)["grid_edge"]
    linear = api.crossval(dataset, cv={"grid": "guide"}, learner={"kernel": LINEAR})
    assert len(linear["result"]["candidates"]) == 11


def test_a_best_point_inside_the_grid_gets_no_warning(api):
    x, y = wave()
    job = api.crossval(api.matrix(x, y), cv={"grid": {"gamma": [1e-6, 0.5, 1e4]}})
    assert (job["result"]["best"]["params"], job["warnings"]) == ({"gamma": 0.5}, [])


def test_a_candidate_that_overflows_is_failed_and_cannot_win(api):
    dataset = api.table(x=[1000, 2000, 3000, 4000] * 3, y=list("aabb") * 3)
    spec = {"learner": {"kernel": {"type": "poly", "gamma": 1}}, **UNSCALED}
    job = api.crossval(dataset, cv={"folds": 3, "grid": {"degree": [60, 1]}}, **spec)
    failed, scored = job["result"]["candidates"]
    assert (failed["status"], failed["mean"], failed["scores"]) == ("failed", None, [])
    assert "overflows" in failed["error"] and "1 of 2" in warnings_of(job)["failed_candidates"]
    assert job["result"]["best"] == scored
    doomed = ok(api.submit_crossval(dataset, cv={"folds": 3, "grid": {"degree": [60, 70]}}, **spec))
    assert doomed["error"]["code"] == "kernel_overflow"


def test_a_slow_candidate_does_not_sink_the_rest(api):
    rng = np.random.default_rng(0)
    dataset = api.matrix(rng.normal(size=(5000, 4)), rng.integers(2, size=5000))
    cv = {"folds": 2, "grid": {"gamma": [1, 0.5], "C": [1e9, 0.1]}}
    job = api.crossval(dataset, cv=cv, time_limit=4)
    statuses = [c["status"] for c in job["result"]["candidates"]]
    assert statuses[1::2] == ["scored"] * 2 and set(statuses[::2]) <= {"unconverged", "pruned"}
    assert job["result"]["best"]["params"]["C"] == 0.1
    assert "time_limit" in warnings_of(job)


def test_against_the_clock_the_usual_candidate_goes_first(api):
    dataset = api.matrix(*blobs())
    cv = {"grid": {"C": [1e-4, 1, 1e4], "gamma": [1e-5, 0.3, 1e3]}}
    hurried = api.crossval(dataset, cv=cv, time_limit=1e-6)["result"]
    assert hurried["best"]["params"] == {"C": 1, "gamma": 0.3}
    assert [c["status"] for c in hurried["candidates"]].count("pruned") == 8
    unlimited = api.crossval(dataset, cv=cv)["result"]
    assert api.crossval(dataset, cv=cv, time_limit=100)["result"]["best"] == unlimited["best"]
    after_a_failure = api.crossval(
        api.table(x=range(30), y="a" * 20 + "b" * 10),
        learner={"type": "nu_svc"},
        cv={"grid": {"nu": [0.99, 0.3]}},
        time_limit=1e-6,
    )
    assert after_a_failure["result"]["best"]["params"] == {"nu": 0.3}


def test_a_winner_that_fails_on_all_rows_gives_way(api):
    # Each fold alone can be split by a line, and both together cannot.
    dataset = api.table(x=[0, 1, 3, 2], y="abab", k=[0, 0, 1, 1])
    spec = {"learner": {"type": "hard_margin"}, "preprocess": {"scale": "none"}}
    cv = {"fold_column": "k", "grid": {"kernel": ["linear", "rbf"]}}
    assert api.crossval(dataset, cv=cv, **spec)["result"]["best"]["params"] == {"kernel": "linear"}
    version = api.train(dataset, cv=cv, **spec)
    assert (
        version["learner"]["kernel"]["type"] == version["cv"]["best"]["params"]["kernel"] == "rbf"
    )
    assert version["cv"]["candidates"][0]["status"] == "failed"


@pytest.mark.parametrize("y", ["aaabbb", "aaaabbb", "aaabbbb", [0.5, 1, 2, 4, 8, 16.5]])
def test_the_baseline_of_leave_one_out_leaves_the_row_out_too(api, y):
    dataset, metric = api.table(x=range(len(y)), y=y), "accuracy" if "a" in y else "mae"
    loo, each = (api.crossval(dataset, cv={"folds": k, "metric": metric}) for k in ("loo", len(y)))
    assert loo["result"]["baseline"] == pytest.approx(each["result"]["baseline"])


def test_groups_keep_twins_from_leaking(api):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(60), 4)
    x, y = rng.normal(size=(60, 5))[who] + rng.normal(size=(240, 5)) / 100, (who % 2)
    dataset, learner = api.matrix(x, y, who=who), {"C": 100, "kernel": {"gamma": 2}}
    leaky = api.crossval(dataset, learner=learner, exclude=["who"])["result"]["best"]
    grouped = api.crossval(dataset, learner=learner, cv={"group_column": "who"})["result"]["best"]
    assert leaky["mean"] > 0.95 and grouped["mean"] < 0.7
    each = api.crossval(dataset, cv={"group_column": "who", "folds": "loo"})["result"]["best"]
    assert len(each["scores"]) == 60


def test_leave_one_out(api):
    x, y = blobs(n_rows=45, n_classes=3)
    dataset, spec = api.matrix(x, y), {"learner": {"kernel": {"gamma": 0.3}, **TIGHT}}
    cv = {"folds": "loo", "grid": {"C": [1, 10]}}
    result = api.crossval(dataset, cv=cv, **spec)["result"]
    x = StandardScaler().fit_transform(x)
    for candidate in result["candidates"]:
        peer = svm.SVC(gamma=0.3, break_ties=True, **candidate["params"], **TIGHT)
        assert candidate["scores"] == cross_val_score(peer, x, y, cv=LeaveOneOut()).tolist()
    pooled = api.crossval(dataset, cv=cv | {"metric": "f1_macro"}, **spec)["result"]
    assert pooled["best"]["scores"] == [pooled["metrics"]["f1_macro"]]


def test_nested_scores_are_those_of_a_search_inside_each_outer_fold(api):
    x, y = blobs(n_rows=90, n_classes=2)
    grid = {"C": [0.3, 30], "gamma": [0.03, 3]}
    cv = {"folds": 3, "outer_folds": 4, "grid": grid}
    nested = api.crossval(api.matrix(x, y), cv=cv, learner=TIGHT)["result"]["nested"]
    expected = []
    for train, test in PredefinedSplit(deal_rows(y, 4, 0)).split():
        peer = peer_search(svm.SVC(**TIGHT), grid, deal_rows(y[train], 3, 0))
        expected.append(peer.fit(x[train], y[train]).score(x[test], y[test]))
    assert nested["scores"] == pytest.approx(expected)
    assert (nested["mean"], len(nested["params"])) == (pytest.approx(np.mean(expected)), 4)


def test_auto_finds_what_the_defaults_miss(api):
    x = np.random.default_rng(0).uniform(0, 6, size=(900, 2))
    dataset = api.matrix(x, np.floor(x).sum(axis=1) % 2)
    result = api.train(dataset, cv={"grid": "auto"})["cv"]
    guide = api.crossval(dataset, cv={"grid": "guide"})["result"]
    assert result["candidates"][0]["mean"] < 0.6
    assert result["best"]["mean"] > guide["best"]["mean"] - 0.01
    pruned = [c for c in result["candidates"] if c["status"] == "pruned"]
    assert len(pruned) > 10 and {len(c["scores"]) for c in pruned} == {2}


@pytest.mark.parametrize(
    ("learner", "axes"),
    [
        ({"kernel": LINEAR}, ["C"]),
        ({"type": "nu_svc"}, ["nu", "gamma"]),
        ({"type": "one_class", "nu": 1e-11}, ["gamma"]),
        ({"type": "hard_margin"}, ["gamma"]),
        ({"type": "nu_svr"}, ["C", "gamma"]),
        ({"type": "one_class"}, ["gamma"]),
    ],
)
def test_auto_varies_what_each_learner_has(api, learner, axes):
    x, y = blobs(n_rows=60, n_classes=2)
    result = api.crossval(api.matrix(x, 2 * y - 1), learner=learner, cv={"grid": "auto"})["result"]
    assert list(result["best"]["params"]) == axes and len(result["candidates"]) > 3


def test_auto_answers_when_time_runs_out(api):
    rng = np.random.default_rng(0)
    dataset = api.matrix(rng.normal(size=(6000, 4)), rng.integers(2, size=6000))
    version = api.train(dataset, cv={"grid": "auto"}, time_limit=0.01)
    assert len(version["cv"]["candidates"]) == 1 and "time_limit" in warnings_of(version)


@pytest.mark.parametrize(
    ("cv", "code", "mention"),
    [
        ({"grid": {"c": [1]}}, "invalid_request", "'c'"),
        ({"grid": {"degree": [2]}}, "invalid_request", "'degree'"),
        ({"grid": {"type": ["nu_svc"]}}, "invalid_request", "'type'"),
        ({"grid": {"C": [1, -1]}}, "invalid_request", "`C` is not valid (-1)"),
        ({"grid": {"C": ["1"]}}, "invalid_request", "`C`"),
        ({"grid": {"C": []}}, "invalid_request", "cv.grid"),
        ({"grid": {"C": 1}}, "invalid_request", "cv.grid"),
        ({"grid": {"kernel": ["cubic"]}}, "invalid_request", "linear, poly"),
        ({"grid": {"kernel": [7]}}, "invalid_request", "linear, poly"),
        ({"grid": {"gamma": [1], "sigma": [1]}}, "invalid_request", "not both"),
        ({"grid": {"class_weight": [{"z": 2}]}}, "unknown_class", "'z'"),
        ({"grid": "best"}, "invalid_request", "'guide' or 'auto'"),
        ({"grid": {"C": [1] * 50, "gamma": [1] * 50}}, "limit_exceeded", "2500"),
        ({"fold_column": "g", "folds": 3}, "invalid_request", "fold_column"),
        ({"fold_column": "nowhere"}, "unknown_column", "cv.fold_column"),
        ({"fold_column": "gap"}, "invalid_value", "Row 7"),
        ({"group_column": "g", "folds": 3}, "invalid_request", "2 groups"),
        ({"fold_column": "g", "metric": "roc_auc"}, "invalid_request", "no row of class 'b'"),
        ({"outer_folds": 9}, "invalid_request", "cv.outer_folds"),
    ],
)
def test_a_bad_search_is_refused_at_once(api, cv, code, mention):
    dataset = api.table(x=range(8), y="aaaabbbb", g=[0] * 4 + [1] * 4, gap=[1] * 7 + [None])
    refused(api.submit_crossval(dataset, cv=cv), 422, code, mention)
