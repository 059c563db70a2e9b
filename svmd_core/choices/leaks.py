"""A column that all but gives the target is named, and kept."""

from svmd_core.choices.draft import Draft, choice
from svmd_core.errors import listed
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks.leaks import telling_features


def name_leaks(draft: Draft, plan: TrainingPlan) -> Draft:
    if draft.gives("features") or not (found := telling_features(plan, draft.table)):
        return draft
    reason = (
        f"Column {listed(found)} all but gives the target and may be a leak; it is kept, since "
        "only you can tell whether it is known when you predict."
    )
    return draft.choosing(choice("exclude", [], reason))
