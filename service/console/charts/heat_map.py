"""The search's scores over two of its parameters, usually C and gamma."""

from dataclasses import dataclass
from statistics import fmean

from service.console.charts.axes import HEIGHT, Frame, category_axis
from service.console.formats import number, setting
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.results import Candidate, CvResult

_SHADES = 5
_FIRST = ("C", "nu", "gamma", "sigma")
_TALLEST_CELL = 64


@dataclass(frozen=True)
class Cell:
    column: int
    row: int
    """Rows are counted from the bottom of the chart."""
    candidate: Candidate
    shade: int
    """Cells are shaded by rank, since the scores that matter lie close together."""


@dataclass(frozen=True)
class HeatMap:
    frame: Frame
    n_columns: int
    n_rows: int
    cells: list[Cell]
    ranking: list[Candidate]
    has_more_parameters: bool
    """If other parameters vary too, each cell shows the best score over their values."""


def heat_map(cv: CvResult | None) -> HeatMap | None:
    if cv is None or not cv.best.scores:
        return None
    # Scores on samples cannot be compared with the others.
    whole = (each for each in cv.candidates if each.scores and each.n_rows is None)
    scored = [(_shortfall(each, cv), each) for each in whole]
    scored.sort(key=lambda pair: (pair[1] != cv.best, pair[1].status != "scored", pair[0]))
    ranking = [candidate for _, candidate in scored]
    names = dict.fromkeys([*_FIRST, *(name for each in ranking for name in each.params)])
    levels = {name: found for name in names if len(found := _levels(ranking, name)) > 1}
    if not levels:
        return None
    across, up = [*levels, ""][:2]
    columns, rows = levels[across], levels.get(up) or _levels(ranking, up)
    shortfalls = sorted(shortfall for shortfall, _ in scored)
    cells: dict[tuple[int, int], Cell] = {}
    for shortfall, candidate in scored:
        at = columns.index(_level(candidate, across)), rows.index(_level(candidate, up))
        rank = shortfalls.index(shortfall) if shortfall > 0 else 0
        shade = _SHADES - 1 - rank * _SHADES // len(shortfalls)
        cells.setdefault(at, Cell(*at, candidate, shade))
    frame = Frame(
        category_axis(across, [text for _, text in columns], most_ticks=7),
        category_axis(up, [text if up else "" for _, text in rows], most_ticks=12),
        height=min(HEIGHT, _TALLEST_CELL * len(rows)),
    )
    return HeatMap(frame, len(columns), len(rows), list(cells.values()), ranking, len(levels) > 2)


def _shortfall(candidate: Candidate, cv: CvResult) -> float:
    """The gap to the winner on the same folds, since a pruned candidate ran only on a few."""
    lead = fmean(cv.best.scores[: len(candidate.scores)]) - fmean(candidate.scores)
    return float(f"{-lead if METRICS[cv.metric].minimised else lead:.6g}")


def _levels(candidates: list[Candidate], name: str) -> list[tuple[float, str]]:
    return sorted({_level(candidate, name) for candidate in candidates})


def _level(candidate: Candidate, name: str) -> tuple[float, str]:
    """A parameter's place in order, and its text."""
    value = candidate.params.get(name)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, number(value, 2 if value < 0.1 else 3)
    return float("inf"), setting(value)
