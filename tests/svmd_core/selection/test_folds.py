"""Folds forward in time, holdouts, repeats and permutations, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from sklearn import model_selection as peer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from svmd_core.errors import ProblemError
from svmd_core.selection.folds import hold_out_rows, periods
from svmd_core.selection.permutations import shuffled
from svmd_core.selection.request import CvSpec
from tests.svmd_core.selection.scoring import checked, overlapping, table, validated

TIGHT = {"tol": 1e-8}


def splits(folds):
    return [(folds[k].train, folds[k].test) for k in range(len(folds))]


@pytest.mark.parametrize(("n_rows", "n_folds"), [(100, 5), (47, 3), (4, 3)])
def test_time_folds_are_those_of_time_series_split_in_any_order_of_rows(n_rows, n_folds):
    when = np.random.default_rng(0).permutation(n_rows)
    cv = {"time_column": "when", "folds": n_folds}
    folds = checked(table(when=when, y=when + 0.5), cv=cv).cv_plan.folds
    for ours, theirs in zip(splits(folds), peer.TimeSeriesSplit(n_folds).split(when), strict=True):
        assert [sorted(when[rows]) for rows in ours] == [list(rows) for rows in theirs]


def test_rows_of_one_time_stay_together_however_they_bunch():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n_times = rng.integers(3, 9)
        times = np.repeat(np.arange(n_times), rng.choice([1, 2, 50], n_times))
        for wanted in (int(rng.integers(2, n_times)), rng.uniform(0.001, 0.999)):
            fold_of = periods(times, wanted)
            assert set(fold_of) == set(range(-1, wanted if isinstance(wanted, int) else 1))
            assert (np.diff(fold_of) >= 0).all()
            assert len(set(zip(times, fold_of, strict=True))) == n_times


def test_forward_scores_are_those_of_scikit_learn():
    x = np.random.default_rng(0).normal(size=(90, 2))
    y = x[:, 0] + np.arange(90) / 30
    result, _, held_out = validated(
        table(x, when=range(90), y=y),
        {"time_column": "when", "folds": 4, "metric": "r2"},
        features=["x0", "x1", "when"],
        learner=TIGHT,
        preprocess={"scale_target": False},
    )
    model, with_time = make_pipeline(StandardScaler(), SVR(**TIGHT)), np.c_[x, range(90)]
    expected = peer.cross_val_score(model, with_time, y, cv=peer.TimeSeriesSplit(4))
    assert_allclose(result.best.scores, expected, atol=1e-4)
    assert [(each.row, each.fold) for each in held_out] == [(r, r // 18 - 1) for r in range(18, 90)]


def test_a_nested_search_never_sees_the_future():
    cv = {"time_column": "when", "folds": 2, "outer_folds": 3}
    plan = checked(table(when=range(40), y=np.arange(40) / 3), cv=cv).cv_plan
    for inner, (train, test) in zip(plan.inner, splits(plan.outer), strict=True):
        assert train.max() < test.min()
        assert all(a.max() < b.min() <= b.max() <= train.max() for a, b in splits(inner))


@pytest.mark.parametrize("share", [0.1, 0.25, 0.33, 0.8])
def test_a_holdout_has_the_size_and_the_classes_of_a_stratified_split(share):
    _, y = overlapping(103, (0.6, 0.3, 0.1))
    theirs = peer.train_test_split(y, test_size=share, stratify=y, random_state=0)[1]
    ours = y[hold_out_rows(y, share, 0) == 0]
    assert len(ours) == len(theirs)
    assert np.abs(np.bincount(ours) - np.bincount(theirs)).max() <= 1


def test_a_holdout_takes_the_latest_rows_or_whole_groups():
    x, y = overlapping(100)
    rows = table(x, y=y, when=np.arange(100)[::-1], site=np.arange(100) % 10)
    result, _, latest = validated(rows, {"holdout": 0.2, "time_column": "when"})
    assert [each.row for each in latest] == list(range(20)) and len(result.best.scores) == 1
    _, _, grouped = validated(rows, {"holdout": 0.3, "group_column": "site", "grid": "auto"})
    assert len(grouped) == 30 and len({each.row % 10 for each in grouped}) == 3


def test_repeats_start_with_the_plain_folds_and_go_on_with_others():
    x, y = overlapping(60)
    rows, cv = table(x, y=y), {"folds": 3, "repeats": 4}
    folds = checked(rows, cv=cv).cv_plan.folds
    assert len({tuple(test) for _, test in splits(folds)}) == 12
    result, _, held_out = validated(rows, cv, learner=TIGHT)
    model = make_pipeline(StandardScaler(), SVC(**TIGHT))
    assert_allclose(result.best.scores, peer.cross_val_score(model, x, y, cv=splits(folds)))
    assert result.best.scores[:3] == validated(rows, {"folds": 3})[0].best.scores
    assert result.metrics.accuracy == pytest.approx(result.best.mean)
    assert np.sum(result.confusion) == 60 and result.request == cv
    assert [(each.repeat, each.row) for each in held_out] == list(np.ndindex(4, 60))
    assert all(each.row in folds[3 * each.repeat + each.fold].test for each in held_out)


def test_permutations_refit_on_shuffled_targets():
    x, y = overlapping(40, apart=0.6)
    rows, cv = table(x, y=y), {"folds": 2, "permutations": 9}
    result, plan = validated(rows, cv, learner=TIGHT)[0], checked(rows, cv=cv).cv_plan
    model, expected = make_pipeline(StandardScaler(), SVC(**TIGHT)), []
    for other in (shuffled(plan, k) for k in range(9)):
        labels = other.plan.examples.y
        assert sorted(labels) == sorted(y) and list(labels) != list(y)
        expected.append(peer.cross_val_score(model, x, labels, cv=splits(other.folds)).mean())
    assert_allclose(result.permutation_scores, expected)
    assert result.p_value == (1 + sum(each >= result.best.mean for each in expected)) / 10


def test_a_small_error_has_the_least_p_value():
    x = np.linspace(0, 1, 30)
    assert validated(table(x=x[:, None], y=x**2), {"folds": 2, "permutations": 4})[0].p_value == 0.2


def test_shuffles_respect_groups():
    x, y = overlapping(60)
    site = np.arange(60) % 12
    for labels, keeps_counts in ((y, True), (site % 2, False)):
        plan = checked(table(x, y=labels, site=site), cv={"group_column": "site"}).cv_plan
        sums = np.bincount(site, shuffled(plan, 0).plan.examples.y)
        assert_array_equal(np.sort(sums), np.sort(np.bincount(site, labels)))
        assert np.array_equal(sums, np.bincount(site, labels)) == keeps_counts


def test_only_finished_permutations_count():
    x, y = overlapping(100)
    result, warnings, _ = validated(table(x, y=y), {"permutations": 10_000}, time_limit=0.2)
    assert len(result.permutation_scores) < 10_000 and "time_limit" in warnings


@pytest.mark.parametrize(
    "cv",
    [
        {"holdout": 0.2, "folds": 3},
        {"holdout": 1.0},
        {"time_column": "t", "group_column": "g"},
        {"time_column": "t", "folds": "loo"},
        {"time_column": "t", "repeats": 2},
        {"fold_column": "k", "repeats": 2},
        {"folds": 20, "repeats": 51},
    ],
)
def test_fields_that_contradict_each_other_are_refused(cv):
    with pytest.raises(ValidationError):
        CvSpec.model_validate(cv)


@pytest.mark.parametrize(
    ("name", "says", "place"),
    [
        ("word", "a category", {"column": "word"}),
        ("y", "the target", {"column": "y"}),
        ("gap", "Row 2", {"column": "gap", "row": 2}),
        ("twice", "the 2 times", {}),
    ],
)
def test_a_time_column_must_order_every_row(name, says, place):
    rows = table(word=list("abab"), gap=[1, 2, None, 4], twice=[1, 1, 2, 2], y=[0.5, 1, 2, 3])
    with pytest.raises(ProblemError, match=says) as refusal:
        checked(rows, cv={"time_column": name, "folds": 2})
    assert refusal.value.place() == place
