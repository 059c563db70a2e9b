"""Candidates: the given learner with some of its own or its kernel's fields replaced."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import orjson
from pydantic import JsonValue, TypeAdapter, ValidationError

from service.crossval.schemas import Params
from service.training.kernels import KernelSpec
from service.training.learners import Learner, Svm
from service.training.networks import RbfNetwork
from service.training.plan import Plan
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.validation import invalid_request

_GUIDE: dict[str, list[JsonValue]] = {
    "C": [2.0**exponent for exponent in range(-5, 16, 2)],
    "gamma": [2.0**exponent for exponent in range(-15, 4, 2)],
}
_KERNEL_FIELDS = {
    "linear": set[str](),
    "poly": {"gamma", "degree", "coef0"},
    "rbf": {"gamma", "sigma"},
    "sigmoid": {"gamma", "coef0"},
}
_ANY_KERNELS = set[str]().union(*_KERNEL_FIELDS.values())
_NATURAL_ENDS = {"degree": 1, "epsilon": 0, "nu": 1, "coef0": 0, "ridge": 0, "learning_rate": 1}
_KERNELS = TypeAdapter[KernelSpec](KernelSpec)


def expand_grid(
    grid: dict[str, list[JsonValue]] | Literal["guide"] | None, plan: Plan, most: int
) -> list[Params]:
    """Every combination, once, without the fields that its kernel lacks. All are validated."""
    learner = plan.learner
    if grid == "guide":
        if "C" not in type(learner).model_fields:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f'The grid "guide" varies C, which {learner.type} lacks; use "auto" or a map.',
            )
        grid = {name: values for name, values in _GUIDE.items() if applies(learner, {}, name)}
    axes = grid or {}
    if (size := math.prod(map(len, axes.values()))) > most:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"`cv.grid` has {size} candidates and the limit is {most}; "
            'list fewer values, use "auto", or raise SVMD_MAX_GRID_SIZE.',
        )
    candidates: dict[bytes, Params] = {}
    try:
        for values in product(*axes.values()):
            given = dict(zip(axes, values, strict=True))
            params = {name: v for name, v in given.items() if applies(learner, given, name)}
            plan.check(learner_with(learner, params))
            candidates.setdefault(key_of(params), params)
    except ValidationError as error:
        detail = invalid_request(error.errors()).detail
        raise ProblemError(Code.INVALID_REQUEST, f"In `cv.grid`: {detail}") from error
    if unused := [name for name in axes if all(name not in each for each in candidates.values())]:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.grid` names {listed(unused)}, which is no field of {learner.type} or of its "
            "kernel that can vary; remove it, or list kernels under `kernel`.",
        )
    return list(candidates.values())


def key_of(params: Params) -> bytes:
    return orjson.dumps(params, option=orjson.OPT_SORT_KEYS)


def into_paths(candidates: Sequence[Params]) -> list[list[Params]]:
    """Those that differ only in C or nu together, so that no part splits a solver path."""
    paths: dict[bytes, list[Params]] = {}
    for params in candidates:
        rest = {name: value for name, value in params.items() if name not in ("C", "nu")}
        paths.setdefault(key_of(rest), []).append(params)
    return list(paths.values())


def applies(learner: Learner, params: Params, name: str) -> bool:
    if name in _ANY_KERNELS and not isinstance(learner, RbfNetwork):
        return name in _KERNEL_FIELDS[_kernel(learner, params).type]
    return name not in ("type", "task") and name in type(learner).model_fields


def learner_with(learner: Learner, params: Params) -> Learner:
    if isinstance(learner, RbfNetwork):
        return RbfNetwork.model_validate(learner.model_dump() | params)
    kernel = _kernel(learner, params).model_dump()
    if "sigma" in params:
        del kernel["gamma"]
    fields = learner.model_dump() | {"kernel": kernel}
    for name, value in params.items():
        if name != "kernel":
            (kernel if name in _ANY_KERNELS else fields)[name] = value
    return type(learner).model_validate(fields)


def _kernel(learner: Svm, params: Params) -> KernelSpec:
    """A grid gives a kernel by its type, or in full."""
    given = params.get("kernel", learner.kernel.type)
    if given == learner.kernel.type:
        return learner.kernel
    return _KERNELS.validate_python(given if isinstance(given, dict) else {"type": str(given)})


def complexity(learner: Learner) -> tuple[Any, ...]:
    """Orders learners from the smoothest model to the most flexible."""
    if isinstance(learner, RbfNetwork):
        learnt = learner.learn_centers + learner.learn_widths
        return learnt, learner.n_centers or 0, -(learner.sigma or 0), -learner.build().penalty
    kernel = learner.kernel
    gamma = getattr(kernel, "gamma", 0.0)
    return (
        kernel.type != "linear",
        getattr(kernel, "degree", 1),
        getattr(learner, "C", 0.0),
        getattr(learner, "nu", 0.0) * (1 if learner.type == "nu_svr" else -1),
        math.inf if gamma == "scale" else gamma,
        -getattr(learner, "epsilon", 0.0),
    )


def edge_warnings(best: Params, tried: Sequence[Params]) -> list[Notice]:
    edges = []
    for name, value in best.items():
        values = (each.get(name) for each in tried)
        numbers = sorted({v for v in values if isinstance(v, int | float) and type(v) is not bool})
        if name == "tol" or len(numbers) < 2 or value == _NATURAL_ENDS.get(name):
            continue
        if value in (numbers[0], numbers[-1]):
            end = "lowest" if value == numbers[0] else "highest"
            edges.append(f"{name} = {quoted(value)} is the {end} value tried")
    message = f"The best {' and '.join(edges)}; a wider grid may find a better model."
    return [notice(WarningCode.GRID_EDGE, message)] if edges else []
