"""The automatic search: the given learner, a coarse grid around it, then steps from the best.

Every batch after the first is a race: all its candidates run on the first few folds, and only the
leading quarter goes on to the rest. When refining, they must also be ahead of the best so far.
A large table is searched on growing samples instead, and only the winner runs on the whole folds.
"""

import math
from itertools import takewhile

from svmd_core.budget import Budget
from svmd_core.learners.options import Params
from svmd_core.selection.climbing import follow, survey
from svmd_core.selection.grid import key_of
from svmd_core.selection.samples import Sample, growing_samples
from svmd_core.selection.search import Contender, Search

_REFINEMENTS = 3
_FIRST_FOLDS_SHARE = 0.4


def search_automatically(search: Search, budget: Budget) -> None:
    budget.begin_stage(False)
    plan, folds = search.cv_plan.plan, search.folds
    samples = growing_samples(plan, folds) if folds.fold_of is not None else []
    if len(samples) > 1 and _search_on_samples(search, samples, budget):
        return
    learner, preparing = plan.learner, budget.with_share_of_time(0.2)
    space = learner.search_space(lambda: search.training_data(preparing), preparing)
    # The defaults run alone and get all the time they need, so that there is always an answer.
    defaults = budget.stretch(0, 0.05, "Trying defaults")
    search.try_out([space.centre], range(len(search.folds)), defaults)
    _race(search, space.coarse_grid, budget.stretch(0.05, 0.5, "Searching coarsely"))
    for turn in range(_REFINEMENTS):
        if (leader := search.leader()) is None:
            return
        start = 0.5 + 0.5 * turn / _REFINEMENTS
        stretch = budget.stretch(start, start + 0.5 / _REFINEMENTS, "Refining")
        _race(search, space.neighbours(leader.params), stretch, to_beat=leader)


def _search_on_samples(search: Search, samples: list[Sample], budget: Budget) -> bool:
    """False if the candidates that this finds fail, as a ν can that was feasible on a sample."""
    own = budget.stretch(0, 0.6, "Searching on samples").with_share_of_time(0.4)
    first = search.on(samples[0])
    space = search.cv_plan.plan.learner.search_space(lambda: first.training_data(own), own)
    leader = survey(first, space, own.stretch(0, 0.2))
    params = leader.params if leader else space.centre
    for done, sample in enumerate(samples[1:]):
        step = own.stretch(0.2, 1).stretch(done / len(samples[1:]), (done + 1) / len(samples[1:]))
        params = (
            found.params if (found := follow(search.on(sample), space, params, step)) else params
        )
    search.cv_plan.encoded.clear()
    search.try_out([params], range(len(search.folds)), budget.stretch(0.6, 1))
    return search.leader() is not None


def _race(
    search: Search, candidates: list[Params], budget: Budget, to_beat: Contender | None = None
) -> None:
    new = [params for params in candidates if key_of(params) not in search.contenders]
    if not new:
        return
    if budget.expired():
        search.out_of_time = True
        return
    n_folds = len(search.folds)
    first = range(math.ceil(_FIRST_FOLDS_SHARE * n_folds))
    contenders = search.try_out(new, first, budget.stretch(0, 0.6).with_share_of_time(0.6))
    ranking = search.ranked([*contenders, to_beat] if to_beat else contenders, first)
    leaders = list(takewhile(lambda contender: contender is not to_beat, ranking))[
        : max(2, len(new) // 4)
    ]
    rest = range(len(first), n_folds)
    search.try_out([each.params for each in leaders], rest, budget.stretch(0.6, 1))
