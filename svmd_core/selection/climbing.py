"""Looking for good parameters with rough fits: a coarse grid on a small sample, then steps from the
leader on ever larger ones.

A candidate must lead by more than a margin to displace one that is nearer to the defaults. On a
plateau the search thus stops at once, before fits grow slow and luck flatters the score.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from svmd_core.budget import Budget
from svmd_core.learners.options import Params
from svmd_core.learners.search_space import SearchSpace
from svmd_core.selection.grid import by_path, key_of
from svmd_core.selection.margins import luck, margin, shortfall
from svmd_core.selection.search import Contender, Contest

_FIRST_FOLDS_SHARE = 0.4
_MOST_STEPS = 4
_CHEAP_STEPS = 2
"""Of a path, which are always tried."""


def survey(contest: Contest, space: SearchSpace, budget: Budget) -> Contender | None:
    """The best of the coarse grid and of the steps from there. None if no candidate has a score."""
    first, own = _first_folds(contest), budget.share(0, 1, 2)
    paths = by_path(contest.cv_plan.plan, space.coarse_grid)
    # Fits slow down as C rises, so a path ends where its scores stop improving.
    tried = _try(contest, [each for path in paths for each in path[:_CHEAP_STEPS]], first, own)
    for step in range(_CHEAP_STEPS, max(map(len, paths))):
        paths = [path for path in paths if len(path) > step and _is_rising(contest, path[:step])]
        tried += _try(contest, [path[step] for path in paths], first, own)
    leader = _finish(contest, space, tried, None, own)
    return climb(contest, space, space.strides, leader, budget.share(1, 2, 2)) if leader else None


def follow(contest: Contest, space: SearchSpace, start: Params, budget: Budget) -> Contender | None:
    """Go on from what was best on a smaller sample."""
    leader = race(contest, space, [start, *space.for_more_rows(start)], None, budget.share(0, 1, 2))
    if leader is None or leader.params == start:
        return leader
    return climb(contest, space, space.for_more_rows, leader, budget.share(1, 2, 2))


def climb(
    contest: Contest,
    space: SearchSpace,
    steps: Callable[[Params], list[Params]],
    leader: Contender,
    budget: Budget,
) -> Contender:
    for turn in range(_MOST_STEPS):
        own = budget.stretch(turn / _MOST_STEPS, (turn + 1) / _MOST_STEPS)
        best = race(contest, space, steps(leader.params), leader, own)
        if best is None or best is leader:
            break
        leader = best
    return leader


def race(
    contest: Contest,
    space: SearchSpace,
    candidates: Sequence[Params],
    leader: Contender | None,
    budget: Budget,
) -> Contender | None:
    """All the new candidates run on the first folds, and those in front on the rest."""
    tried = _try(contest, candidates, _first_folds(contest), budget.stretch(0, 0.6))
    return _finish(contest, space, tried, leader, budget.stretch(0.6, 1))


def _first_folds(contest: Contest) -> range:
    return range(math.ceil(_FIRST_FOLDS_SHARE * len(contest.folds)))


def _try(
    contest: Contest, candidates: Sequence[Params], folds: range, budget: Budget
) -> list[Contender]:
    new = {key: each for each in candidates if (key := key_of(each)) not in contest.contenders}
    if new and budget.expired():
        contest.out_of_time = True
        return []
    return contest.try_out(list(new.values()), folds, budget.with_share_of_time(0.6))


def _is_rising(contest: Contest, path: Sequence[Params]) -> bool:
    """Whether a higher C may still help. One that is too low only ever gives the same answer."""
    first = _first_folds(contest)
    before, last = (contest.contenders.get(key_of(each)) for each in path[-2:])
    if before is None or last is None or "time_limit" in last.stops:
        return False
    if len(contest.ranked([before, last], first)) < 2:
        return bool(before.error or last.error)
    gain = shortfall(contest, before, first) - shortfall(contest, last, first)
    return gain > 0 or (gain == 0 and np.ptp(last.outcomes[0].predicted) == 0)


def _in_front(
    contest: Contest, space: SearchSpace, tried: list[Contender], leader: Contender | None
) -> list[Contender]:
    """The best third on the first folds, and the most usual, unless they are clearly behind."""
    first = _first_folds(contest)
    if not (ranking := contest.ranked(tried, first)):
        return []
    usual = min(ranking, key=lambda each: space.distance(each.params))
    front, best = [*ranking[: max(2, len(ranking) // 3)], usual], leader or ranking[0]
    bar = shortfall(contest, best, first) + (1 if leader else 3) * luck(contest, best, first)
    return [each for each in dict.fromkeys(front) if shortfall(contest, each, first) <= bar]


def _finish(
    contest: Contest,
    space: SearchSpace,
    tried: list[Contender],
    leader: Contender | None,
    budget: Budget,
) -> Contender | None:
    """Run the best of `tried` on the remaining folds, and pick the most usual of those in front."""
    folds, first = range(len(contest.folds)), _first_folds(contest)
    if contest.out_of_time:  # A fit that the clock has cut says nothing about its candidate.
        tried = [each for each in tried if "time_limit" not in each.stops]
    if len(first) < len(folds):
        tried = _in_front(contest, space, tried, leader)
        contest.try_out([each.params for each in tried], folds[len(first) :], budget)
    if not (ranking := contest.ranked([*filter(None, [leader]), *tried], folds)):
        return None
    best = ranking[0]
    bar = shortfall(contest, best) + margin(contest, best)
    level = (each for each in ranking if shortfall(contest, each) <= bar)
    finished = (each for each in level if each.stops == best.stops)
    return min(finished, key=lambda each: space.distance(each.params))
