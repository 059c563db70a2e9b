"""Looking for good parameters with rough fits: a coarse grid on a small sample, then steps from the
leader on ever larger ones.

A candidate must lead by more than a margin to displace a simpler one. On a plateau the search thus
stops at its near edge, where fits are quickest and the score is least flattered by luck.
"""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from svmd_core.budget import Budget
from svmd_core.learners.options import Params
from svmd_core.learners.search_space import SearchSpace
from svmd_core.selection.grid import key_of
from svmd_core.selection.search import Contender, Contest

_FIRST_FOLDS_SHARE = 0.4
_SHARE_OF_ERROR, _SHARE_OF_LOSS, _LEAST_MARGIN = 0.01, 0.004, 0.0005
_MOST_STEPS = 4


def survey(contest: Contest, space: SearchSpace, budget: Budget) -> Contender | None:
    """The best of the coarse grid and of the steps from there. None if every candidate fails."""
    leader = race(contest, [space.centre, *space.coarse_grid], None, budget.share(0, 1, 2))
    return climb(contest, space.strides, leader, budget.share(1, 2, 2)) if leader else None


def follow(contest: Contest, space: SearchSpace, start: Params, budget: Budget) -> Contender | None:
    """Go on from what was best on a smaller sample."""
    leader = race(contest, [start, *space.for_more_rows(start)], None, budget.share(0, 1, 2))
    if leader is None or leader.params == start:
        return leader
    return climb(contest, space.for_more_rows, leader, budget.share(1, 2, 2))


def climb(
    contest: Contest, steps: Callable[[Params], list[Params]], leader: Contender, budget: Budget
) -> Contender:
    for turn in range(_MOST_STEPS):
        own = budget.stretch(turn / _MOST_STEPS, (turn + 1) / _MOST_STEPS)
        best = race(contest, steps(leader.params), leader, own)
        if best is None or best is leader:
            break
        leader = best
    return leader


def race(
    contest: Contest, candidates: Sequence[Params], leader: Contender | None, budget: Budget
) -> Contender | None:
    """All the new candidates run on the first folds, and those in front on the rest."""
    new = list({key_of(each): each for each in candidates}.values())
    new = [each for each in new if key_of(each) not in contest.contenders]
    if not new:
        return leader
    if budget.expired():
        contest.out_of_time = True
        return leader
    folds, held = range(len(contest.folds)), [leader] if leader else []
    first = folds[: math.ceil(_FIRST_FOLDS_SHARE * len(folds))] if len(new) > 2 else folds
    contenders = contest.try_out(new, first, budget.stretch(0, 0.6).with_share_of_time(0.6))
    if len(first) < len(folds):
        contenders = contest.ranked(contenders, first)[: max(2, len(new) // 3)]
        if leader:
            bar = shortfall(contest, leader, first) + margin(contest, leader)
            contenders = [each for each in contenders if shortfall(contest, each, first) < bar]
        rest = folds[len(first) :]
        contest.try_out([each.params for each in contenders], rest, budget.stretch(0.6, 1))
    if contest.out_of_time:  # A fit that the clock has cut says nothing about its candidate.
        contenders = [each for each in contenders if "time_limit" not in each.stops]
    if not (ranking := contest.ranked([*held, *contenders], folds)):
        return None
    bar = shortfall(contest, ranking[0]) + margin(contest, ranking[0])
    level = [each for each in ranking if shortfall(contest, each) <= bar]
    finished = [each for each in level if each.stops == ranking[0].stops]
    return min(finished, key=contest.complexity)


def shortfall(contest: Contest, contender: Contender, folds: range | None = None) -> float:
    """How far the mean score is from a perfect one."""
    mean = contender.mean if folds is None else fmean(contender.scores[k] for k in folds)
    return mean if contest.cv_plan.metric.minimised else 1 - mean


def margin(contest: Contest, contender: Contender) -> float:
    """A lead that is too small to be worth a more flexible model."""
    if contest.cv_plan.metric.minimised:
        return _SHARE_OF_LOSS * shortfall(contest, contender)
    return max(_SHARE_OF_ERROR * shortfall(contest, contender), _LEAST_MARGIN)
