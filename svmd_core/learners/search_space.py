"""Where a family proposes that the automatic search should look."""

import math
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from svmd_core.learners.options import LARGEST_MAGNITUDE, Params


@dataclass(frozen=True)
class Axis:
    name: str
    centre: float
    coarse: tuple[float, ...]
    """Factors on the centre, for the first grid."""
    least: float = 1 / LARGEST_MAGNITUDE
    most: float = LARGEST_MAGNITUDE
    step: float = 2.0
    """The factor between neighbours."""
    stride: float | None = None
    """A longer step, for an axis on which rough scores cannot tell neighbours apart."""

    def around(self, value: float, factors: tuple[float, ...]) -> list[float]:
        return [value * factor for factor in factors if self.least <= value * factor <= self.most]


@dataclass(frozen=True)
class SearchSpace:
    axes: list[Axis]
    coarse_grid: list[Params]
    gains_from_rows: Callable[[Params, Params], bool] | None = None
    """Whether more rows can favour the second candidate over the first; by default they can."""

    @classmethod
    def of(cls, axes: list[Axis]) -> Self:
        """With every combination of the axes' coarse values as the first grid."""
        return cls(axes, _combine(axes, [axis.around(axis.centre, axis.coarse) for axis in axes]))

    @property
    def centre(self) -> Params:
        return {axis.name: axis.centre for axis in self.axes}

    def neighbours(self, params: Params) -> list[Params]:
        """A step on each axis alone, and in opposite directions on two, which follows a ridge."""
        here = {name: value for name, value in params.items() if isinstance(value, float)}
        found: list[Params] = []
        for exponents in product((-1, 0, 1), repeat=len(self.axes)):
            if abs(sum(exponents)) < 2:
                moves = zip(self.axes, exponents, strict=True)
                values = [axis.around(here[axis.name], (axis.step**e,)) for axis, e in moves]
                found += _combine(self.axes, values)
        return found

    def distance(self, params: Params) -> float:
        """From the centre, in doublings."""
        values = ((axis.centre, params[axis.name]) for axis in self.axes)
        return sum(abs(math.log2(v / centre)) for centre, v in values if isinstance(v, float))

    def without(self, names: Set[str]) -> "SearchSpace":
        """The space in which those fields keep the learner's values."""
        axes = [axis for axis in self.axes if axis.name not in names]
        return self if len(axes) == len(self.axes) else self.of(axes)

    def strides(self, params: Params) -> list[Params]:
        """`neighbours`, at the length of each axis's stride."""
        axes = [replace(axis, step=axis.stride or axis.step) for axis in self.axes]
        return self.of(axes).neighbours(params)

    def for_more_rows(self, params: Params) -> list[Params]:
        """Those of `strides` that may do better than `params` once there are more rows."""
        steps = [each for each in self.strides(params) if each != params]
        if not self.gains_from_rows:
            return steps
        return [each for each in steps if self.gains_from_rows(params, each)]


def _combine(axes: list[Axis], values: list[list[float]]) -> list[Params]:
    return [
        {axis.name: value for axis, value in zip(axes, point, strict=True)}
        for point in product(*values)
    ]
