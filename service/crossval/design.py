"""A `cv` request checked against its plan: the metric, the folds and the candidates."""

from dataclasses import dataclass

import numpy as np

from service.crossval.folds import Folds, deal_groups, deal_rows
from service.crossval.grid import expand_grid, learner_with
from service.crossval.metrics import RANKING, metrics_for
from service.crossval.schemas import MAX_FOLDS, CvSpec, Metric, Params
from service.settings import Settings
from service.training.networks import RbfNetwork
from service.training.plan import Plan
from solver.arrays import Ints
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.notices import Notice, WarningCode, notice


@dataclass(frozen=True, eq=False)
class Design:
    """The same request and data give the same design, in any process."""

    plan: Plan
    metric: Metric
    grid: list[Params] | None
    """None for the automatic search."""
    folds: Folds
    outer: Folds | None
    inner: list[Folds]
    """The folds within each outer fold's training rows."""
    warnings: list[Notice]

    def folds_within(self, outer: int | None) -> Folds:
        return self.folds if outer is None else self.inner[outer]


def make_design(cv: CvSpec, plan: Plan, settings: Settings) -> Design:
    y, metrics = plan.examples.y, metrics_for(plan.target)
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
    grid = None if cv.grid == "auto" else expand_grid(cv.grid, plan, settings.max_grid_size)
    _check_size(len(grid or ()), len(y), settings.max_dense_cells)

    rows, own_folds = np.arange(len(y)), None if cv.fold_column else cv.folds or 5
    folds = _split(plan, rows, own_folds, "folds")
    if folds.fold_of is None:
        _require_shortcut(plan, grid or [{}])
    outer = None if cv.outer_folds is None else _split(plan, rows, cv.outer_folds, "outer_folds")
    inner = (
        [_split(plan, outer[k].train, own_folds, "folds") for k in range(len(outer))]
        if outer
        else []
    )
    metric = cv.metric or metrics[0]
    if metric in RANKING:
        _require_both_classes(plan, metric, [folds, *inner, *filter(None, [outer])])
    return Design(plan, metric, grid, folds, outer, inner, _rare_classes(plan, len(folds)))


def _split(plan: Plan, rows: Ints, wanted: int | str | None, field: str) -> Folds:
    """`wanted` is a count, "loo", or None for one fold per value of the fold column."""
    groups = None if plan.groups is None else np.unique(plan.groups[rows], return_inverse=True)[1]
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


def _require_shortcut(plan: Plan, grid: list[Params]) -> None:
    for learner in (learner_with(plan.learner, params) for params in grid):
        if isinstance(learner, RbfNetwork) and not learner.build().can_leave_one_out:
            raise ProblemError(
                Code.INVALID_REQUEST,
                '`cv.folds` "loo" needs a network fitted by least_squares, without `learn_centers` '
                "or `learn_widths`; give a number of folds.",
            )


def _require_both_classes(plan: Plan, metric: Metric, splits: list[Folds]) -> None:
    for fold in (folds[k] for folds in splits for k in range(len(folds))):
        if np.ptp(y := plan.examples.y[fold.scored]) == 0:
            raise ProblemError(
                Code.INVALID_REQUEST,
                f"A fold has no row of class {quoted(plan.target.classes[1 - int(y[0])])}, so "
                f"{metric} is undefined there; use fewer or other folds, or change the metric.",
            )


def _rare_classes(plan: Plan, n_folds: int) -> list[Notice]:
    classes, needed = plan.target.classes, max(2, n_folds)
    if not classes:
        return []
    sizes = np.bincount(plan.examples.y.astype(np.int64), minlength=len(classes))
    rare = [label for label, size in zip(classes, sizes, strict=True) if size < needed]
    message = f"Class {listed(rare)} has fewer than {needed} rows, so some folds lack it."
    return [notice(WarningCode.RARE_CLASS, message)] if rare else []
