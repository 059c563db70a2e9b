"""A column at a glance: its range or its commonest values, and a small histogram."""

from dataclasses import dataclass

import numpy as np

from service.console.formats import cell, count, number, short
from svmd_core.tables.table import Column

_BINS = 16
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Profile:
    summary: str
    bars: list[int]


def profile(column: Column) -> Profile:
    values = column.values[~column.missing]
    if not len(values):
        return Profile("No values", [])
    if column.vectors is not None:
        numbers = profile(Column(column.name, "number", np.asarray(column.vectors).ravel()))
        return Profile(f"{count(column.width or 0, 'number')}, {numbers.summary}", numbers.bars)
    if column.type in ("category", "boolean"):
        sizes = np.bincount(values.astype(np.int64))
        commonest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        names = [short(column.label(float(code)), 24) for code in commonest[:3]]
        names = names if sum(map(len, names)) <= 40 else names[:1]
        summary = ", ".join(names)
        if others := len(commonest) - len(names):
            summary += f" and {count(others, 'other')}"
        sizes = sizes[commonest[:_BINS]]
    else:
        low, high = float(values.min()), float(values.max())
        summary = " to ".join(_spell(column, end) for end in dict.fromkeys((low, high)))
        # Halved, so that the difference of two very large numbers cannot overflow.
        spaced = values[:: len(values) // _MOST_ROWS + 1] / 2
        shares = (spaced - low / 2) / (high / 2 - low / 2 or 1)
        sizes = np.histogram(shares, _BINS, (0, 1))[0]
    return Profile(summary, sizes.tolist())


def _spell(column: Column, value: float) -> str:
    if column.type == "datetime" or (value.is_integer() and abs(value) < 10_000):
        return cell(column.label(value))
    return number(value)
