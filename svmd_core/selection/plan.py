"""A `cv` request checked against its plan: the metric, the folds and the candidates."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.learners.options import Params
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.features import require_column
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.folds import Folds, deal_groups, deal_rows
from svmd_core.selection.grid import expand_grid
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.request import MAX_FOLDS, CvSpec
from svmd_core.tables.table import Table


@dataclass(frozen=True, eq=False)
class CrossValidationPlan:
    """The same request and table give the same folds and candidates, in any process."""

    plan: TrainingPlan
    metric: Metric
    grid: list[Params] | None
    """None for the automatic search."""
    folds: Folds
    outer: Folds | None
    inner: list[Folds]
    """The folds within each outer fold's training rows."""
    warnings: list[Notice]
    refits_each_row: bool
    """Leave-one-out may not take its shortcut: selection or PCA would have seen the row."""

    def folds_within(self, outer: int | None) -> Folds:
        return self.folds if outer is None else self.inner[outer]


def plan_cross_validation(
    cv: CvSpec, plan: TrainingPlan, table: Table, limits: Limits
) -> CrossValidationPlan:
    y, groups = plan.examples.y, _groups(cv, table, plan.examples.rows)
    metrics = [name for name, each in METRICS.items() if each.ranks and each.suits(plan.target)]
    if cv.metric not in (None, *metrics):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.metric` {cv.metric} does not suit this target; use one of {', '.join(metrics)}.",
        )
    if np.isnan(y).any():
        raise ProblemError(
            Code.INVALID_TARGET,
            "Scoring one_class needs labels; name a `target` that is 1 for every inlier "
            "and -1 for every outlier.",
        )
    grid = None if cv.grid == "auto" else expand_grid(cv.grid, plan, limits.max_grid_size)
    _check_size(len(grid or ()), len(y), limits.max_dense_cells)

    rows, own_folds = np.arange(len(y)), None if cv.fold_column else cv.folds or 5
    folds = _split(plan, groups, rows, own_folds, "folds")
    refits_each_row = folds.fold_of is None and _check_leave_one_out(plan, grid)
    outer = (
        None
        if cv.outer_folds is None
        else _split(plan, groups, rows, cv.outer_folds, "outer_folds")
    )
    inner = (
        [_split(plan, groups, outer[k].train, own_folds, "folds") for k in range(len(outer))]
        if outer
        else []
    )
    metric = METRICS[cv.metric or metrics[0]]
    if metric.needs_both_classes:
        _require_both_classes(plan, metric, [folds, *inner, *filter(None, [outer])])
    return CrossValidationPlan(
        plan, metric, grid, folds, outer, inner, _rare_classes(plan, len(folds)), refits_each_row
    )


def _check_leave_one_out(plan: TrainingPlan, grid: list[Params] | None) -> bool:
    """Refuse what cannot be done, and return whether everything must be refitted for each row."""
    candidates = [plan.with_params(params) for params in grid or [{}]]
    if not any(each.preprocessing.reduces for each in candidates):
        for each in candidates:
            each.learner.check_leave_one_out()
        return False
    if (n_rows := len(plan.examples.rows)) > MAX_FOLDS:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f'`cv.folds` "loo" fits `select` and `pca` anew for each of the {n_rows} rows, and the '
            f"limit is {MAX_FOLDS}; give a number of folds.",
        )
    return True


def _groups(cv: CvSpec, table: Table, rows: Ints) -> Floats | None:
    """Each example's value in the fold or group column."""
    for field, name in cv.grouping_columns().items():
        column = require_column(table, name, f"cv.{field}")
        if (missing := column.missing[rows]).any():
            row = int(rows[missing.argmax()])
            raise ProblemError(
                Code.INVALID_VALUE,
                f"Row {row} has no value in {quoted(name)}, the `cv.{field}`; give every row one.",
                row=row,
                column=name,
            )
        return column.values[rows]
    return None


def _split(
    plan: TrainingPlan, values: Floats | None, rows: Ints, wanted: int | str | None, field: str
) -> Folds:
    """`wanted` is a count, "loo", or None for one fold per value of the fold column."""
    groups = None if values is None else np.unique(values[rows], return_inverse=True)[1]
    units, available = ("rows", len(rows)) if groups is None else ("groups", int(groups.max()) + 1)
    if available < (wanted if isinstance(wanted, int) else 2):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.{field}` needs more than the {available} {units} that there are to split; "
            f"ask for fewer folds, or add {units}.",
        )
    if not isinstance(wanted, int):
        if groups is not None and available > MAX_FOLDS:
            raise ProblemError(
                Code.LIMIT_EXCEEDED,
                f"The column gives {available} folds and the limit is {MAX_FOLDS}; "
                "use it as `cv.group_column`, with a number of `cv.folds`.",
            )
        return Folds(rows, groups)
    strata = plan.examples.y[rows] if plan.target.classes else np.zeros(len(rows))
    if groups is None:
        return Folds(rows, deal_rows(strata, wanted, plan.seed))
    return Folds(rows, deal_groups(groups, strata, wanted, plan.seed))


def _check_size(n_candidates: int, n_rows: int, limit: int) -> None:
    if 2 * n_candidates * n_rows > limit:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"{n_candidates} candidates × {n_rows} rows × 2 held-out values exceed the limit of "
            f"{limit}; use a smaller `cv.grid`, or raise SVMD_MAX_DENSE_CELLS.",
        )


def _require_both_classes(plan: TrainingPlan, metric: Metric, splits: list[Folds]) -> None:
    for fold in (folds[k] for folds in splits for k in range(len(folds))):
        if np.ptp(y := plan.examples.y[fold.scored]) == 0:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"A fold has no row of class {quoted(plan.target.classes[1 - int(y[0])])}, so "
                f"{metric.name} is undefined there; use fewer or other folds, or change the "
                "metric.",
            )


def _rare_classes(plan: TrainingPlan, n_folds: int) -> list[Notice]:
    classes, needed = plan.target.classes, max(2, n_folds)
    if not classes:
        return []
    sizes = np.bincount(plan.examples.y.astype(np.int64), minlength=len(classes))
    rare = [label for label, size in zip(classes, sizes, strict=True) if size < needed]
    message = f"Class {listed(rare)} has fewer than {needed} rows, so some folds lack it."
    return [notice(WarningCode.RARE_CLASS, message)] if rare else []
