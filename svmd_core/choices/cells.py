"""Cells, for more rows than an exact fit suits."""

import numpy as np

from svmd_core.choices.draft import Draft, choice
from svmd_core.learners.options import Params
from svmd_core.pipeline.plan import TrainingPlan

_FIELD = "learner.cells"
_TRIAL_CELL = 4000
_MOST_EXACT_ROWS = 100_000
_SMALLEST_CELL, _LARGEST_CELL = 1000, 32_000
_SECONDS_PER_PAIR, _COLUMNS_PER_DOUBLING = 1e-9, 40
"""A fit takes about so long for each pair of narrow rows, on two cores."""
_FITS_PER_JOB = 10
_MOST_ENTRIES = 1000
"""Of a row that cost time. Wider rows are sparse, or so few that they need no cells."""


def seconds_of_a_fit(plan: TrainingPlan) -> float:
    """A rough guess for an exact fit, from the table's shape alone."""
    per_pair = _SECONDS_PER_PAIR * (1 + min(plan.width, _MOST_ENTRIES) / _COLUMNS_PER_DOUBLING)
    return per_pair * len(plan.examples.rows) ** 2


def choose_cells(draft: Draft, plan: TrainingPlan) -> Draft:
    learner, n_rows = plan.learner, len(plan.examples.rows)
    is_linear = draft.body.get("learner", {}).get("kernel", {}).get("type") == "linear"
    if not learner.can_vary("cells", {}) or learner.takes_kernel_values or is_linear:
        return draft
    if (limit := draft.request.time_limit) is not None:
        affordable = n_rows * limit / (_FITS_PER_JOB * seconds_of_a_fit(plan))
        if max(affordable, 4 * _SMALLEST_CELL) < n_rows and affordable < _LARGEST_CELL:
            size = int(np.clip(affordable // 1000 * 1000, _SMALLEST_CELL, n_rows // 2))
            reason = f"An exact fit of {n_rows} rows would not leave time to search in {limit:g} s."
            return draft.choosing(choice(_FIELD, {"max_rows": size}, reason))
    if n_rows <= _MOST_EXACT_ROWS:
        return draft
    reason = f"An exact fit's time grows with the square of the rows, and there are {n_rows}."
    return draft.choosing(choice(_FIELD, "auto", reason))


def for_trials(draft: Draft, plan: TrainingPlan, kernel: Params) -> tuple[Draft, TrainingPlan]:
    """Trials have no time to look for a size of cell, and a linear kernel needs no cells."""
    if _FIELD in draft.made and kernel.get("kernel") == "linear":
        reason = "A linear model's time grows little faster than the rows, so it needs no cells."
        return draft.choosing(choice(_FIELD, None, reason)), plan.with_params({"cells": None})
    if draft.body.get("learner", {}).get("cells") == "auto":
        return draft, plan.with_params({"cells": {"max_rows": _TRIAL_CELL}})
    return draft, plan
