"""From a request with `auto` to one that leaves nothing open, with the reasons."""

from dataclasses import replace

import numpy as np

from svmd_core.budget import Budget
from svmd_core.choices.cells import choose_cells
from svmd_core.choices.classes import choose_for_classes
from svmd_core.choices.columns import choose_columns
from svmd_core.choices.draft import Draft, choice
from svmd_core.choices.folds import choose_folds
from svmd_core.choices.leaks import name_leaks
from svmd_core.choices.scale import choose_scale
from svmd_core.choices.task import choose_task
from svmd_core.choices.trials import Tried, run_trials
from svmd_core.limits import Limits
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.search import Trials
from svmd_core.tables.table import Table

_BEFORE_PLANNING = (choose_task, choose_columns)
_GIVEN_A_PLAN = (name_leaks, choose_scale, choose_cells, choose_folds, choose_for_classes)


def apply_rules(
    request: TrainingRequest, table: Table, limits: Limits
) -> tuple[Draft, TrainingPlan]:
    """The choices that need no fit."""
    draft = Draft.of(request, table, limits)
    for choose in _BEFORE_PLANNING:
        draft = choose(draft)
    plan = draft.plan()
    for choose_given in _GIVEN_A_PLAN:
        draft = choose_given(draft, plan)
    return draft, draft.applied_to(plan)


def settle(request: TrainingRequest, table: Table, limits: Limits, budget: Budget) -> Tried:
    """Without a deadline, the same request and table are always settled in the same way."""
    draft, plan = apply_rules(request, table, limits)
    # Rows without labels cannot be scored, and the guide's grid leaves no parameter to try.
    if np.isnan(plan.examples.y).any() or (request.cv and request.cv.grid == "guide"):
        return Tried(draft, Trials())
    tried = run_trials(draft, plan, budget)
    searched = ("learner.C", "learner.nu", "learner.kernel.gamma", "learner.sigma", "learner.ridge")
    if not draft.gives("cv.outer_folds", "cv.permutations") or draft.gives("cv.grid", *searched):
        return tried
    reason = "Outer folds and permutations judge a search, so its parameters are searched again."
    return replace(tried, draft=tried.draft.choosing(choice("cv.grid", "auto", reason)))
