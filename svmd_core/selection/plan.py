"""A `cv` request checked against its plan: the metric, the folds and the candidates."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from solver.arrays import Floats
from svmd_core.errors import Code, ProblemError, listed, quoted
from svmd_core.learners.learner import Learner
from svmd_core.learners.options import Params
from svmd_core.limits import Limits
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.pipeline.target import Target
from svmd_core.pipeline.target_column import is_imbalanced
from svmd_core.schemas import Label
from svmd_core.selection.fold_cache import FoldCache
from svmd_core.selection.folds import Folds
from svmd_core.selection.grid import expand_grid
from svmd_core.selection.metrics.classification import ACCURACY, BALANCED_ACCURACY
from svmd_core.selection.metrics.interface import Metric
from svmd_core.selection.metrics.ranking import ROC_AUC
from svmd_core.selection.metrics.registry import METRICS
from svmd_core.selection.request import MAX_FOLDS, CvSpec
from svmd_core.selection.samples import Sample, SampledFolds, sampling_turns
from svmd_core.selection.splitting import Splitter
from svmd_core.tables.table import Table

_AUTOMATIC_CANDIDATES = 30
"""About as many as the automatic search tries."""


@dataclass(frozen=True, eq=False)
class CrossValidationPlan:
    """The same request and table give the same folds and candidates, in any process."""

    plan: TrainingPlan
    splitter: Splitter
    metric: Metric
    verdict_metric: Metric
    grid: list[Params] | None
    """None for the automatic search."""
    folds: Folds
    outer: Folds | None
    inner: list[Folds]
    """The folds within each outer fold's training rows."""
    warnings: list[Notice]
    refits_each_row: bool
    """Leave-one-out may not take its shortcut: selection or PCA would have seen the row."""
    encoded: FoldCache = field(default_factory=FoldCache)
    _turns: dict[int | None, Floats] = field(default_factory=dict)

    def folds_within(self, outer: int | None) -> Folds:
        return self.folds if outer is None else self.inner[outer]

    def with_plan(self, plan: TrainingPlan) -> Self:
        """The same folds and samples, for another plan of the same examples."""
        return replace(self, plan=replace(plan, seed=self.plan.seed))

    def sampled(self, outer: int | None, sample: Sample | None) -> Folds | SampledFolds:
        folds = self.folds_within(outer)
        if sample is None:
            return folds
        if outer not in self._turns:
            self._turns[outer] = sampling_turns(self.plan, folds)
        return SampledFolds(folds, sample, self._turns[outer])


def plan_cross_validation(
    cv: CvSpec, plan: TrainingPlan, table: Table, limits: Limits, of_order: Metric | None = None
) -> CrossValidationPlan:
    """`of_order` scores the rows' order, and is the default if a threshold is to be chosen."""
    y, splitter = plan.examples.y, Splitter.of(cv, plan, table)
    check_metric(cv.metric, plan.target)
    _require_labels(plan)
    grid = None if cv.grid == "auto" else expand_grid(cv.grid, plan, limits.max_grid_size)
    n_candidates = len(grid) if grid else _AUTOMATIC_CANDIDATES if cv.repeats else 0
    _check_size(n_candidates, len(y) * (cv.repeats or 1), limits.max_dense_cells)

    rows = np.arange(len(y))
    folds = splitter.split(plan, rows)
    refits_each_row = folds.fold_of is None and _check_leave_one_out(plan, grid)
    outer = splitter.split_outer(plan, rows)
    inner = [splitter.split(plan, outer[k].train) for k in range(len(outer))] if outer else []
    splits = [folds, *inner, *filter(None, [outer])]
    candidates = [plan.with_params(params).learner for params in grid or [{}]]
    searches, weighted = grid is None or len(grid) > 1, any(c.weights_classes for c in candidates)
    metric, verdict_metric = _metrics(cv, plan, splits, searches, weighted)
    if of_order is not None and cv.metric is None:
        metric = verdict_metric = (
            of_order if lacking_class(plan, splits) is None else BALANCED_ACCURACY
        )
    _require_what_it_reads(metric, plan, splits, candidates)
    warnings = _rare_classes(plan, folds)
    if searches and metric is ACCURACY:
        warnings += _warn_of_accuracy(plan, weighted)
    return CrossValidationPlan(
        plan, splitter, metric, verdict_metric, grid, folds, outer, inner, warnings, refits_each_row
    )


