"""A column at a glance: its range or its commonest values, and a small histogram."""

from dataclasses import dataclass

from service.console.formats import cell, count, number, short
from svmd_core.tables.overview import Overview
from svmd_core.tables.table import Column, as_number


@dataclass(frozen=True)
class Profile:
    summary: str
    bars: list[int]


def profile(column: Column, overview: Overview) -> Profile:
    if not overview.bars:
        return Profile("No values", [])
    if overview.commonest:
        names = [short(label, 24) for label in overview.commonest]
        names = names if sum(map(len, names)) <= 40 else names[:1]
        summary = ", ".join(names)
        if others := overview.n_distinct - len(names):
            summary += f" and {count(others, 'other')}"
        return Profile(summary, overview.bars)
    summary = " to ".join(_spell(column, end) for end in dict.fromkeys(overview.ends))
    if column.width:
        summary = f"{count(column.width, 'number')}, {summary}"
    return Profile(summary, overview.bars)


def _spell(column: Column, value: float) -> str:
    if column.type == "datetime":
        return cell(column.label(value))
    return cell(as_number(value)) if value.is_integer() and abs(value) < 10_000 else number(value)
