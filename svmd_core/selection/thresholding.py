"""A threshold for a cross-validation's winner, carried from the folds' models to the final one."""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError, numbering_rows
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.pipeline import Pipeline
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.folds import Fold
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.search import Search
from svmd_core.selection.threshold_goal import ThresholdGoal
from svmd_core.selection.thresholds import StoredThreshold, choose_threshold

_ROWS_TO_CHECK = 1000
_FAR_WORSE = 0.2


def check_threshold(cv_plan: CrossValidationPlan) -> None:
    plan = cv_plan.plan
    scored = [
        cv_plan.folds[k].scored for k in _ranking_folds(cv_plan) if k < cv_plan.folds.per_repeat
    ]
    if not scored or np.ptp(plan.examples.y[np.concatenate(scored)]) == 0:
        raise ProblemError(
            Code.INVALID_REQUEST,
            "`threshold` needs held-out rows of both classes, from folds that train on both; "
            "add rows of the rare class, or use other folds.",
        )


def apply_threshold(search: Search, goal: ThresholdGoal) -> StoredThreshold:
    """Choose the threshold, and let it decide the winner's out-of-fold predictions too."""
    plan, outcomes = search.cv_plan.plan, search.best().outcomes
    assert plan.target.positive is not None
    decisions = {
        k: outcomes[k].decision * _to_final_units(plan, search.folds[k])
        for k in _ranking_folds(search.cv_plan)
    }
    # Further repeats hold the same rows again, which would pass for more evidence.
    first = [k for k in decisions if k < search.folds.per_repeat]
    chosen = choose_threshold(
        goal,
        plan.target.positive,
        truth=np.concatenate([outcomes[k].truth for k in first]),
        decision=np.concatenate([decisions[k] for k in first]),
        fold=np.repeat(first, [len(decisions[k]) for k in first]),
    )
    for k, decision in decisions.items():
        predicted: Floats = (decision > chosen.value).astype(np.float64)
        outcomes[k] = replace(outcomes[k], predicted=predicted, decision=decision)
    return chosen


def warn_of_final_model(
    chosen: StoredThreshold, plan: TrainingPlan, pipeline: Pipeline
) -> list[Notice]:
    """The threshold comes from the folds' models, whose values need not match the final one's.

    A model does better on its training rows than on new ones, so if it does much worse there than
    the folds' models did out of fold, the threshold has not carried over.
    """
    assert plan.target.positive is not None
    is_positive, reached = plan.examples.y == plan.target.positive, chosen.reached
    rates = []
    for of_class in (is_positive, ~is_positive):
        which = np.random.default_rng(0).permutation(np.flatnonzero(of_class))[:_ROWS_TO_CHECK]
        with numbering_rows(plan.examples.rows[which]):
            predicted = pipeline.predict(pipeline.decision(plan.examples.inputs.take(which)))
        rates.append(float(np.mean(predicted == plan.target.positive)))
    recall, false_alarms = rates
    if recall < max(reached.recall / 2, reached.recall - _FAR_WORSE):
        finding = f"a recall of {recall:.2f} on its training rows, against {reached.recall:.2f}"
    elif false_alarms > reached.false_positive_rate + _FAR_WORSE:
        finding = (
            f"false alarms for {false_alarms:.0%} of its negative training rows, against "
            f"{reached.false_positive_rate:.0%}"
        )
    else:
        return []
    message = (
        f"The threshold does not carry over from the folds to the final model, which has {finding} "
        'out of fold; search with `cv.grid` "auto", or use another kernel.'
    )
    return [notice(WarningCode.THRESHOLD_UNRELIABLE, message)]


def _ranking_folds(cv_plan: CrossValidationPlan) -> list[int]:
    """A classifier's fold that trains on one class has no model, and so no decision values."""
    plan, folds = cv_plan.plan, cv_plan.folds
    return [
        k
        for k in range(len(folds))
        if plan.target.task == "one_class" or np.ptp(plan.examples.y[folds[k].train])
    ]


def _to_final_units(plan: TrainingPlan, fold: Fold) -> float:
    """A classifier's margins are at ±1 on any rows, but one-class values grow with Σα = ν·n."""
    if plan.target.task != "one_class":
        return 1.0
    return float(plan.examples.weights.sum() / plan.examples.weights[fold.train].sum())
