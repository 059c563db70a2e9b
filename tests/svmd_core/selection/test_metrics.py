"""Metrics and curves, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.inspection.evaluation import evaluate
from svmd_core.selection.parts import Part, PartResult, run_part
from tests.svmd_core.selection.scoring import checked, overlapping, table, validated
from tests.svmd_core.tables import LIMITS, trained

CALIBRATED = {"probability": True}


def answers_of(pipeline, rows):
    decision = pipeline.decision(pipeline.encoder.read(rows))
    return pipeline.predict(decision), decision[:, 0], pipeline.model.probability(decision)


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.5, 0.3, 0.2)])
def test_mcc_log_loss_and_brier(shares):
    x, y = overlapping(200, shares)
    pipeline = trained(table(x[:100], y=y[:100]), target="y", learner=CALIBRATED).pipeline
    rows, y = table(x[100:], y=y[100:]), y[100:]
    predicted, _, probability = answers_of(pipeline, rows)
    ours = evaluate(pipeline, rows, None, LIMITS).metrics
    assert ours.mcc == pytest.approx(peer.matthews_corrcoef(y, predicted))
    assert ours.log_loss == pytest.approx(peer.log_loss(y, probability))
    assert ours.brier == pytest.approx(peer.brier_score_loss(y, probability))


def test_a_fold_has_the_probabilities_of_a_model_of_its_own_rows_though_it_lacks_a_class():
    x, y = overlapping(90, (0.1, 0.5, 0.4))
    part = np.where(y == 0, 0, np.arange(90) % 2)
    learner = CALIBRATED | {"tol": 1e-8}
    cv = {"fold_column": "part", "metric": "brier"}
    result, _, held_out = validated(table(x, y=y, part=part), cv, learner=learner)
    pipeline = trained(table(x[part == 1], y=y[part == 1]), target="y", learner=learner).pipeline
    own = y[part == 0]
    probability = np.c_[0 * own, answers_of(pipeline, table(x[part == 0]))[2]]
    assert result.best.scores[0] == pytest.approx(peer.brier_score_loss(own, probability), abs=1e-5)
    found = [each.probability_of_actual for each in held_out if each.fold == 0]
    assert_allclose(found, probability[np.arange(len(own)), own], atol=1e-5)


@pytest.mark.parametrize("folds", [4, "loo"])
@pytest.mark.parametrize(
    ("name", "loss"), [("log_loss", peer.log_loss), ("brier", peer.brier_score_loss)]
)
def test_the_baseline_of_probabilities_is_the_classes_shares(folds, name, loss):
    x, y = overlapping(40, (0.7, 0.3))
    result, _, held_out = validated(
        table(x, y=y), {"folds": folds, "metric": name}, learner=CALIBRATED
    )
    cv = LeaveOneOut() if folds == "loo" else PredefinedSplit([each.fold for each in held_out])
    priors = cross_val_predict(DummyClassifier(), x, y, cv=cv, method="predict_proba")
    assert result.baseline == pytest.approx(loss(y, priors))
    assert result.best.mean == pytest.approx(loss(y, [each.probability for each in held_out]))


def test_metrics_of_probabilities_need_them():
    x, y = overlapping(20)
    assert validated(table(x, y=y))[0].metrics.log_loss is None
    with pytest.raises(ProblemError, match=r"learner\.probability"):
        checked(table(x, y=y), cv={"metric": "brier"})


def test_a_stored_part_keeps_its_probabilities():
    x, y = overlapping(40)
    plan = checked(table(x, y=y), cv={}, learner=CALIBRATED).cv_plan
    result = run_part(plan, Part(outer=None, fold=0, candidates=[{}]), Budget())
    before, after = result.attempts[0], PartResult.from_bytes(result.to_bytes()).attempts[0]
    assert list(after.forecast.of_truth) == list(before.forecast.of_truth)
    assert list(after.forecast.squared_error) == list(before.forecast.squared_error)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("n_rows", [120, 900])
def test_curves(positive, n_rows):
    x, y = overlapping(n_rows, (0.7, 0.3), apart=1)
    rows = table(x.round(1), y=y)  # Equal rows give equal decision values.
    result, _, held_out = validated(rows, {"folds": 2}, positive=positive, learner=CALIBRATED)
    curves, is_positive, sign = result.curves, y == positive, 2 * positive - 1
    score = sign * np.array([each.decision for each in held_out])
    assert result.positive == positive

    fpr, tpr, cuts = peer.roc_curve(is_positive, score, drop_intermediate=False)
    expected = dict(zip([None, *sign * cuts[1:]], zip(fpr, tpr, strict=True), strict=True))
    found = np.array([(each.false_positive_rate, each.true_positive_rate) for each in curves.roc])
    assert_allclose(found, [expected[each.decision] for each in curves.roc])
    assert len(found) == len(fpr) if n_rows < 200 else 150 < len(found) <= 200
    assert found[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert peer.auc(*found.T) == pytest.approx(result.metrics.roc_auc, abs=1e-3)

    precision, recall, cuts = peer.precision_recall_curve(is_positive, score)
    expected = dict(zip(sign * cuts, zip(precision, recall, strict=True), strict=False))
    points = curves.precision_recall
    assert_allclose(
        [(p.precision, p.recall) for p in points], [expected[p.decision] for p in points]
    )
    assert len(points) <= 200 and points[-1].recall == 1

    probability = [each.probability[positive] for each in held_out]
    expected = calibration_curve(is_positive, probability, n_bins=10)
    assert_allclose([(p.share, p.probability) for p in curves.calibration], np.transpose(expected))


def test_only_two_classes_have_curves():
    x, y = overlapping(60, (0.4, 0.3, 0.3))
    result = validated(table(x, y=y))[0]
    assert result.curves is None and result.positive is None
    assert validated(table(x, y=y > 0))[0].curves.calibration is None
