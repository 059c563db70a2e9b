import numpy as np
import pytest
from sklearn import metrics, svm
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmd_core.pipeline.target import Target
from svmd_core.selection.folds import deal_groups, deal_rows
from svmd_core.selection.metrics.outcome import Outcome
from svmd_core.selection.results import measure
from tests.service.api import LINEAR, refused, warnings_of
from tests.service.oracle import blobs, wave


def splits(n_rows, n_folds, seed, classes=None):
    fold_of = deal_rows(np.zeros(n_rows) if classes is None else classes, n_folds, seed)
    return list(PredefinedSplit(fold_of).split())


@pytest.mark.parametrize(("far", "r2"), [(1e100, -1e200), (1e160, None), (1e300, None)])
def test_predictions_that_dwarf_the_targets_get_finite_scores(far, r2):
    outcome = Outcome(np.array([1.0, 3.0]), np.full(2, far), np.full(2, far))
    scores = measure(Target("regression", "y"), outcome)
    assert (scores.rmse, scores.r2) == pytest.approx((far, r2 or np.finfo(float).min))


def test_folds_are_a_shuffled_stratified_partition():
    classes = np.repeat([0, 1, 2], [50, 11, 3])
    fold_of = deal_rows(classes, 5, 0)
    counts = np.array([np.bincount(classes[fold_of == k], minlength=3) for k in range(5)])
    assert counts.sum() == 64
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    assert list(fold_of) != list(deal_rows(classes, 5, 1))


def test_grouped_folds_keep_groups_whole_and_classes_even():
    groups = np.unique(np.random.default_rng(0).integers(80, size=1000), return_inverse=True)[1]
    classes = 1 * (groups % 4 == 0)
    fold_of = deal_groups(groups, classes, 5, 0)
    assert len(set(zip(groups, fold_of, strict=True))) == len(set(groups))
    counts = np.array([np.bincount(classes[fold_of == k]) for k in range(5)])
    assert (counts.max(axis=0) < 1.25 * counts.min(axis=0)).all()


@pytest.mark.parametrize("positive", [0, 1])
def test_binary_metrics_match_scikit_learn_with_ties(positive):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    decision = np.round(truth - 0.5 + rng.normal(size=200))
    predicted = (decision > 0).astype(int)
    target = Target("classification", "y", ("a", "b"), positive)
    leaning, hit = decision * (2 * positive - 1), truth == positive
    assert measure(target, Outcome(truth, predicted, decision)).model_dump() == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "f1": metrics.f1_score(truth, predicted, pos_label=positive),
            "f1_macro": metrics.f1_score(truth, predicted, average="macro"),
            "precision": metrics.precision_score(truth, predicted, pos_label=positive),
            "recall": metrics.recall_score(truth, predicted, pos_label=positive),
            "mcc": metrics.matthews_corrcoef(truth, predicted),
            "roc_auc": metrics.roc_auc_score(hit, leaning),
            "average_precision": metrics.average_precision_score(hit, leaning),
        }
    )


@pytest.mark.parametrize(
    ("n_classes", "metric"),
    [
        (3, "accuracy"),
        (3, "balanced_accuracy"),
        (3, "f1_macro"),
        (2, "f1"),
        (2, "roc_auc"),
        (2, "average_precision"),
    ],
)
def test_classification_scores_match_a_scikit_learn_pipeline(api, n_classes, metric):
    x, y = blobs(n_rows=101, n_classes=n_classes)
    spec = {"cv": {"folds": 4, "metric": metric}, "learner": {"tol": 1e-6}, "seed": 3}
    result = api.crossval(api.matrix(x, y), **spec)["result"]
    peer, folds = make_pipeline(StandardScaler(), svm.SVC(tol=1e-6)), splits(101, 4, 3, y)
    scores = cross_val_score(peer, x, y, cv=folds, scoring=metric)
    assert result["candidates"] == [result["best"]]
    assert result["best"] == {
        "params": {},
        "mean": pytest.approx(scores.mean()),
        "std": pytest.approx(scores.std()),
        "scores": pytest.approx(scores.tolist()),
        "status": "scored",
    }
    predicted = cross_val_predict(peer, x, y, cv=folds)
    assert result["confusion"] == metrics.confusion_matrix(y, predicted).tolist()
    baseline = cross_val_score(DummyClassifier(), x, y, cv=folds, scoring=metric)
    assert result["baseline"] == pytest.approx(baseline.mean())


