"""A request with `auto`: settled first, and then trained or scored like any other."""

from dataclasses import replace

from svmd_core.budget import Budget
from svmd_core.choices.settling import settle
from svmd_core.limits import Limits
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.settlement import Settlement
from svmd_core.tables.table import Table
from svmd_core.versions.training import CheckedRequest, check_request

_SHARE_OF_TIME = 0.4


def prepare(
    request: TrainingRequest, table: Table, limits: Limits, budget: Budget
) -> tuple[CheckedRequest, Budget]:
    """`check_request` for any request, and the budget that is left for its fits."""
    if not request.auto:
        return check_request(request, table, limits), budget
    budget = budget.limited_to(request.time_limit)
    own = budget.stretch(0, _SHARE_OF_TIME, "Choosing").with_share_of_time(_SHARE_OF_TIME)
    own.begin_stage(False)
    own.progress(0.0)
    tried = settle(request, table, limits, own)
    draft = tried.draft
    checked = check_request(draft.request, table, limits)
    # A job's request also names its dataset and model.
    others = request.as_given(
        type(request).model_fields.keys() - TrainingRequest.model_fields.keys()
    )
    checked = replace(
        checked,
        request=draft.request.model_copy(update={"time_limit": budget.seconds_left()}),
        trials=tried.trials,
        settlement=Settlement(choices=draft.choices, spec=others | draft.body),
    )
    budget.begin_stage(True)
    return checked, budget.stretch(_SHARE_OF_TIME, 1)
