"""Stored thresholds."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.inspection.evaluation import evaluate
from svmd_core.learners.options import UpdateOptions
from svmd_core.pipeline.prediction import Question, predict_rows, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.threshold_goal import ThresholdGoal
from svmd_core.selection.thresholding import warn_of_final_model
from svmd_core.selection.thresholds import choose_threshold
from svmd_core.versions.training import check_request
from svmd_core.versions.updating import check_update, update
from tests.svmd_core.tables import (
    LIMITS,
    mixed_table,
    numbered,
    split,
    table_at,
    table_of,
    trained,
)

COSTS = {"costs": {"false_negative": 10, "false_positive": 1}}
GOALS = [{"recall": 0.9}, {"precision": 0.8}, {"maximize": "f1"}, COSTS]


def rare(n_rows=400, seed=0, gap=1.5):
    """Two features, and the label −1 for a fifth of the rows, which lie `gap` away."""
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(n_rows) < 0.2, -1, 1)
    x = rng.normal(size=(n_rows, 2)) + gap * (y == -1)[:, None]
    lines = map("{},{},{},{}".format, *x.T, y, np.arange(n_rows) % 4)
    return table_of("\n".join(["a,b,y,fold", *lines])), x, y


def fitted(goal, table=None, **request):
    asked = {"target": "y", "features": ["a", "b"], "positive": -1, "threshold": goal}
    return trained(table or rare()[0], **asked | request)


def codes(new):
    return [each.code for each in new.content.warnings]


def merit(goal, truth, flagged):
    """By scikit-learn's metrics; −inf if the goal is not met."""
    found, precision = np.sum(truth & flagged), precision_score(truth, flagged, zero_division=0)
    if "recall" in goal:
        needed = min(truth.sum(), math.ceil(goal["recall"] * (truth.sum() + 1)))
        return precision if found >= needed else -np.inf
    if "precision" in goal:
        return found if precision >= goal["precision"] else -np.inf
    if "costs" in goal:
        return -10 * np.sum(truth & ~flagged) - np.sum(flagged & ~truth)
    return f1_score(truth, flagged)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("positive", [0, 1])
def test_no_other_cut_serves_the_goal_better(goal, positive):
    rng = np.random.default_rng(positive)
    truth = rng.integers(0, 2, 80)
    decision = np.round(2 * rng.normal(1.5 * truth)) / 2  # With many ties.
    chosen = choose_threshold(ThresholdGoal(**goal), positive, truth, decision, np.arange(80) % 5)
    is_positive, flagged = truth == positive, (decision > chosen.value) == positive
    others = ((decision > cut) == positive for cut in [-np.inf, *np.unique(decision)])
    best = max(merit(goal, is_positive, each) for each in others)
    assert merit(goal, is_positive, flagged) == pytest.approx(best) and best > -np.inf
    assert chosen.reached.recall == pytest.approx(recall_score(is_positive, flagged))
    assert chosen.reached.precision == pytest.approx(precision_score(is_positive, flagged))


def test_held_out_figures_are_not_optimistic():
    """Decision values that are noise have a true precision of 0.5 at any cut."""
    rng, goal, figures = np.random.default_rng(0), ThresholdGoal(precision=0.6), []
    for _ in range(100):
        truth = rng.integers(0, 2, 100)
        chosen = choose_threshold(goal, 1, truth, rng.normal(size=100), np.arange(100) % 5)
        figures.append((chosen.reached.precision, chosen.held_out.precision))
    reached, held_out = np.mean(figures, axis=0)
    assert reached > 0.58 and held_out < 0.52


def test_it_is_chosen_on_scikit_learns_out_of_fold_values():
    table, x, y = rare()
    learner = {"tol": 1e-9, "kernel": {"type": "rbf", "gamma": 0.5}}
    asked = {"learner": learner, "preprocess": {"scale": "none"}, "cv": {"fold_column": "fold"}}
    content = fitted({"recall": 0.9}, table, **asked).content
    folds = PredefinedSplit(np.arange(len(y)) % 4)
    theirs = cross_val_predict(SVC(gamma=0.5, tol=1e-9), x, y, cv=folds, method="decision_function")
    flagged, reached = theirs <= content.threshold.value, content.threshold.reached
    assert 0.9 <= reached.recall == pytest.approx(recall_score(y == -1, flagged))
    assert reached.precision == pytest.approx(precision_score(y == -1, flagged))
    assert (content.cv.metrics.recall, content.cv.metric) == (reached.recall, "roc_auc")


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"learner": {"type": "nu_svc", "nu": 0.36}},
        {"learner": {"probability": True, "class_weight": "balanced"}},
        {"learner": {"type": "rbf_network"}},
        {"learner": {"type": "one_class"}, "cv": {"folds": 2}},
        {"cv": {"folds": "loo"}},
        {"cv": {"repeats": 2}},
        {"cv": {"time_column": "fold", "folds": 3}},
        {"cv": {"grid": {"C": [0.1, 1]}}, "positive": 1},
    ],
)
def test_the_recall_holds_on_new_rows(request_):
    new = fitted({"recall": 0.8}, rare(1000, gap=1.2)[0], **request_)
    scores = evaluate(new.pipeline, rare(3000, seed=1, gap=1.2)[0], None, LIMITS)
    assert scores.metrics.recall == pytest.approx(0.8, abs=0.06)
    assert new.content.threshold.held_out.recall == pytest.approx(0.8, abs=0.04)
    assert not [code for code in codes(new) if code.startswith("threshold")]


