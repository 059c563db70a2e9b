"""A request while it is being settled: what its caller gave, and the choices made so far."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from svmd_core.learners.kernels import KERNELS
from svmd_core.learners.options import Params
from svmd_core.limits import Limits
from svmd_core.pipeline.plan import TrainingPlan, plan_training, target_column_of
from svmd_core.pipeline.target_column import with_positive
from svmd_core.selection.request import TrainingRequest
from svmd_core.selection.settlement import Choice
from svmd_core.tables.table import Table
from svmd_core.validation import validated

ENCODE = "preprocess.encode."
"""Followed by a column's name, which may itself hold dots."""
_AXES = {
    "scale": "preprocess.scale",
    "select.k": "preprocess.select",
    "pca.components": "preprocess.pca",
}
_KERNEL_AXES = {name for kernel in KERNELS.values() for name in kernel.model_fields}


def choice(field: str, value: Any, reason: str) -> Choice:
    return Choice(field=field, value=value, reason=reason)


@dataclass(frozen=True)
class Alternative:
    """Choices that replace those of the rules if they score clearly better."""

    choices: tuple[Choice, ...]
    params: Params
    """What the list of candidates calls it."""


@dataclass(frozen=True, eq=False)
class Draft:
    given: Mapping[str, Any]
    table: Table
    limits: Limits
    made: Mapping[str, Choice] = field(default_factory=dict)
    """By their subjects, so that a later choice replaces an earlier one."""
    alternatives: tuple[Alternative, ...] = ()

    @classmethod
    def of(cls, request: TrainingRequest, table: Table, limits: Limits) -> Self:
        given = request.as_given(TrainingRequest.model_fields.keys() - {"auto"})
        if given.get("cv", {}).get("grid") == "auto":
            del given["cv"]["grid"]  # The trials are that search.
        return cls(given, table, limits)

    def gives(self, *fields: str) -> bool:
        """Whether the caller gave any of these, or a grid that varies one."""
        return any(name in self._varied or _find(self.given, name) is not None for name in fields)

    @cached_property
    def _varied(self) -> set[str]:
        grid = _find(self.given, "cv.grid")
        axes = set(grid) if isinstance(grid, dict) else set()
        found = {_AXES.get(axis, f"learner.{axis}") for axis in axes}
        if axes & {"gamma", "sigma"}:
            found.add("learner.kernel.gamma")
        return found | ({"learner.kernel"} if axes & _KERNEL_AXES else set())

    def choosing(self, *choices: Choice) -> Self:
        """With those of the choices that do not overrule the caller."""
        allowed = (
            each for each in choices if each.field == "exclude" or not self.gives(each.field)
        )
        return replace(self, made={**self.made, **{_subject(each): each for each in allowed}})

    def or_else(self, params: Params, *choices: Choice) -> Self:
        """With an alternative, unless it has nothing to change or would overrule the caller."""
        if not choices or self.gives(*(each.field for each in choices if each.field != "exclude")):
            return self
        return replace(self, alternatives=(*self.alternatives, Alternative(choices, params)))

    @cached_property
    def choices(self) -> list[Choice]:
        """One for each field, so the columns that are left out share one."""
        made = list(self.made.values())
        if not (exclusions := [each for each in made if each.field == "exclude"]):
            return made
        names = [*self.given.get("exclude", ()), *(n for e in exclusions for n in _names(e))]
        merged = choice("exclude", names, " ".join(each.reason for each in exclusions))
        return [merged, *(each for each in made if each.field != "exclude")]

    @cached_property
    def body(self) -> dict[str, Any]:
        body = deepcopy(dict(self.given))
        for each in self.choices:
            *parents, name = each.field.split(".", 2)
            place = body
            for parent in parents:
                place = place.setdefault(parent, {})
            if each.value not in (None, []):
                place[name] = deepcopy(each.value)
        return body

    @cached_property
    def request(self) -> TrainingRequest:
        return validated(TrainingRequest, self.body)

    @property
    def reserved(self) -> list[str]:
        """The columns that make the folds, and so cannot be features."""
        return list(self.request.cv.grouping_columns().values()) if self.request.cv else []

    def plan(self) -> TrainingPlan:
        return plan_training(self.request, self.table, self.limits, self.reserved)

    def applied_to(self, plan: TrainingPlan) -> TrainingPlan:
        """`plan()`, from the plan of a draft with the same columns, whose rows are read already."""
        request, target = self.request, plan.target
        learner, _ = request.learner.for_target(target_column_of(request, self.table))
        if target.task == "classification":
            target = with_positive(target, request.positive)
        scale = request.preprocess.scale or plan.preprocessing.scale
        return replace(plan, learner=learner, target=target).with_params({"scale": scale})


def _find(body: Mapping[str, Any], path: str) -> Any:
    found: Any = body
    for name in path.split(".", 2):
        found = found.get(name) if isinstance(found, dict) else None
    return found


def _names(exclusion: Choice) -> list[str]:
    assert isinstance(exclusion.value, list)
    return list(map(str, exclusion.value))


def _subject(made: Choice) -> str:
    """A column is either left out or encoded, so both choices have the same subject."""
    if made.field == "exclude" and (names := _names(made)):
        return ENCODE + names[0]
    return made.field
