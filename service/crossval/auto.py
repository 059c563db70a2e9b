"""The automatic search: the given learner, a coarse grid around it, then steps from the best.

Every batch after the first is a race: all its candidates run on the first few folds, and only the
leading quarter goes on to the rest. When refining, they must also be ahead of the best so far.
"""

import math
from dataclasses import dataclass
from itertools import product, takewhile

from service.crossval.grid import applies, key_of
from service.crossval.schemas import Params
from service.crossval.search import Entry, Search
from service.training.kernels import LinearKernel
from service.training.learners import LARGEST_MAGNITUDE, SMALLEST_NU
from service.training.networks import RbfNetwork
from solver.networks.learner import SIGMA_RANGE
from svmd_core.budget import Budget

_REFINEMENTS = 3
_FIRST_FOLDS_SHARE = 0.4


@dataclass(frozen=True)
class _Axis:
    name: str
    centre: float
    coarse: tuple[float, ...]
    """Factors on the centre."""
    least: float = 1 / LARGEST_MAGNITUDE
    most: float = LARGEST_MAGNITUDE
    step: float = 2.0
    """The factor between neighbours."""

    def around(self, value: float, factors: tuple[float, ...]) -> list[float]:
        return [value * factor for factor in factors if self.least <= value * factor <= self.most]


def search_automatically(search: Search, budget: Budget) -> None:
    axes = _axes(search, budget.with_share_of_time(0.2).seconds_left())
    centre: Params = {axis.name: axis.centre for axis in axes}
    # Alone, and with all the time it needs, so that there is an answer however short time is.
    search.try_out([centre], range(len(search.folds)), budget.stretch(0, 0.05, "Trying defaults"))
    _race(search, _coarse_grid(axes), budget.stretch(0.05, 0.5, "Searching coarsely"))
    for turn in range(_REFINEMENTS):
        if (leader := search.leader()) is None:
            return
        start = 0.5 + 0.5 * turn / _REFINEMENTS
        stretch = budget.stretch(start, start + 0.5 / _REFINEMENTS, "Refining")
        _race(search, _neighbours(axes, leader), stretch, to_beat=leader)


def _axes(search: Search, time_limit: float | None) -> list[_Axis]:
    learner, axes = search.design.plan.learner, []
    if isinstance(learner, RbfNetwork):
        sigma = learner.sigma or float(f"{search.derived_sigma(learner, time_limit):.2g}")
        axes.append(_Axis("sigma", sigma, (1 / 2, 1, 2, 4), *SIGMA_RANGE))
        if ridge := learner.build().penalty:
            axes.append(_Axis("ridge", ridge, (1 / 4096, 1 / 64, 1, 64), step=8))
        return axes
    if applies(learner, {}, "C"):
        # Without a kernel width to trade against, a large C only takes longer.
        linear = isinstance(learner.kernel, LinearKernel)
        coarse = (1 / 64, 1 / 8, 1, 8) if linear else (1, 8, 64, 512)
        axes.append(_Axis("C", dict(learner)["C"], coarse))
    elif applies(learner, {}, "nu"):
        shares = (1 / 64, 1 / 16, 1 / 4, 1)
        axes.append(_Axis("nu", dict(learner)["nu"], shares, least=SMALLEST_NU, most=1))
    if not isinstance(learner.kernel, LinearKernel):
        gamma = learner.kernel.gamma
        if gamma == "scale":
            gamma = 2.0 ** round(math.log2(search.derived_gamma()))
        axes.append(_Axis("gamma", gamma, (1 / 16, 1 / 4, 1, 4)))
    return axes


def _combine(axes: list[_Axis], values: list[list[float]]) -> list[Params]:
    return [
        {axis.name: value for axis, value in zip(axes, point, strict=True)}
        for point in product(*values)
    ]


def _coarse_grid(axes: list[_Axis]) -> list[Params]:
    values = [axis.around(axis.centre, axis.coarse) for axis in axes]
    if [axis.name for axis in axes] != ["C", "gamma"]:
        return _combine(axes, values)
    # A wide kernel is nearly linear, with a cost of C·gamma: good models lie on that ridge.
    return [
        {"C": min(cost * max(1, axes[1].centre / gamma), axes[0].most), "gamma": gamma}
        for cost, gamma in product(*values)
    ]


def _neighbours(axes: list[_Axis], entry: Entry) -> list[Params]:
    """A step on each axis alone, and in opposite directions on both: along the ridge."""
    here = {name: value for name, value in entry.params.items() if isinstance(value, float)}
    found: list[Params] = []
    for exponents in product((-1, 0, 1), repeat=len(axes)):
        if abs(sum(exponents)) < 2:
            moves = zip(axes, exponents, strict=True)
            values = [axis.around(here[axis.name], (axis.step**e,)) for axis, e in moves]
            found += _combine(axes, values)
    return found


def _race(
    search: Search, candidates: list[Params], budget: Budget, to_beat: Entry | None = None
) -> None:
    new = [params for params in candidates if key_of(params) not in search.entries]
    if not new:
        return
    if budget.expired():
        search.out_of_time = True
        return
    n_folds = len(search.folds)
    first = range(math.ceil(_FIRST_FOLDS_SHARE * n_folds))
    entries = search.try_out(new, first, budget.stretch(0, 0.6).with_share_of_time(0.6))
    ranking = search.ranked([*entries, to_beat] if to_beat else entries, first)
    leaders = list(takewhile(lambda entry: entry is not to_beat, ranking))[: max(2, len(new) // 4)]
    rest = range(len(first), n_folds)
    search.try_out([each.params for each in leaders], rest, budget.stretch(0.6, 1))
