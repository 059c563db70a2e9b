"""Dates, whose hour, weekday and month recur."""

from collections.abc import Sequence

from svmd_core.choices.draft import ENCODE, Draft, choice
from svmd_core.learners.options import Params
from svmd_core.tables.table import Column


def choose_calendars(draft: Draft, columns: Sequence[Column]) -> Draft:
    for name in (column.name for column in columns if column.type == "datetime"):
        field = ENCODE + name
        reason = "A date's hour, weekday and month recur, which one number cannot tell a model."
        draft = draft.choosing(choice(field, "calendar", reason))
        reason = "The date does better as one number than as its hour, weekday and month"
        draft = draft.or_else({"encode": {name: "number"}}, choice(field, "number", reason))
        cycles: Params = {"type": "calendar", "trend": False}
        reason = "The date's hour, weekday and month do better without the time itself"
        draft = draft.or_else({"encode": {name: cycles}}, choice(field, cycles, reason))
    return draft
