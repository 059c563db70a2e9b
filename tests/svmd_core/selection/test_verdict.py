"""The verdict praises skill, and seldom luck."""

import numpy as np
import pytest
from pydantic import ValidationError

from svmd_core.inspection.evaluation import evaluate
from svmd_core.selection.results import CvResult
from tests.svmd_core.selection.scoring import by_code, overlapping, table, validated
from tests.svmd_core.tables import LIMITS, trained

BETTER, UNCLEAR, NO_BETTER = "better_than_baseline", "unclear", "no_better_than_baseline"
WEIGHTED = {"class_weight": "balanced"}


@pytest.mark.parametrize(
    ("cv", "shares", "learner"),
    [
        ({"folds": 3}, (0.5, 0.5), {}),
        ({"holdout": 0.3}, (0.5, 0.5), {}),
        ({"folds": 2, "grid": {"gamma": [0.1, 1, 10, 100]}}, (0.5, 0.5), {}),
        ({"folds": "loo"}, (0.5, 0.5), {}),  # Its baseline is always wrong.
        ({"folds": 3, "metric": "f1"}, (0.8, 0.2), WEIGHTED),  # Its baseline scores 0.
    ],
)
def test_noise_is_seldom_praised_and_skill_is(cv, shares, learner):
    def verdict(apart, seed):
        x, y = overlapping(100, shares, apart, seed)
        return validated(table(x, y=y), cv, learner=learner)[0].verdict.code

    assert sum(verdict(0, seed) == BETTER for seed in range(10)) <= 1
    assert verdict(2.5, 0) == BETTER


def test_no_better_is_also_a_warning_with_both_figures():
    rng = np.random.default_rng(0)
    result, warnings, _ = validated(table(rng.normal(size=(80, 3)), y=rng.normal(size=80)))
    verdict = result.verdict
    assert (verdict.score, verdict.baseline) == (result.best.mean, result.baseline)
    assert verdict.code == NO_BETTER and warnings == {NO_BETTER: verdict.message}
    assert f"RMSE {verdict.score:.3g}, against {verdict.baseline:.3g}" in verdict.message


def test_a_few_right_answers_prove_nothing():
    result = validated(table(x0=[0, 1, 10, 11], y=list("aabb")), {"folds": 2})[0]
    assert result.best.mean == 1 and result.verdict.code == UNCLEAR


def test_groups_count_as_one_piece_of_evidence_each():
    site = np.arange(300) % 6
    rows = table(x0=[0, 1, 2, 10, 11, -5] * 50, y=np.isin(site, [3, 4, 5]), site=site)
    cv = {"folds": 3, "group_column": "site"}
    result = validated(rows, cv, learner={"kernel": {"type": "linear"}})[0]
    assert result.best.mean > result.baseline and result.verdict.code == UNCLEAR


def test_a_nested_search_is_judged_by_its_outer_folds():
    x, y = overlapping(80)
    result = validated(table(x, y=y), {"folds": 2, "outer_folds": 3, "grid": {"C": [0.1, 9]}})[0]
    assert result.verdict.score == result.nested.mean != result.best.mean


def test_class_weights_are_not_blamed_for_the_accuracy_that_they_give_up():
    x, y = overlapping(400, (0.9, 0.1), apart=1)
    result, warnings, _ = validated(table(x, y=y), learner=WEIGHTED)
    assert result.metric == "accuracy" and result.best.mean < result.baseline and not warnings
    assert (result.verdict.code, result.verdict.metric) == (BETTER, "balanced_accuracy")
    asked = validated(table(x, y=y), {"metric": "accuracy"}, learner=WEIGHTED)[0]
    assert asked.verdict.code == NO_BETTER


def test_an_evaluation_has_a_verdict():
    x, y = overlapping(200)
    pipeline = trained(table(x[:100], y=y[:100]), target="y").pipeline

    def scores(labels):
        return evaluate(pipeline, table(x[100:], y=labels), None, LIMITS)

    good = scores(y[100:])
    assert (good.verdict.code, good.verdict.score) == (BETTER, good.metrics.accuracy)
    assert good.verdict.baseline == np.bincount(y[100:]).max() / 100
    assert good.positive == 1 and good.curves.roc and not good.warnings
    assert list(by_code(scores(1 - y[100:]).warnings)) == [NO_BETTER]
    for labels in ([1] * 100, [7] * 100):
        assert scores(labels).verdict.code == UNCLEAR and scores(labels).curves is None


def earlier(metric, scores, baseline):
    mean = sum(scores) / max(1, len(scores))
    best = {"params": {}, "mean": mean, "std": 0, "scores": scores, "status": "scored"}
    stored = {"metric": metric, "best": best, "candidates": [best], "metrics": {}}
    return CvResult.model_validate(stored | {"baseline": baseline})


@pytest.mark.parametrize(
    ("metric", "scores", "baseline", "code"),
    [
        ("accuracy", [0.97, 0.98, 0.99], 0.5, BETTER),
        ("accuracy", [0.4, 0.6, 0.8], 0.5, UNCLEAR),
        ("accuracy", [0.501, 0.501], 0.5, UNCLEAR),
        ("accuracy", [0.4, 0.41], 0.5, NO_BETTER),
        ("rmse", [5, 5.1], 10, BETTER),
        ("rmse", [5], 10, UNCLEAR),
        ("rmse", [0, 0], 0, NO_BETTER),
    ],
)
def test_a_result_of_an_earlier_release_is_judged_by_its_folds(metric, scores, baseline, code):
    assert earlier(metric, scores, baseline).verdict.code == code


def test_an_earlier_result_without_scores_is_invalid():
    with pytest.raises(ValidationError):
        earlier("rmse", [], 1)
