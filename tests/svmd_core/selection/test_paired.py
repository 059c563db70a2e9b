import numpy as np
import pytest
from scipy import stats

from benchmarks.comparing import coverage
from svmd_core.pipeline.target import Target
from svmd_core.selection.metrics.outcome import Outcome, ScoredRows
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.paired import paired_difference

TWO_CLASSES = Target("classification", "y", (0, 1), positive=1)
AMOUNTS = Target("regression", "y")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "name", "most"),
    [
        ("balanced", "accuracy", 0.99),
        ("balanced", "mcc", 0.99),
        ("balanced", "log_loss", 0.99),
        ("rare", "f1", 0.99),
        ("rare", "average_precision", 0.99),
        ("all but perfect", "roc_auc", 1),
        ("amounts", "rmse", 0.99),
        ("amounts", "r2", 0.99),
    ],
)
def test_the_interval_covers_the_true_difference(case, name, most, monkeypatch):
    # The blocks of a large dataset, which also make a sample quick.
    monkeypatch.setattr("svmd_core.selection.paired._ROWS_TO_SCORE", 0)
    assert 0.91 <= coverage(case, name, 300) <= most


def labelled(n_rows, wrong):
    truth = np.arange(n_rows) % 2.0
    predicted = np.where(np.isin(np.arange(n_rows), wrong), 1 - truth, truth)
    return ScoredRows(TWO_CLASSES, Outcome(truth, predicted, predicted))


@pytest.mark.parametrize(
    ("fixed", "broken"), [(0, 0), (3, 0), (5, 0), (6, 0), (8, 2), (12, 2), (30, 20), (40, 20)]
)
def test_accuracy_agrees_with_mcnemars_exact_test(fixed, broken):
    first, second = labelled(200, range(fixed)), labelled(200, range(100, 100 + broken))
    found = paired_difference(METRICS["accuracy"], first, second)
    assert found.difference == pytest.approx((fixed - broken) / 200)
    is_clear = bool(fixed) and stats.binomtest(fixed, fixed + broken).pvalue < 0.05
    assert (found.interval[0] > 0) == is_clear
    assert found.interval[0] < found.difference < found.interval[1]


def errors(truth, size):
    return ScoredRows(AMOUNTS, Outcome(truth, truth + size, truth))


def test_a_mean_gets_the_paired_t_interval():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(size=(2, 150))
    found = paired_difference(METRICS["mae"], errors(np.zeros(150), a), errors(np.zeros(150), b))
    assert found.interval == pytest.approx(tuple(stats.ttest_rel(b, a).confidence_interval()))


def test_huge_errors_give_a_finite_interval():
    sizes = np.array([1.5e308, 0, 0])
    found = paired_difference(METRICS["rmse"], errors(np.zeros(3), sizes), errors(np.zeros(3), 0))
    assert np.isfinite(found.interval).all() and found.interval[0] < 0 < found.interval[1]


def test_too_few_rows_give_no_interval():
    assert paired_difference(METRICS["accuracy"], labelled(1, []), labelled(1, [])) is None
    assert paired_difference(METRICS["roc_auc"], labelled(3, []), labelled(3, [])) is None
