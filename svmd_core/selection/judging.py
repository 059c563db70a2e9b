"""The verdict on a cross-validation, and on one set of rows."""

import math
from collections.abc import Sequence

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.pipeline.target import Target
from svmd_core.pipeline.target_column import is_imbalanced
from svmd_core.selection.baseline import guess, guess_from
from svmd_core.selection.folds import Folds
from svmd_core.selection.metrics.classification import ACCURACY, BALANCED_ACCURACY
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.outcome import Outcome
from svmd_core.selection.metrics.ranking import ROC_AUC
from svmd_core.selection.metrics.regression import RMSE
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.verdict import (
    N_BLOCKS,
    Comparison,
    Evidence,
    Verdict,
    random_blocks,
    standard_error_of_mean,
)


def judge_folds(
    cv_plan: CrossValidationPlan,
    folds: Folds,
    outcomes: Sequence[Outcome],
    n_candidates: int,
    doubt: str | None,
) -> Verdict:
    """`outcomes` has one entry per fold, from the best of `n_candidates` on these folds."""
    plan, metric, first = cv_plan.plan, cv_plan.verdict_metric, slice(folds.per_repeat)
    guesses = [guess(plan, folds[k]) for k in range(len(folds))]
    scores = [metric.of(plan.target, each) for each in outcomes]
    baselines = [metric.of(plan.target, each) for each in guesses]
    leads = [score - baseline for score, baseline in zip(scores, baselines, strict=True)]
    # Repeats score the same rows again, so they steady the mean but add no evidence.
    error = standard_error_of_mean(leads) * math.sqrt(folds.n_repeats)
    evidence = Evidence(
        metric,
        float(np.mean(scores)),
        float(np.mean(baselines)),
        error if folds.per_repeat > 1 else 0.0,
        n_candidates=n_candidates,
        doubt=doubt,
    )
    rows = np.concatenate([folds[k].scored for k in range(folds.per_repeat)])
    model, guessed = Outcome.pooled(outcomes[first]), Outcome.pooled(guesses[first])
    return Comparison(plan.target, model, guessed, _blocks(cv_plan, rows)).judge(evidence)


def judge_rows(target: Target, outcome: Outcome) -> Verdict:
    """The baseline knows these rows' own commonest class or mean, so no constant can beat it."""
    truth = outcome.truth
    metric, guessed = _metric_for(target, truth), guess_from(target, truth, None, truth)
    evidence = Evidence(metric, metric.of(target, outcome), metric.of(target, guessed))
    return Comparison(target, outcome, guessed, random_blocks(len(truth))).judge(evidence)


def _metric_for(target: Target, truth: Floats) -> Metric:
    if target.task == "regression":
        return RMSE
    sizes = np.unique(truth, return_counts=True)[1]
    if target.task == "one_class" and len(sizes) == 2:
        return ROC_AUC
    return BALANCED_ACCURACY if is_imbalanced(sizes.astype(np.float64)) else ACCURACY


def _blocks(cv_plan: CrossValidationPlan, rows: Ints) -> Ints:
    """Stretches of time, whole groups, or else rows at random."""
    cv, units = cv_plan.splitter.cv, cv_plan.splitter.units(rows)
    if units is None or cv.fold_column is not None:
        return random_blocks(len(rows))
    if cv.time_column is not None:
        return units * N_BLOCKS // (int(units.max()) + 1)
    return random_blocks(int(units.max()) + 1)[units]
