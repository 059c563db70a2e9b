"""How rows are held out."""

import numpy as np

from svmd_core.choices.cells import seconds_of_a_fit
from svmd_core.choices.draft import Draft, choice
from svmd_core.errors import quoted
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks.time_order import find_clock

_FOLDS = 5
_MANY_ROWS, _HELD_OUT_SHARE = 100_000, 0.1
_ROWS_TO_SPLIT, _FITS_FOR_FOLDS = 4000, 30
_FEWEST_ROWS_IN_TIME, _FEWEST_TIMES = 60, 12


def choose_folds(draft: Draft, plan: TrainingPlan) -> Draft:
    rows = plan.examples.rows
    if np.isnan(plan.examples.y).any():
        return draft  # One-class rows without labels cannot be scored.
    cv = draft.request.cv
    shuffles = cv and (cv.splitting_columns() or cv.repeats or cv.folds == "loo")
    if not shuffles and len(rows) >= _FEWEST_ROWS_IN_TIME:
        draft = _in_time(draft, plan)
    if draft.gives("cv.folds", "cv.holdout", "cv.fold_column"):
        return draft
    if len(rows) >= _MANY_ROWS:
        reason = f"One split scores on {_HELD_OUT_SHARE * len(rows):.0f} rows, which is plenty."
        return draft.choosing(choice("cv.holdout", _HELD_OUT_SHARE, reason))
    limit = draft.request.time_limit
    if limit and len(rows) >= _ROWS_TO_SPLIT and limit < _FITS_FOR_FOLDS * seconds_of_a_fit(plan):
        reason = "One split instead of five leaves more of `time_limit` to the final fit."
        return draft.choosing(choice("cv.holdout", 1 / _FOLDS, reason))
    n_units = len(rows)
    if (
        plan.target.classes
        and (rarest := np.unique(plan.examples.y, return_counts=True)[1].min()) > 2
    ):
        n_units = int(rarest)
    if cv and cv.group_column and (groups := draft.table.find(cv.group_column)):
        n_units = min(n_units, len(np.unique(groups.values[rows])))
    reason = "Each fold's model learns from most rows, and so is close to the final one."
    return draft.choosing(choice("cv.folds", max(2, min(_FOLDS, n_units)), reason))


def _in_time(draft: Draft, plan: TrainingPlan) -> Draft:
    if (found := find_clock(plan, draft.table)) is None:
        return draft
    clock, in_order = found
    if len(np.unique(clock.values[plan.examples.rows])) < _FEWEST_TIMES:
        return draft
    finding = "The rows follow each other in" if in_order else "The target moves with"
    reason = (
        f"{finding} {quoted(clock.name)}, so each fold learns from the past and is scored later."
    )
    draft = draft.choosing(choice("cv.time_column", clock.name, reason))
    if draft.gives("features"):
        return draft
    in_turn = plan.examples.rows[np.argsort(clock.values[plan.examples.rows], kind="stable")]
    names = (each.name for each in plan.encoder.schema.features if each.type == "number")
    given = draft.given.get("preprocess", {}).get("encode", {})
    for column in filter(None, (draft.table.find(name) for name in names if name not in given)):
        steps = np.diff(column.values[in_turn])
        if steps.any() and (steps >= 0).all() and len(plan.encoder.schema.features) > 1:
            name = column.name
            reason = (
                f"Column {quoted(name)} only rises with time, and later rows do better without it"
            )
            draft = draft.or_else({"exclude": [name]}, choice("exclude", [name], reason))
    return draft