@pytest.mark.parametrize(
    ("metric", "scoring", "sign"),
    [
        (None, "neg_root_mean_squared_error", -1),
        ("mae", "neg_mean_absolute_error", -1),
        ("r2", "r2", 1),
    ],
)
def test_regression_scores_match_a_scikit_learn_pipeline(api, metric, scoring, sign):
    x, y = wave()
    spec = {"learner": {"C": 50, "tol": 1e-6}, "preprocess": {"scale_target": False}}
    result = api.crossval(api.matrix(x, y), cv={"metric": metric}, **spec)["result"]
    peer, folds = make_pipeline(StandardScaler(), svm.SVR(C=50, tol=1e-6)), splits(len(y), 5, 0)
    scores = sign * cross_val_score(peer, x, y, cv=folds, scoring=scoring)
    assert result["best"]["scores"] == pytest.approx(scores.tolist(), rel=1e-3)
    baseline = sign * cross_val_score(DummyRegressor(), x, y, cv=folds, scoring=scoring)
    assert result["baseline"] == pytest.approx(baseline.mean())
    assert "confusion" not in result


def test_a_held_out_row_does_not_shape_its_folds_scaler(api):
    x, y = np.array([[1], [2], [3], [1000]]), np.array([1.5, 2.5, 3.5, 4.5])
    spec = {"learner": {"kernel": LINEAR, "tol": 1e-8}, "cv": {"folds": 4}}
    scores = api.crossval(api.matrix(x, y), **spec)["result"]["best"]["scores"]
    fold = next(i for i, (_, test) in enumerate(splits(4, 4, 0)) if test == [3])
    deviation = np.std([1, 2, 3])
    peer = svm.SVR(kernel="linear", tol=1e-8).fit(
        (x[:3] - 2) / deviation, (y[:3] - 2.5) / deviation
    )
    predicted = 2.5 + deviation * peer.predict((x[3:] - 2) / deviation)[0]
    assert scores[fold] == pytest.approx(predicted - 4.5, rel=1e-4)


@pytest.mark.parametrize(
    ("y", "confusion"),
    [
        ("aaabbbc", [[3, 0, 0], [0, 3, 0], [0, 1, 0]]),
        ("bbbccca", [[0, 0, 1], [0, 3, 0], [0, 0, 3]]),
        ("aaaaaac", [[6, 0], [1, 0]]),
    ],
)
def test_a_class_smaller_than_the_folds(api, y, confusion):
    dataset = api.table(x=[0, 1, 2, 10, 11, 12, 20], y=y)
    job = api.crossval(dataset, cv={"folds": 3}, learner={"kernel": LINEAR, "C": 100})
    assert repr(y[-1]) in warnings_of(job)["rare_class"]
    assert (job["result"]["classes"], job["result"]["confusion"]) == (sorted(set(y)), confusion)


def test_what_cannot_be_scored_is_refused(api):
    dataset = api.table(x=range(6), y="aaaaab")
    cv = {"folds": 3, "metric": "roc_auc"}
    refused(api.submit_crossval(dataset, cv=cv), 422, "invalid_request", "'b'")
    three = api.table(x=range(6), y="aabbcc")
    refused(api.submit_crossval(three, learner={"type": "one_class"}), 422, "invalid_target")
    refused(api.submit_crossval(dataset, model="m"), 422, "invalid_request", "`model`")


def test_one_class_is_scored_against_labels(api):
    x = np.concatenate([np.random.default_rng(0).normal(size=95), [20, -30, 40, -50, 60]])
    dataset = api.table(x=x, y=[1] * 95 + [-1] * 5)
    job = api.crossval(dataset, learner={"type": "one_class", "nu": 0.3}, cv={"metric": "roc_auc"})
    assert job["result"]["classes"] == [-1, 1] and job["result"]["best"]["mean"] > 0.95


def test_cv_on_a_training_job_is_stored_and_the_model_uses_all_rows(api):
    dataset = api.matrix(*blobs())
    version = api.train(dataset, cv={"folds": 3})
    assert version["cv"] == api.crossval(dataset, cv={"folds": 3})["result"]
    assert api.parameters(version) == api.parameters(api.train(dataset))
