"""Where a family proposes that the automatic search should look."""

from dataclasses import dataclass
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

    def around(self, value: float, factors: tuple[float, ...]) -> list[float]:
        return [value * factor for factor in factors if self.least <= value * factor <= self.most]


@dataclass(frozen=True)
class SearchSpace:
    axes: list[Axis]
    coarse_grid: list[Params]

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


def _combine(axes: list[Axis], values: list[list[float]]) -> list[Params]:
    return [
        {axis.name: value for axis, value in zip(axes, point, strict=True)}
        for point in product(*values)
    ]
