"""How far apart two candidates' scores must be for the difference to count."""

import math
from statistics import fmean

import numpy as np

from svmd_core.selection.search import Contender, Contest

_SHARE_OF_ERROR, _SHARE_OF_LOSS, _LEAST_MARGIN = 0.01, 0.004, 0.0005
_SHARE_OF_LUCK = 0.5


def shortfall(contest: Contest, contender: Contender, folds: range | None = None) -> float:
    """How far the mean score is from a perfect one."""
    mean = contender.mean if folds is None else fmean(contender.scores[k] for k in folds)
    return mean if contest.cv_plan.metric.minimised else max(0.0, 1 - mean)


def luck(contest: Contest, contender: Contender, folds: range | None = None) -> float:
    """About the standard error of a difference to a similar model on the same rows.

    That is half of the score's own, since the two get mostly the same rows wrong.
    """
    metric, gap = contest.cv_plan.metric, shortfall(contest, contender, folds)
    truth = np.concatenate([contender.outcomes[k].truth for k in folds or contender.outcomes])
    if metric.minimised or metric.reads == "value":
        return gap / math.sqrt(2 * len(truth)) / 2
    n_rows = len(truth)
    if metric.needs_both_classes:
        n_rows = 2 * int(np.unique(truth, return_counts=True)[1].min())
    return math.sqrt(gap * max(1 - gap, 0.5) / n_rows) / 2


def margin(contest: Contest, contender: Contender) -> float:
    """A lead that is too small to be worth leaving the usual values for."""
    gap = shortfall(contest, contender)
    least = max(_SHARE_OF_ERROR * gap, _LEAST_MARGIN)
    if contest.cv_plan.metric.minimised:
        least = _SHARE_OF_LOSS * gap
    return max(least, _SHARE_OF_LUCK * luck(contest, contender))
