"""The frame that the charts share, and the mapping of values onto it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from service.console.formats import tell_apart
from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError

WIDTH, HEIGHT = 480, 340
"""Of the plotting area, in SVG units."""

_PADDING = 0.06
_MOST_TICKS = 7


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def share(self, values: Floats) -> Floats:
        return (values - self.low) / (self.high - self.low)

    def value(self, shares: Floats) -> Floats:
        return self.low + shares * (self.high - self.low)


@dataclass(frozen=True)
class Frame:
    x: Axis
    y: Axis
    width: int = WIDTH
    height: int = HEIGHT

    def place(self, points: Floats) -> Floats:
        """From values to SVG units, in which y runs down."""
        across, up = self.x.share(points[:, 0]), self.y.share(points[:, 1])
        return np.column_stack([across * self.width, (1 - up) * self.height]).round(1)

    def values_at(self, places: Floats) -> Floats:
        across, up = places[:, 0] / self.width, 1 - places[:, 1] / self.height
        return np.column_stack([self.x.value(across), self.y.value(up)])


def number_axis(title: str, values: Floats) -> Axis:
    low, high = _span(values)
    least_step = (high - low) / _MOST_TICKS
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least_step)
    ticks = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Axis(title, low, high, _thinned([(tick, _tick_text(tick, step)) for tick in ticks]))


def spelt_axis(title: str, values: Floats, spell: Callable[[float], str]) -> Axis:
    """For long ticks, such as dates: one at each end of the values and one between."""
    ticks = np.unique(np.linspace(values.min(), values.max(), 3)).tolist()
    return Axis(title, *_span(values), [(tick, spell(tick)) for tick in ticks])


def category_axis(title: str, names: Sequence[str], most_ticks: int = 6) -> Axis:
    """Each name has the band around its position."""
    ticks = list(enumerate(tell_apart(names, 10)))[:: math.ceil(len(names) / most_ticks)]
    return Axis(title, -0.5, len(names) - 0.5, ticks)


def _thinned(ticks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Long numbers get room in place of being cut, since their last digits are those that vary."""
    return ticks[:: 1 + max(len(text) for _, text in ticks) // 8]


def _tick_text(value: float, step: float) -> str:
    for suffix, unit in (("M", 1e6), ("k", 1e3)):
        if value and unit <= step and abs(value) < 1e9:
            return f"{value / unit:g}{suffix}"
    digits = 1 + math.floor(math.log10(max(abs(value), step)) - math.log10(step) + 1)
    return f"{value:.{max(digits, 7 if abs(value) < 1e6 else 3)}g}"


def _span(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = _PADDING * (high - low)
    if margin <= max(1e-12 * abs(high), 1e-300):
        margin = max(0.1 * abs(high), 1.0)
    if not math.isfinite((high + margin) - (low - margin)):
        raise ProblemError(Code.INVALID_VALUE, "The values are too large for an axis.")
    return low - margin, high + margin
