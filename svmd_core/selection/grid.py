"""Candidates: the given learner and preprocessing, with some of their fields replaced."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Literal

import orjson
from pydantic import JsonValue, ValidationError

from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.learners.options import Params
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.preprocessing import GRID_AXES, SIZE_AXES, Preprocessing
from svmd_core.validation import invalid_request

_GUIDE: dict[str, list[JsonValue]] = {
    "C": [2.0**exponent for exponent in range(-5, 16, 2)],
    "gamma": [2.0**exponent for exponent in range(-15, 4, 2)],
}
_NATURAL_ENDS = {"degree": 1, "epsilon": 0, "nu": 1, "coef0": 0, "ridge": 0, "learning_rate": 1}


def expand_grid(
    grid: dict[str, list[JsonValue]] | Literal["guide"] | None, plan: TrainingPlan, most: int
) -> list[Params]:
    """Every combination, once, without the fields that its kernel lacks. All are validated."""
    learner = plan.learner
    if grid == "guide":
        if not learner.can_vary("C", {}):
            raise ProblemError(
                Code.INVALID_REQUEST,
                f'The grid "guide" varies C, which {learner.type} lacks; use "auto" or a map.',
            )
        grid = {name: values for name, values in _GUIDE.items() if learner.can_vary(name, {})}
    axes = grid or {}
    if (size := math.prod(map(len, axes.values()))) > most:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"`cv.grid` has {size} candidates and the limit is {most}; "
            'list fewer values, use "auto", or raise SVMD_MAX_GRID_SIZE.',
        )
    candidates: dict[bytes, Params] = {}
    checked = {plan.preprocessing}
    try:
        for values in product(*axes.values()):
            given = dict(zip(axes, values, strict=True))
            params = {
                name: value
                for name, value in given.items()
                if name in GRID_AXES or learner.can_vary(name, given)
            }
            candidate = plan.with_params(params)
            candidate.check_learner()
            if candidate.preprocessing not in checked:
                candidate.check_preprocessing()
                checked.add(candidate.preprocessing)
            candidates.setdefault(key_of(params), params)
    except ValidationError as error:
        detail = invalid_request(error.errors()).detail
        raise ProblemError(Code.INVALID_REQUEST, f"In `cv.grid`: {detail}") from error
    if unused := [name for name in axes if all(name not in each for each in candidates.values())]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.grid` names {listed(unused)}, which is no field of {learner.type} or of its "
            f"kernel that can vary, nor one of {', '.join(GRID_AXES)}; remove it, or list kernels "
            "under `kernel`.",
        )
    return list(candidates.values())


def key_of(params: Params) -> bytes:
    return orjson.dumps(params, option=orjson.OPT_SORT_KEYS)


def by_preprocessing(plans: Sequence[TrainingPlan]) -> list[list[int]]:
    """The plans' positions, grouped by preprocessing. Groups that start alike are adjacent."""
    groups: dict[Preprocessing, list[int]] = {}
    for position, plan in enumerate(plans):
        groups.setdefault(plan.preprocessing, []).append(position)
    order = sorted(groups, key=lambda each: (each.scale, each.select.k or 0))
    return [groups[each] for each in order]


def by_path(plan: TrainingPlan, candidates: Sequence[Params]) -> list[list[Params]]:
    """The candidates in groups that are cheapest when they are fitted together."""
    plans = [plan.with_params(params) for params in candidates]
    return [
        [candidates[group[position]] for position in path]
        for group in by_preprocessing(plans)
        for path in plan.learner.into_paths([plans[at].learner for at in group])
    ]


def edge_warnings(best: Params, tried: Sequence[Params], width: int) -> list[Notice]:
    """`width` is that of the encoded matrix."""
    edges = []
    for name, value in best.items():
        values = [each.get(name) for each in tried]
        numbers = sorted({v for v in values if isinstance(v, int | float) and type(v) is not bool})
        if name == "tol" or len(numbers) < 2 or value == _NATURAL_ENDS.get(name):
            continue
        # Nothing lies beyond one column or all of them, and skipping the step keeps all.
        if name in SIZE_AXES and (value in (1, width) or (value == numbers[-1] and None in values)):
            continue
        if value in (numbers[0], numbers[-1]):
            end = "lowest" if value == numbers[0] else "highest"
            edges.append(f"{name} = {quoted(value)} is the {end} value tried")
    message = f"The best {' and '.join(edges)}; a wider grid may find a better model."
    return [notice(WarningCode.GRID_EDGE, message)] if edges else []
