"""The width of a regression's tube, which should not be wider than the noise."""

import numpy as np

from svmd_core.budget import Budget
from svmd_core.choices.draft import choice
from svmd_core.choices.entries import Arena, Entry
from svmd_core.learners.options import Params
from svmd_core.selection.metrics.outcome import Outcome

_LITTLE_NOISE = 0.25
"""The errors' deviation, as a share of the target's."""
_NARROW: Params = {"epsilon": 0.02}


def narrow_tube(arena: Arena, entry: Entry, budget: Budget) -> Entry:
    """The search starts anew: the high C that makes up for a wide tube is slow in this one."""
    plan, sample = entry.contest.cv_plan.plan, entry.contest.sample
    is_open = plan.learner.can_vary("epsilon", {}) and not entry.draft.gives("learner.epsilon")
    if not (is_open and plan.scale_target and sample):
        return entry
    outcome = Outcome.pooled(list(entry.leader.outcomes.values()))
    with np.errstate(all="ignore"):
        if not np.std(outcome.predicted - outcome.truth) < _LITTLE_NOISE * np.std(outcome.truth):
            return entry
    named = entry.contest.departures | _NARROW
    narrow = arena.enter(entry.draft, plan.with_params(_NARROW), named, sample, budget)
    if narrow is None or narrow.shortfall >= entry.shortfall - entry.margin:
        return entry
    reason = f"The target has little noise, and a narrow tube does better: {narrow.beside(entry)}."
    return narrow.choosing(choice("learner.epsilon", _NARROW["epsilon"], reason))
