"""A column at a glance: its range or its commonest values, and a small histogram."""

from dataclasses import dataclass

from service.console.formats import amount, cell, count, tell_apart
from svmd_core.tables.overview import Overview, overviews
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import Column, Table, as_number

_MOST_CELLS_READ = 20_000


@dataclass(frozen=True)
class Profile:
    summary: str
    bars: list[int]


def profiles(table: StoredTable, positions: list[int]) -> list[Profile | None]:
    """The first columns have theirs stored. Later ones get one only if that reads little."""
    stored = table.overviews()

    def of(at: int) -> Profile | None:
        column = table.columns[at]
        if at < len(stored):
            return profile(column, stored[at])
        if table.n_rows * (column.width or 1) > _MOST_CELLS_READ or column.longest_text > 100:
            return None
        return profile(column, *overviews(Table(table.n_rows, (column,))))

    return list(map(of, positions))


def profile(column: Column, overview: Overview) -> Profile:
    if not overview.bars:
        return Profile("No values", [])
    if overview.commonest:
        names = tell_apart(overview.commonest, 24)
        names = names if sum(map(len, names)) <= 40 else names[:1]
        summary = ", ".join(names)
        if others := overview.n_distinct - len(names):
            summary += f" and {count(others, 'other')}"
        return Profile(summary, overview.bars)
    summary = " to ".join(
        _spell(column, end, overview.ends) for end in dict.fromkeys(overview.ends)
    )
    if column.width:
        summary = f"{count(column.width, 'number')}, {summary}"
    return Profile(summary, overview.bars)


def _spell(column: Column, value: float, ends: list[float]) -> str:
    if column.type == "datetime":
        return cell(column.label(value))
    could_be_years = all(end.is_integer() and abs(end) < 10_000 for end in ends)
    return cell(as_number(value)) if could_be_years else amount(value, ends[1] / 2 - ends[0] / 2)
