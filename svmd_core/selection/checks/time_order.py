"""Shuffled folds over a time series: each held-out row has its own neighbours to copy from."""

import math

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.checks.resemblance import comparable, order_by, resemblance
from svmd_core.selection.cross_validation import OutOfFold
from svmd_core.tables.table import Column, Table

_BY_DATE, _BY_COUNTER, _BY_ORDER_ALONE = 0.3, 0.5, 0.93
"""The least resemblance of neighbours. The less shows that the order is time, the more it takes."""
_STANDARD_ERRORS = 5
_RUNS_PER_CLASS = 10
"""With fewer runs, the file was just written class by class."""
_HARM = "Shuffled folds then score the model on moments that it has all but seen"


def warn_of_time_order(plan: TrainingPlan, table: Table, held_out: OutOfFold) -> list[Notice]:
    """For folds that are shuffled."""
    target, rows = plan.target, plan.examples.rows
    y, beyond_chance = comparable(target, plan.examples.y), _STANDARD_ERRORS / math.sqrt(len(rows))
    for feature in plan.encoder.schema.features:
        if feature.type != "datetime" or (column := table.find(feature.name)) is None:
            continue
        if resemblance(target, y, order_by(column.values[rows])) > max(_BY_DATE, beyond_chance):
            message = (
                f"Rows that are close in {quoted(column.name)} have similar targets. {_HARM}; to "
                f"learn how it does on later rows, set `cv.time_column` to {quoted(column.name)}."
            )
            return [notice(WarningCode.TIME_ORDERED, message)]

    alike = float(resemblance(target, y, np.arange(len(y))))
    if alike <= max(_BY_COUNTER, beyond_chance) or _is_sorted_by_target(plan):
        return []
    features = plan.encoder.schema.positions
    rising = [c for c in table.columns if c.name != target.name and _follows_the_rows(c, plan)]
    if any(column.name in features and not _is_clock(column) for column in rising):
        return []  # The file is sorted by a measurement, which the target depends on.
    clocks = sorted(filter(_is_clock, rising), key=lambda column: column.type != "datetime")
    if not (clocks or alike > _BY_ORDER_ALONE) or not _errors_come_in_runs(plan, held_out):
        return []
    remedy = quoted(clocks[0].name) if clocks else "a column of times or row numbers"
    message = (
        f"Consecutive rows have similar targets, as in a time series. {_HARM}; to learn how it "
        f"does on later rows, set `cv.time_column` to {remedy}."
    )
    return [notice(WarningCode.TIME_ORDERED, message)]


def find_clock(plan: TrainingPlan, table: Table) -> tuple[Column, bool] | None:
    """The column to order folds by, if the rows are a series, and whether it sorts them."""
    target, rows = plan.target, plan.examples.rows
    y, beyond_chance = comparable(target, plan.examples.y), _STANDARD_ERRORS / math.sqrt(len(rows))
    usable = [
        column
        for column in table.columns
        if column.name != target.name and column.type in ("number", "datetime")
    ]
    dates = [c for c in usable if c.type == "datetime" and not c.missing[rows].any()]
    by_target = _is_sorted_by_target(plan)
    for column in dates:
        if _follows_the_rows(column, plan) and not by_target:
            return column, True
    for column in dates:
        if resemblance(target, y, order_by(column.values[rows])) > max(_BY_DATE, beyond_chance):
            return column, False
    if by_target or resemblance(target, y, np.arange(len(y))) <= max(_BY_COUNTER, beyond_chance):
        return None
    rising = [column for column in usable if _follows_the_rows(column, plan)]
    if any(c.name in plan.encoder.schema.positions and not _is_clock(c) for c in rising):
        return None
    clocks = filter(_is_clock, rising)
    finest = max(clocks, key=lambda column: len(np.unique(column.values[rows])), default=None)
    return None if finest is None else (finest, True)


def _is_sorted_by_target(plan: TrainingPlan) -> bool:
    steps = np.diff(plan.examples.y)
    if plan.target.classes:
        return int(np.count_nonzero(steps)) < _RUNS_PER_CLASS * len(plan.target.classes)
    return _is_monotonic(steps)


def _follows_the_rows(column: Column, plan: TrainingPlan) -> bool:
    if column.type not in ("number", "datetime"):
        return False
    steps = np.diff(column.values[plan.examples.rows])
    return int(np.count_nonzero(steps)) > 1 and _is_monotonic(steps)


def _is_monotonic(steps: Floats) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_clock(column: Column) -> bool:
    return column.type == "datetime" or not np.any(column.values % 1 > 0)


def _errors_come_in_runs(plan: TrainingPlan, held_out: OutOfFold) -> bool:
    """If not, the features explain why neighbours are alike, and the score stands."""
    outcome, target = held_out.outcome, plan.target
    if target.classes:
        errors = 1.0 * (outcome.predicted != outcome.truth)
    else:
        errors = comparable(target, outcome.predicted - outcome.truth)
    least = _STANDARD_ERRORS / math.sqrt(len(errors))
    return bool(resemblance(target, errors, np.arange(len(errors))) > least)
