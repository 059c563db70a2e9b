"""Row and class weights mean what they mean in scikit-learn."""

import numpy as np
import pytest

import svmd.sklearn
from svmd.sklearn import SVC, NuSVC
from tests.svmd.sklearn.oracle import (
    CLASSIFIERS,
    NAMES,
    assert_same_answers,
    assert_same_model,
    fit_both,
    task,
)

WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 90)


@pytest.mark.parametrize("name", NAMES)
def test_sample_weight(name):
    x, y, new = task(name)
    assert_same_model(*fit_both(name, x, y, WEIGHTS), new)


@pytest.mark.parametrize("name", NAMES)
def test_rows_of_zero_or_negative_weight_are_left_out(name):
    x, y, new = task(name)
    weights = WEIGHTS - 1
    weights[::9] = 0
    ours, theirs = fit_both(name, x, y, weights)
    assert_same_model(ours, theirs, new, but=["support_"])
    # scikit-learn's `support_` counts only the rows that are left.
    np.testing.assert_array_equal(ours.support_, np.flatnonzero(weights > 0)[theirs.support_])
    np.testing.assert_array_equal(x[ours.support_], ours.support_vectors_)


@pytest.mark.parametrize("name", NAMES)
def test_duplicate_rows(name):
    x, y, new = task(name)
    x[60:], y[60:85] = x[:30], y[:25]
    ours, theirs = fit_both(name, x, y, WEIGHTS)
    assert_same_answers(ours, theirs, new)
    # Copies can share their alpha in any way, so only its sum is comparable.
    sums = [
        [np.bincount(model.support_ % 60, row, 60) for row in model.dual_coef_]
        for model in (ours, theirs)
    ]
    np.testing.assert_allclose(*sums, atol=2e-3)


@pytest.mark.parametrize("name", NAMES)
def test_a_weight_counts_as_copies_once_gamma_is_fixed(name):
    x, y, new = task(name)
    kind, counts = getattr(svmd.sklearn, name), np.arange(90) % 4
    weighted = kind(gamma=0.2).fit(x, y, sample_weight=counts)
    repeated = kind(gamma=0.2).fit(x.repeat(counts, axis=0), y.repeat(counts))
    assert_same_answers(weighted, repeated, new)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("class_weight", ["balanced", {"fig": 4, "plum": 0.3}], ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_class_weight(name, class_weight, weights):
    x, y, new = task(name)
    y[:15] = "pear"
    assert_same_model(*fit_both(name, x, y, weights, class_weight=class_weight), new)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("absent", [["date"], ["fig", "plum"], ["date", "lime", "pear"]], ids=str)
def test_a_class_without_weight_keeps_its_column_and_is_never_predicted(kind, absent):
    x, y, new = task("SVC", 5)
    kept = ~np.isin(y, absent)
    arguments = {"gamma": 0.2, "probability": True, "random_state": 0}
    model = kind(**arguments).fit(x, y, sample_weight=kept)
    without = kind(**arguments).fit(x[kept], y[kept])
    present = ~np.isin(model.classes_, absent)

    np.testing.assert_array_equal(model.predict(new), without.predict(new))
    np.testing.assert_array_equal(model.n_support_[present], without.n_support_)
    assert present[model.decision_function(new).argmax(axis=1)].all()
    assert model.dual_coef_.shape == (4, len(without.support_)) and model.n_iter_.shape == (10,)
    probabilities = model.predict_proba(new)
    np.testing.assert_allclose(probabilities[:, present], without.predict_proba(new), atol=0.01)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.zeros(90), "at least one must be positive"),
        (np.ones(89), "each of the 90 rows"),
        (np.full(90, np.nan), "NaN"),
        (task("SVC")[1] == "fig", "more than one class"),
    ],
    ids=["zero", "short", "nan", "one class"],
)
def test_refused_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        SVC().fit(*task("SVC")[:2], sample_weight=weights)
