"""The search's scores over two of its parameters, usually C and gamma."""

from dataclasses import dataclass
from statistics import fmean, mode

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
    is_partial: bool


@dataclass(frozen=True)
class HeatMap:
    frame: Frame
    n_columns: int
    n_rows: int
    cells: list[Cell]
    ranking: list[Candidate]
    has_more_parameters: bool
    """If other parameters vary too, each cell shows the best score over their values."""
    trial_rows: int | None
    """If the winner's rivals ran only in trials: on how many rows a fold."""


def heat_map(cv: CvResult | None) -> HeatMap | None:
    if cv is None or not cv.best.scores:
        return None
    rivals, leader = _comparable(cv)
    scored = [(_shortfall(each, leader, cv), each) for each in rivals if each != cv.best]
    scored.sort(key=lambda pair: (_is_partial(pair[1], leader), pair[0]))
    scored.insert(0, (0.0, cv.best))
    ranking = [candidate for _, candidate in scored]
    names = dict.fromkeys([*_FIRST, *(name for each in ranking for name in each.params)])
    levels = {name: found for name in names if len(found := _levels(ranking, name)) > 1}
    axes = [name for name in levels if leader.n_rows is None or name in _FIRST]
    if not axes:
        return None
    across, up = [*axes, ""][:2]
    columns, rows = levels[across], levels.get(up) or _levels(ranking, up)
    shortfalls = sorted(shortfall for shortfall, _ in scored)
    cells: dict[tuple[int, int], Cell] = {}
    for shortfall, candidate in scored:
        at = columns.index(_level(candidate, across)), rows.index(_level(candidate, up))
        rank = shortfalls.index(shortfall) if shortfall > 0 else 0
        shade = _SHADES - 1 - rank * _SHADES // len(shortfalls)
        is_partial = candidate != cv.best and _is_partial(candidate, leader)
        cells.setdefault(at, Cell(*at, candidate, shade, is_partial))
    frame = Frame(
        category_axis(across, [text for _, text in columns], most_ticks=7),
        category_axis(up, [text if up else "" for _, text in rows], most_ticks=12),
        height=min(HEIGHT, _TALLEST_CELL * len(rows)),
    )
    has_more = bool(levels.keys() - {across, up})
    drawn = list(cells.values())
    return HeatMap(frame, len(columns), len(rows), drawn, ranking, has_more, leader.n_rows)


def _comparable(cv: CvResult) -> tuple[list[Candidate], Candidate]:
    """Candidates that were scored on the same rows, and their leader.

    Under `auto` only the winner runs on the whole folds, so these are the trials of its kernel.
    """
    scored = [each for each in cv.candidates if each.scores]
    whole = [each for each in scored if each.n_rows is None]
    kernel = cv.best.params.get("kernel")
    trials = [each for each in scored if each.n_rows and each.params.get("kernel") == kernel]
    if len(whole) > 1 or not trials:
        return whole, cv.best
    n_rows = mode(each.n_rows for each in trials)
    trials = [each for each in trials if each.n_rows == n_rows]
    sign = -1 if METRICS[cv.metric].minimised else 1
    return trials, max(trials, key=lambda each: (len(each.scores), sign * fmean(each.scores)))


def _is_partial(candidate: Candidate, leader: Candidate) -> bool:
    """Every trial counts as pruned, so there the number of folds tells."""
    if candidate.n_rows is None:
        return candidate.status != "scored"
    return len(candidate.scores) < len(leader.scores)


def _shortfall(candidate: Candidate, leader: Candidate, cv: CvResult) -> float:
    """The gap to the leader on the same folds, since a pruned candidate ran only on a few."""
    lead = fmean(leader.scores[: len(candidate.scores)]) - fmean(candidate.scores)
    return float(f"{-lead if METRICS[cv.metric].minimised else lead:.6g}")


def _levels(candidates: list[Candidate], name: str) -> list[tuple[float, str]]:
    return sorted({_level(candidate, name) for candidate in candidates})


def _level(candidate: Candidate, name: str) -> tuple[float, str]:
    """A parameter's place in order, and its text."""
    value = candidate.params.get(name)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value, number(value, 2 if value < 0.1 else 3)
    return float("inf"), setting(value)
