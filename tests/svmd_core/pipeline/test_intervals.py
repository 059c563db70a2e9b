"""Conformal intervals."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVR

from svmd_core.errors import ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.exchange.svmd_file import open_svmd_file
from svmd_core.pipeline.intervals import conformal_rank
from svmd_core.pipeline.prediction import Question, predict_rows, predict_table
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from tests.conftest import ROOT
from tests.svmd_core.tables import LIMITS, mixed_table, split, table_at, table_of, trained


def intervals(pipeline, table, **options):
    answers = predict_table(pipeline, table, Question(None, ["interval"], None, options), LIMITS)
    return answers.outputs["interval"].values, answers.to_json()


def amounts(n_rows=60, **request):
    return trained(mixed_table(n_rows), target="amount", exclude=["y"], **request)


def test_the_half_width_is_a_rank_of_scikit_learns_out_of_fold_errors():
    rng = np.random.default_rng(0)
    x, folds = rng.normal(size=99), np.arange(99) % 3
    y = np.sin(x) + rng.normal(scale=0.3, size=99)
    table = table_of("\n".join(["x,y,fold", *map("{},{},{}".format, x, y, folds)]))
    learner = {"type": "epsilon_svr", "tol": 1e-9, "kernel": {"type": "rbf", "gamma": 1}}
    asked = {"learner": learner, "preprocess": {"scale": "none"}, "cv": {"fold_column": "fold"}}
    pipeline = load_pipeline(dump_pipeline(trained(table, target="y", **asked).pipeline))
    theirs = cross_val_predict(SVR(gamma=1, tol=1e-9), x[:, None], y, cv=PredefinedSplit(folds))
    errors = np.sort(np.abs(y - theirs))
    for options, rank in (({}, 90), ({"coverage": 0.07}, 7), ({"coverage": 0.99}, 99)):
        ends, reply = intervals(pipeline, table, **options)
        expected = np.add.outer(reply["predictions"], [-errors[rank - 1], errors[rank - 1]])
        assert_allclose(ends, expected, atol=1e-5)
        assert reply["coverage"] == options.get("coverage", 0.9)
    with pytest.raises(ProblemError, match="at most 99/100"):
        intervals(pipeline, table, coverage=0.991)


def test_a_tiny_coverage_takes_the_smallest_error():
    assert conformal_rank(1e-300, 10) == 1


def test_a_version_without_errors_says_why():
    table = mixed_table()
    with pytest.raises(ProblemError, match="without `cv`"):
        intervals(amounts().pipeline, table)
    with pytest.raises(ProblemError, match="not a regression"):
        intervals(trained(table, target="y", cv={}).pipeline, table)
    file = ROOT / "tests" / "released" / "7a02e61" / "files" / "epsilon-svr-1.svmd"
    _, earlier = open_svmd_file(file.read_bytes(), LIMITS)
    with pytest.raises(ProblemError, match="earlier release"):
        predict_rows(earlier, [], None, Question(outputs=["interval"]), LIMITS)


@pytest.mark.parametrize(
    "damage", [lambda a: a[::-1], lambda a: a - 1, lambda a: a[None], lambda a: a * np.inf]
)
def test_stored_errors_are_checked(damage):
    new = amounts(cv={})
    check_version(new, LIMITS)
    assert new.content.n_residuals == 60
    damaged = replace(new.pipeline, residuals=damage(new.pipeline.residuals))
    with pytest.raises(ProblemError, match="damaged in its residuals"):
        check_version(replace(new, pipeline=damaged), LIMITS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target", "n_splits"),
    [("abalone.csv", "c9", 5), ("california_housing.csv.gz", "median_house_value", 1)],
)
def test_90_percent_intervals_cover_that_many_new_rows(data_dir, name, target, n_splits):
    table, covered = table_at(data_dir / "regression" / name), []
    for seed in range(n_splits):
        training, new = split(table, seed)
        version = trained(training, target=target, learner={"type": "epsilon_svr"}, cv={})
        (low, high), truth = intervals(version.pipeline, new)[0].T, new.find(target).values
        covered.append(np.mean((low <= truth) & (truth <= high)))
    assert 0.88 <= np.mean(covered) <= 0.93