def test_a_requests_threshold_is_still_a_probability_and_overrides():
    table = rare()[0]
    pipeline = fitted({"recall": 0.99}, learner={"probability": True}).pipeline
    own = predict_table(pipeline, table, Question(outputs=["probability"], threshold=0.5), LIMITS)
    likely = own.outputs["probability"].values[:, 0] >= 0.5
    assert_array_equal(np.equal(own.predictions, -1), likely)
    assert predict_table(pipeline, table, Question(), LIMITS).predictions.count(-1) > 2 * sum(
        likely
    )
    with pytest.raises(ProblemError, match=r"learner\.probability"):
        predict_table(fitted(COSTS).pipeline, table, Question(threshold=0.5), LIMITS)


@pytest.mark.parametrize("format", ["svmd", "libsvm"])
@pytest.mark.parametrize("learner", [{}, {"type": "one_class"}])
def test_an_export_predicts_by_the_threshold(format, learner):
    new, rows = fitted(COSTS, learner=learner), rare(seed=1)[1].tolist()
    file = export_model(numbered(new), dump_pipeline(new.pipeline), format, LIMITS)
    imported = import_model(file.content, None, LIMITS).pipeline
    if format == "libsvm":
        rows_there = [{"1": a, "2": b} for a, b in rows]
    ours, theirs, uncut = (
        predict_rows(pipeline, given, None, Question(), LIMITS).predictions
        for pipeline, given in (
            (new.pipeline, rows),
            (imported, rows_there if format == "libsvm" else rows),
            (replace(new.pipeline, threshold=None), rows),
        )
    )
    assert ours == theirs != uncut


def test_libsvm_cannot_have_both_a_threshold_and_probabilities():
    new = fitted(COSTS, learner={"probability": True})
    with pytest.raises(ProblemError, match="ignore the stored `threshold`"):
        export_model(numbered(new), dump_pipeline(new.pipeline), "libsvm", LIMITS)


@pytest.mark.parametrize("value", [None, 1234.5, "0", [0.0]])
def test_a_stored_threshold_is_checked(value):
    new = fitted(COSTS)
    with pytest.raises(ProblemError, match="damaged in its `threshold`"):
        check_version(replace(new, pipeline=replace(new.pipeline, threshold=value)), LIMITS)


def test_a_goal_that_is_missed_or_hollow_is_warned_of():
    noise = rare(gap=0)[0]
    missed = fitted({"precision": 0.99}, noise, learner={"kernel": {"type": "rbf", "gamma": 0.1}})
    assert missed.content.threshold.reached.precision < 0.99
    assert "threshold_not_reached" in codes(missed)
    never = fitted({"costs": {"false_negative": 1e-9, "false_positive": 1}}, noise)
    assert "threshold_unreliable" in codes(never)
    assert "threshold_unreliable" in codes(fitted({"recall": 0.9}, rare(35, gap=3)[0]))


@pytest.mark.parametrize(("shift", "finding"), [(-9, "a recall of 0.00"), (9, "alarms for 100%")])
def test_a_threshold_that_does_not_carry_over_is_warned_of(shift, finding):
    new = fitted({"maximize": "f1"})
    request = TrainingRequest(target="y", features=["a", "b"], positive=-1)
    plan, chosen = check_request(request, rare()[0], LIMITS).plan, new.content.threshold
    assert warn_of_final_model(chosen, plan, new.pipeline) == []
    [warning] = warn_of_final_model(chosen, plan, replace(new.pipeline, threshold=float(shift)))
    assert finding in warning.message


def test_an_update_drops_the_threshold_and_says_so():
    new = fitted(COSTS, learner={"type": "rbf_network"})
    checked = check_update(new.content, new.pipeline, UpdateOptions(), rare(seed=1)[0], LIMITS)
    later = update(checked, Budget())
    assert later.pipeline.threshold is later.content.threshold is None
    assert "threshold_dropped" in codes(later)


@pytest.mark.parametrize(
    "goal", [{}, {"recall": 0}, {"recall": 0.9, "precision": 0.8}, {"costs": {"false_negative": 1}}]
)
def test_there_is_exactly_one_goal(goal):
    with pytest.raises(ValidationError):
        ThresholdGoal(**goal)


@pytest.mark.parametrize("target", ["y", "amount"])
def test_it_needs_two_classes(target):
    with pytest.raises(ProblemError, match="`threshold` needs two classes"):
        trained(mixed_table(), target=target, threshold=COSTS)


def test_it_needs_folds_that_train_on_both_classes():
    table = table_of("a,b,y\n1,2,1\n2,3,1\n3,1,1\n4,4,-1")
    with pytest.raises(ProblemError, match="held-out rows of both classes"):
        fitted(COSTS, table, cv={"folds": 2, "metric": "accuracy"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "advised"), [({}, True), ({"class_weight": "balanced"}, False)]
)
def test_mammography_keeps_its_recall_on_new_rows(data_dir, learner, advised):
    table, recalls = table_at(data_dir / "rare" / "mammography.csv.gz"), []
    for seed in range(10):
        training, unseen = split(table, seed)
        new = trained(training, target="c7", learner=learner, threshold={"recall": 0.9})
        recalls.append(evaluate(new.pipeline, unseen, None, LIMITS).metrics.recall)
        assert advised or "imbalanced_classes" not in codes(new)
    assert np.mean(recalls) >= 0.85 and ("imbalanced_classes" in codes(new)) == advised
