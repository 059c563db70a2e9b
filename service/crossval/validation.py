"""k-fold cross-validation of a plan."""

from collections.abc import Sequence

import numpy as np

from service.crossval.fold_run import guess, run_fold
from service.crossval.folds import make_folds
from service.crossval.metrics import Outcome, confusion, measure
from service.crossval.schemas import Candidate, CvResult, CvSpec, Metric
from service.errors import Code, ServiceError, listed
from service.notices import Notice, WarningCode, notice
from service.preprocessing.target import Target
from service.training.budget import Budget
from service.training.plan import Plan

_REGRESSION: tuple[Metric, ...] = ("rmse", "mae", "r2")
_MULTICLASS: tuple[Metric, ...] = ("accuracy", "balanced_accuracy", "f1_macro")
_RANKING: tuple[Metric, ...] = ("roc_auc", "average_precision")


def check_cv(cv: CvSpec, plan: Plan) -> list[Notice]:
    """Refuse what cannot be scored, and warn of classes too small for the folds."""
    y, target = plan.examples.y, plan.target
    if cv.folds > len(y):
        raise ServiceError(
            Code.INVALID_REQUEST,
            f"`cv.folds` is {cv.folds} but there are only {len(y)} rows to train on; lower it.",
        )
    if cv.metric not in (None, *_metrics_for(target)):
        raise ServiceError(
            Code.INVALID_REQUEST,
            f"`cv.metric` {cv.metric} does not suit this target; "
            f"use one of {', '.join(_metrics_for(target))}.",
        )
    if np.isnan(y).any():
        raise ServiceError(
            Code.INVALID_TARGET,
            "Scoring one_class needs labels; name a `target` that is 1 for every inlier "
            "and -1 for every outlier.",
        )
    if target.task == "regression":
        return []
    sizes = np.bincount(y.astype(np.int64), minlength=len(target.classes))
    rare = [label for label, size in zip(target.classes, sizes, strict=True) if size < cv.folds]
    if not rare:
        return []
    cause = f"Class {listed(rare)} has fewer rows than the {cv.folds} folds"
    if cv.metric in _RANKING:
        raise ServiceError(
            Code.INVALID_REQUEST,
            f"{cause}, so {cv.metric} is undefined in some; lower `cv.folds` or change the metric.",
        )
    return [notice(WarningCode.RARE_CLASS, f"{cause}, so some folds lack it.")]


def cross_validate(cv: CvSpec, plan: Plan, budget: Budget) -> tuple[CvResult, list[Notice]]:
    target, y = plan.target, plan.examples.y
    metric = cv.metric or _metrics_for(target)[0]
    folds = make_folds(len(y), cv.folds, plan.seed, y if target.classes else None)
    runs = [
        run_fold(plan, fold, budget.share(i, i + 1, len(folds), f"Fold {i + 1} of {len(folds)}"))
        for i, fold in enumerate(folds)
    ]
    outcomes = [run.outcome for run in runs]
    scores = _scores(target, metric, outcomes)
    candidate = Candidate(
        params={},
        mean=float(np.mean(scores)),
        std=float(np.std(scores)),
        scores=scores,
        status="scored" if all(run.converged for run in runs) else "unconverged",
    )
    pooled = _pool(outcomes)
    result = CvResult(
        metric=metric,
        best=candidate,
        candidates=[candidate],
        metrics=measure(target, pooled),
        classes=list(target.classes) or None,
        confusion=confusion(target, pooled).tolist() if target.classes else None,
        baseline=float(np.mean(_scores(target, metric, [guess(plan, fold) for fold in folds]))),
    )
    warnings = dict.fromkeys(warning for run in runs for warning in run.warnings)
    return result, [notice(w.code, f"In cross-validation: {w.message}") for w in warnings]


def _metrics_for(target: Target) -> tuple[Metric, ...]:
    """The default comes first."""
    if target.task == "regression":
        return _REGRESSION
    return _MULTICLASS if target.positive is None else (*_MULTICLASS, "f1", *_RANKING)


def _scores(target: Target, metric: Metric, outcomes: Sequence[Outcome]) -> list[float]:
    return [getattr(measure(target, outcome), metric) for outcome in outcomes]


def _pool(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(
        truth=np.concatenate([outcome.truth for outcome in outcomes]),
        predicted=np.concatenate([outcome.predicted for outcome in outcomes]),
        decision=np.concatenate([outcome.decision for outcome in outcomes]),
    )
