"""A date as its place in the day, the week and the year, which recur, and as the time itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from solver.arrays import Floats
from svmd_core.archive import Archive
from svmd_core.damage import require_intact
from svmd_core.encoding.interface import ColumnEncoder, EncodedColumn, EncoderOptions
from svmd_core.encoding.number import NumberEncoder
from svmd_core.encoding.scaling import Scale
from svmd_core.encoding.schema import Feature
from svmd_core.graph import Graph, Tensor
from svmd_core.notices import Notice
from svmd_core.schemas import Label, Omitted
from svmd_core.tables.dates import FIRST_SECOND, LAST_SECOND
from svmd_core.tables.table import Table

Part: TypeAlias = Literal["hour", "weekday", "month"]

_DAY = 86_400
_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468
_FIRST_WEEKDAY = 3
"""1970 began on a Thursday, and Monday is 0."""
_TREND_DEVIATION = 0.5
"""Every forecast lies beyond the training rows, where a Gaussian kernel fades. At this scale the
next months stay within its reach."""


@dataclass(frozen=True)
class _Cycle:
    period: int
    harmonics: int
    position: Callable[[Any], Any]
    """From seconds since 1970 to a number from 0 up to `period`, in an array or a tensor."""

    def waves(self, seconds: Floats) -> Floats:
        """The sine and the cosine of each harmonic."""
        angles = self.position(seconds)[:, np.newaxis] * self._speeds
        return np.stack((np.sin(angles), np.cos(angles)), axis=2).reshape(-1, 2 * self.harmonics)

    def waves_in_graph(self, seconds: Tensor) -> Tensor:
        """A cosine is a shifted sine, since older runtimes have no float64 `Cos`."""
        shifts = np.tile([0, np.pi / 2], self.harmonics)
        position: Tensor = self.position(seconds)
        return (position * self._speeds.repeat(2) + shifts).op("Sin")

    @property
    def _speeds(self) -> Floats:
        return 2 * np.pi / self.period * np.arange(1.0, self.harmonics + 1)


def _month_in_graph(seconds: Tensor) -> Tensor:
    """The calendar repeats every 146,097 days. Counted from March, a year ends in its leap day."""
    day = (seconds // _DAY + _DAYS_FROM_MARCH_OF_YEAR_0) % 146_097
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day_of_year = day - (year * 365 + year // 4 - year // 100)
    return ((day_of_year * 5 + 2) // 153 + 2) % 12


def _month(seconds: Floats | Tensor) -> Floats | Tensor:
    if isinstance(seconds, Tensor):
        return _month_in_graph(seconds)
    days = (seconds // _DAY).astype(np.int64).astype("datetime64[D]")
    return (days.astype("datetime64[M]").astype(np.int64) % 12).astype(np.float64)


# With every harmonic that whole steps can tell apart, hours and weekdays act much like one-hot
# columns, so a rush hour can stand out, yet 08:59 stays beside 09:00. The year has a single wave,
# since training seldom sees enough years to tell a month from the trend.
_CYCLES: dict[Part, _Cycle] = {
    "hour": _Cycle(24, 11, lambda seconds: seconds % _DAY / 3600),
    "weekday": _Cycle(7, 3, lambda seconds: (seconds // _DAY + _FIRST_WEEKDAY) % 7),
    "month": _Cycle(12, 1, _month),
}


class CalendarOptions(EncoderOptions):
    """The parts of a date as cycles, and the time itself."""

    type: Literal["calendar"]
    parts: Omitted[list[Part]] = Field(
        default=None, description="By default those that vary among the training rows."
    )
    trend: bool = Field(default=True, description="Also give the time itself.")

    @model_validator(mode="after")
    def _gives_something(self) -> Self:
        if self.parts == [] and not self.trend:
            raise ValueError("give some `parts`, or leave `trend` true")
        return self


class CalendarColumn(EncodedColumn):
    """wave(2π·harmonic·position / period), or 0 for a missing date.

    The part `trend` is instead (seconds since 1970 − center)·factor, and a gap is `fill`.
    """

    type: Literal["calendar"] = "calendar"
    part: Literal[Part, "trend"]
    wave: Omitted[Literal["sin", "cos"]] = None
    harmonic: Omitted[int] = None
    period: Omitted[int] = None
    fill: Omitted[float] = None
    center: Omitted[float] = None
    factor: Omitted[float] = None


@dataclass(frozen=True, eq=False)
class CalendarEncoder(ColumnEncoder[Floats]):
    """The columns are balanced against each other, so a request's `scale` does not apply."""

    type = "calendar"
    options_type = CalendarOptions
    accepts = ("datetime",)
    column_type = CalendarColumn

    time: NumberEncoder
    parts: tuple[Part, ...]
    trend: bool
    keeps_constant_parts: bool = True

    @classmethod
    def unfitted(cls, features: tuple[Feature, ...], options: EncoderOptions | None = None) -> Self:
        assert isinstance(options, CalendarOptions)
        named = options.parts is not None
        parts = tuple(part for part in _CYCLES if options.parts is None or part in options.parts)
        return cls(features, NumberEncoder.unfitted(features), parts, options.trend, named)

    def read(self, table: Table, warnings: list[Notice]) -> Floats:
        return self.time.read(table, warnings)

    def check_table(self, table: Table, warnings: list[Notice]) -> None:
        self.time.check_table(table, warnings)

    def fit(self, values: Floats, weights: Floats, scale: Scale) -> Self:
        parts, seconds = self.parts, values[~np.isnan(values)]
        if not self.keeps_constant_parts:
            parts = tuple(p for p in parts if len(np.unique(_CYCLES[p].position(seconds))) > 1)
        if not (parts or self.trend):
            parts = self.parts[-1:]  # A block needs a column, if only a constant one.
        time = self.time.fit(values, weights, "standard")
        return replace(self, time=replace(time, factor=time.factor * _TREND_DEVIATION), parts=parts)

    def positions(self, seconds: Floats) -> list[Floats]:
        """For each of `parts`, the dates' places in its cycle, from 0."""
        return [_CYCLES[part].position(seconds) for part in self.parts]

    def encode(self, values: Floats) -> Floats:
        known = ~np.isnan(values)
        seconds = np.where(known, values, 0.0)[:, 0]
        blocks = [_CYCLES[part].waves(seconds) * known for part in self.parts]
        return np.hstack([*blocks, self.time.encode(values)] if self.trend else blocks)

    def encode_in_graph(self, graph: Graph) -> Tensor:
        seconds = self.time.read_in_graph(graph)
        blocks = [_CYCLES[part].waves_in_graph(seconds).filled(0) for part in self.parts]
        return graph.join([*blocks, self.time.encode_in_graph(graph)] if self.trend else blocks)

    @cached_property
    def width(self) -> int:
        return sum(2 * _CYCLES[part].harmonics for part in self.parts) + self.trend

    def columns(self) -> list[CalendarColumn]:
        described: list[dict[str, Any]] = [
            {"part": part, "wave": wave, "harmonic": harmonic, "period": _CYCLES[part].period}
            for part in self.parts
            for harmonic in range(1, _CYCLES[part].harmonics + 1)
            for wave in ("sin", "cos")
        ]
        if self.trend:
            scaling = self.time.columns()[0].model_dump(include={"fill", "center", "factor"})
            described.append({"part": "trend", **scaling})
        return [CalendarColumn(feature=self.features[0].name, **each) for each in described]

    def typical_row(self) -> dict[str, Label | None]:
        return self.time.typical_row()

    def dump(self) -> Archive:
        return Archive({"parts": self.parts, "trend": self.trend}, self.time.dump().arrays)

    @classmethod
    def load(cls, features: tuple[Feature, ...], state: Archive) -> Self:
        time, manifest = NumberEncoder.load(features, state), state.manifest
        return cls(features, time, tuple(manifest["parts"]), manifest["trend"])

    def check(self) -> None:
        self.time.check()
        require_intact(FIRST_SECOND <= self.time.fill[0] <= LAST_SECOND + 1, "calendar")
        in_order = self.parts == tuple(part for part in _CYCLES if part in self.parts)
        require_intact(in_order and type(self.trend) is bool and self.width, "calendar")
