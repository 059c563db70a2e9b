"""Trying a given grid: all at once or, against the clock, the most promising candidates first."""

import math
from collections.abc import Sequence

from svmd_core.budget import Budget
from svmd_core.learners.options import Params
from svmd_core.selection.grid import by_path
from svmd_core.selection.margins import margin, shortfall
from svmd_core.selection.search import Contender, Search


def search_grid(search: Search, grid: Sequence[Params], budget: Budget) -> None:
    folds = range(len(search.folds))
    is_guide = search.cv_plan.splitter.cv.grid == "guide" and search.folds.fold_of is not None
    if budget.deadline is None and is_guide:
        _search_guide(search, grid, budget)
        return
    if budget.deadline is None or len(grid) == 1:
        search.try_out(grid, folds, budget)
        return

    # Each batch runs on all folds before the next begins: half-scored candidates cannot win.
    search.enter(grid)
    waiting = _by_promise(search, grid, budget.with_share_of_time(0.2))
    while waiting and search.leader() is None:
        search.try_out([waiting.pop(0)], folds, budget.stretch(0, 0).with_share_of_time(1 / 2))
    paths, size, n_done = by_path(search.cv_plan.plan, waiting), 1, 0
    while paths and not budget.expired():
        batch, paths = [params for path in paths[:size] for params in path], paths[size:]
        stretch = budget.stretch(n_done / len(waiting), (n_done + len(batch)) / len(waiting))
        search.try_out(batch, folds, stretch.with_share_of_time(1 / 2 if paths else 1))
        size, n_done = 2 * size, n_done + len(batch)
    search.out_of_time |= bool(paths)


def _search_guide(search: Search, grid: Sequence[Params], budget: Budget) -> None:
    """Its highest costs can take nearly all the time. They are finished only if they may win."""
    folds = range(len(search.folds))
    search.try_out(grid, folds, budget.stretch(0, 0.7), capped=True)
    hopeful: list[Params] = []
    for path in by_path(search.cv_plan.plan, grid):
        contenders = search.enter(path)
        left = [each for each in contenders if search.status(each) == "pruned"]
        scored = [each for each in contenders if search.status(each) == "scored"]
        if left and not (scored and _is_past_its_peak(search, scored)):
            hopeful += [each.params for each in left]
    search.try_out(hopeful, folds, budget.stretch(0.7, 1))


def _is_past_its_peak(search: Search, by_rising_cost: Sequence[Contender]) -> bool:
    best = min(by_rising_cost, key=lambda each: shortfall(search, each))
    return shortfall(search, by_rising_cost[-1]) > shortfall(search, best) + margin(search, best)


def _by_promise(search: Search, grid: Sequence[Params], budget: Budget) -> list[Params]:
    """The candidates that are nearest to the learner's usual values come first."""
    names = {name for params in grid for name in params}
    usual = search.cv_plan.plan.learner.usual_values(names, lambda: search.training_data(budget))

    def distance(params: Params) -> float:
        values = ((params.get(name), centre) for name, centre in usual.items())
        return sum(abs(math.log(v) - math.log(c)) for v, c in values if isinstance(v, int | float))

    return sorted(grid, key=distance)
