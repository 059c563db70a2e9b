"""Searching on samples, and not finishing slow fits that cannot win."""

import sys

import numpy as np
import pytest

from solver import CSVC, Gaussian, sweep
from svmd_core.selection.samples import growing_samples
from tests.svmd_core.selection.scoring import checked, overlapping, table, validated


@pytest.mark.parametrize("cv", [{}, {"time_column": "t"}, {"group_column": "t"}, {"holdout": 0.2}])
def test_samples_grow_within_their_fold_and_keep_a_rare_class(cv):
    x, y = overlapping(12_000, (0.499, 0.499, 0.002))
    cv_plan = checked(table(x, t=np.arange(len(y)) // 10, y=y), cv=cv).cv_plan
    whole, smaller = cv_plan.folds[len(cv_plan.folds) - 1], []
    samples = growing_samples(cv_plan.plan, cv_plan.folds)
    assert len(samples) == 2
    for sample in samples:
        fold = cv_plan.sampled(None, sample)[0]
        assert set(smaller) < set(fold.train) < set(whole.train)
        assert set(fold.test) <= set(whole.test) and len(fold.train) == sample.n_train
        counts = np.bincount(y[fold.train])
        assert counts[2] >= 4 and counts[0] == pytest.approx(counts[1], rel=0.1)
        smaller = fold.train


def test_a_large_table_is_searched_on_samples_and_its_winner_scored_exactly():
    x = np.random.default_rng(0).uniform(0, 6, size=(3500, 2))
    rows = table(x, y=np.floor(x).sum(axis=1) % 2)
    result = validated(rows, {"grid": "auto", "holdout": 0.25})[0]
    params, others = result.best.params, result.candidates[1:]
    assert len(others) > 10 and all(each.status == "pruned" and each.n_rows for each in others)
    learner = {"C": params["C"], "kernel": {"gamma": params["gamma"]}}
    assert validated(rows, {"holdout": 0.25}, learner=learner)[0].best.scores == result.best.scores
    assert result.best.mean > 0.9 > 0.7 > validated(rows, {"holdout": 0.25})[0].best.mean


def test_rough_fits_agree_with_exact_ones():
    x, y = overlapping(1200)
    learners = [CSVC(kernel=Gaussian(1.0), C=cost) for cost in (1, 30)]
    exact, rough = (sweep(learners, x, y, held_out=x, effort=each) for each in ("full", "rough"))
    for one, other in zip(exact, rough, strict=True):
        assert 0 < np.abs(one.decision - other.decision).max() < 0.3


@pytest.mark.parametrize("noise", [0, 1])
def test_the_guide_drops_slow_fits_only_past_the_peak(monkeypatch, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    rows = table(x, y=np.sin(2 * x[:, 0]) + noise * rng.normal(size=60))
    cv, learner = {"grid": "guide", "holdout": 0.3}, {"epsilon": 0.01}
    whole = validated(rows, cv, learner=learner)[0]
    # On so few rows, only a lower cap is ever reached.
    monkeypatch.setitem(sys.modules["solver.sweep"]._STEPS, "capped", -400)
    result, warnings, _ = validated(rows, cv, learner=learner)
    pruned = [each for each in result.candidates if each.status == "pruned"]
    assert pruned and min(each.params["C"] for each in pruned) > 1
    assert result.best.params == whole.best.params and "time_limit" not in warnings
    for one, other in zip(result.candidates, whole.candidates, strict=True):
        assert one.status == "pruned" or one.mean == pytest.approx(other.mean, abs=0.02)