def lacking_class(plan: TrainingPlan, splits: list[Folds]) -> Label | None:
    """Of two classes, one that some fold has no held-out row of."""
    for fold in (folds[k] for folds in splits for k in range(len(folds))):
        if np.ptp(y := plan.examples.y[fold.scored]) == 0:
            return plan.target.scored_classes[1 - int(y[0])]
    return None


def check_metric(name: str | None, target: Target) -> None:
    suited = [each.name for each in METRICS.values() if each.ranks and each.suits(target)]
    if name not in (None, *suited):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.metric` {name} does not suit this target; use one of {', '.join(suited)}.",
        )


def _require_labels(plan: TrainingPlan) -> None:
    if (unlabelled := np.isnan(plan.examples.y)).any():
        raise ProblemError(
            Code.INVALID_TARGET,
            "Scoring one_class needs a label in every row; name a `target` with two labels, and "
            "the anomalies' as `positive`, or one that is 1 for inliers and -1 for outliers.",
            row=None if unlabelled.all() else int(plan.examples.rows[unlabelled.argmax()]),
            column=plan.target.name,
        )


def _metrics(
    cv: CvSpec, plan: TrainingPlan, splits: list[Folds], searches: bool, weighted: bool
) -> tuple[Metric, Metric]:
    """The metric that ranks the candidates, and the one that the winner is judged by."""
    if cv.metric is not None:
        return METRICS[cv.metric], METRICS[cv.metric]
    default = next(each for each in METRICS.values() if each.ranks and each.suits(plan.target))
    if plan.target.task == "one_class":
        # Accuracy rewards flagging nothing, and says more about ν than about the model.
        fair = ROC_AUC if lacking_class(plan, splits) is None else BALANCED_ACCURACY
        return fair if searches or plan.target.truth_labels else default, fair
    # Class weights give up accuracy on purpose.
    return default, BALANCED_ACCURACY if weighted and not searches else default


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


def _check_size(n_candidates: int, n_rows: int, limit: int) -> None:
    if 2 * n_candidates * n_rows > limit:
        raise ProblemError(
            Code.LIMIT_EXCEEDED,
            f"{n_candidates} candidates × {n_rows} rows × 2 held-out values exceed the limit of "
            f"{limit}; use a smaller `cv.grid` or fewer `cv.repeats`, or raise "
            "SVMD_MAX_DENSE_CELLS.",
        )


def _require_what_it_reads(
    metric: Metric, plan: TrainingPlan, splits: list[Folds], candidates: list[Learner]
) -> None:
    if metric.needs_both_classes and (label := lacking_class(plan, splits)) is not None:
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"A fold has no row of class {quoted(label)}, so {metric.name} is undefined there; "
            "use fewer or other folds, or change the metric.",
        )
    if metric.reads == "probability" and not all(each.calibrates for each in candidates):
        raise ProblemError(
            Code.INVALID_REQUEST,
            f"`cv.metric` {metric.name} scores probabilities; use c_svc or nu_svc with "
            "`learner.probability` true, or change the metric.",
        )


def _warn_of_accuracy(plan: TrainingPlan, weighted: bool) -> list[Notice]:
    sizes = np.bincount(plan.examples.y.astype(np.int64))
    if weighted:
        harm = "counts every row alike and so undoes the class weights"
    elif sizes.min() and is_imbalanced(sizes):
        rarest = quoted(plan.target.scored_classes[sizes.argmin()])
        harm = f"hardly notices class {rarest}, with {sizes.min() / sizes.sum():.2%} of the rows"
    else:
        return []
    others = "average_precision" if plan.target.positive is not None else "f1_macro"
    message = (
        f"The search ranks by accuracy, which {harm}; set `cv.metric` to balanced_accuracy, "
        f"{others} or mcc."
    )
    return [notice(WarningCode.METRIC_IGNORES_RARE_CLASS, message)]


def _rare_classes(plan: TrainingPlan, folds: Folds) -> list[Notice]:
    classes, needed = plan.target.scored_classes, max(2, folds.per_repeat)
    if not classes:
        return []
    sizes = np.bincount(plan.examples.y.astype(np.int64), minlength=len(classes))
    rare = [label for label, size in zip(classes, sizes, strict=True) if size < needed]
    message = f"Class {listed(rare)} has fewer than {needed} rows, so some folds lack it."
    return [notice(WarningCode.RARE_CLASS, message)] if rare else []
