"""Choosing a threshold on out-of-fold decision values, and saying what it is worth."""

from typing import Self

import numpy as np
from pydantic import Field

from solver.arrays import Bools, Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target import Target
from svmd_core.schemas import Omitted, Reply
from svmd_core.selection.threshold_goal import Counts, ThresholdGoal

_N_GROUPS = 5
_FEW_POSITIVES = 10
_RARE = 1 / 6


class Reached(Reply):
    recall: float
    precision: float
    f1: float
    false_positive_rate: float
    flagged: float = Field(description="The share of the rows that are predicted `positive`.")
    cost: Omitted[float] = Field(default=None, description="Per row, if the goal is `costs`.")

    @classmethod
    def of(cls, goal: ThresholdGoal, flagged: Bools, is_positive: Bools) -> Self:
        counts = Counts.of(flagged, is_positive)
        return cls(
            recall=counts.recall.item(),
            precision=counts.precision.item(),
            f1=counts.f1.item(),
            false_positive_rate=counts.false.item() / np.count_nonzero(~is_positive),
            flagged=float(flagged.mean()),
            cost=goal.costs.total(counts).item() / len(flagged) if goal.costs else None,
        )


class StoredThreshold(Reply):
    goal: ThresholdGoal
    value: float = Field(
        description="A decision value. Above it the later of the two classes is predicted."
    )
    reached: Reached = Field(description="On the out-of-fold values that it was chosen on.")
    held_out: Reached = Field(
        description="With each fold judged by a threshold that the other folds chose. Unlike "
        "`reached`, it is not optimistic."
    )
    n_positive: int = Field(description="The `positive` rows that these figures rest on.")


def require_two_classes(target: Target) -> None:
    if target.positive is None:
        found = f"the classes {listed(target.classes)}" if target.classes else "a regression"
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`threshold` needs two classes or one_class, and this is {found}; remove it.",
        )


def choose_threshold(
    goal: ThresholdGoal, positive: int, truth: Floats, decision: Floats, fold: Ints
) -> StoredThreshold:
    """`truth` holds class codes, and `decision` ranks the rows towards the code 1."""
    is_positive = truth == positive

    def flags(value: float, rows: Bools | slice) -> Bools:
        return np.asarray((decision[rows] > value) == positive)

    value = _best_cut(goal, positive, is_positive, decision)
    # Leave-one-out has too many folds to choose anew for each, and a holdout has only one.
    groups = (fold if np.ptp(fold) else np.argsort(np.argsort(truth, kind="stable"))) % _N_GROUPS
    crossed = np.empty(len(truth), np.bool_)
    for group in np.unique(groups):
        own = groups == group
        others = own if own.all() else ~own
        crossed[own] = flags(_best_cut(goal, positive, is_positive[others], decision[others]), own)
    return StoredThreshold(
        goal=goal,
        value=value,
        reached=Reached.of(goal, flags(value, slice(None)), is_positive),
        held_out=Reached.of(goal, crossed, is_positive),
        n_positive=int(is_positive.sum()),
    )


def _best_cut(goal: ThresholdGoal, positive: int, is_positive: Bools, decision: Floats) -> float:
    """Cuts lie halfway between neighbouring values, so rows with equal values stay together."""
    if goal.value is not None:
        return goal.value
    levels, level = np.unique(decision, return_inverse=True)
    halfway = np.minimum(levels[:-1] / 2 + levels[1:] / 2, np.nextafter(levels[1:], -np.inf))
    cuts = np.concatenate(([np.nextafter(levels[0], -np.inf)], halfway, levels[-1:]))
    most_positive_first = slice(None, None, -1 if positive else 1)
    true, false = (
        np.bincount(level[rows], minlength=len(levels))[most_positive_first].cumsum()
        for rows in (is_positive, ~is_positive)
    )
    counts = Counts(np.append(0, true), np.append(0, false), int(true[-1]))
    return float(cuts[most_positive_first][goal.best(counts)])


def threshold_warnings(chosen: StoredThreshold, plan: TrainingPlan) -> list[Notice]:
    target = plan.target
    goal, reached, label = chosen.goal, chosen.reached, quoted(target.positive_label)
    if goal.precision and reached.precision < goal.precision:
        message = (
            f"No threshold gives class {label} a precision of {goal.precision:g}. The stored one "
            f"comes closest, with {reached.precision:.3g} at a recall of {reached.recall:.3g}; "
            "ask for less, or improve the model."
        )
        return [notice(WarningCode.THRESHOLD_NOT_REACHED, message)]
    if doubts := doubts_about(chosen, target):
        return doubts
    if (
        reached.false_positive_rate > reached.recall / 2
        and (remedy := plan.learner.imbalance_remedy)
        and np.mean(plan.examples.y == target.positive) < _RARE
    ):
        message = (
            f"Class {label} is rare, and to find {reached.recall:.0%} of it the threshold flags "
            f"{reached.flagged:.0%} of all rows; consider {remedy}."
        )
        return [notice(WarningCode.IMBALANCED_CLASSES, message)]
    return []


def doubts_about(chosen: StoredThreshold, target: Target) -> list[Notice]:
    reached, label = chosen.reached, quoted(target.positive_label)
    if reached.flagged in (0, 1):
        cause = (
            f"predicts class {label} for {'every' if reached.flagged else 'no'} held-out row, "
            "since no other serves the goal better; change the goal, or improve the model"
        )
    elif (n_found := round(reached.recall * chosen.n_positive)) < _FEW_POSITIVES:
        cause = (
            f"rests on only {n_found} held-out {'row' if n_found == 1 else 'rows'} of class "
            f"{label}, so new rows may give quite other figures; add rows of that class"
        )
    else:
        return []
    return [notice(WarningCode.THRESHOLD_UNRELIABLE, f"The threshold {cause}.")]
