"""Carrying out a cross-validation: the search, the outer folds around it, and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solver.arrays import Ints
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.learners.options import Params
from svmd_core.learners.outcomes import stop_warnings
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.selection.auto import search_automatically
from svmd_core.selection.grid import edge_warnings
from svmd_core.selection.grid_search import search_grid
from svmd_core.selection.metrics.outcome import Outcome, confusion
from svmd_core.selection.parts import FoldAnswers, Part, guess
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.results import Candidate, CvResult, Nested, measure, per_class
from svmd_core.selection.search import Contender, Runner, Search


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Answers for held-out rows, in the dataset's order. A row that no fold holds out is absent."""

    rows: Ints
    """Positions in the dataset."""
    fold: Ints
    """The fold that held each row out, counted from 0."""
    outcome: Outcome


@dataclass(frozen=True, eq=False)
class CrossValidation:
    search: Search
    nested: Nested | None
    nested_warnings: list[Notice]

    @property
    def n_repeats(self) -> int:
        return 1

    def out_of_fold(self, repeat: int = 0) -> OutOfFold:
        """The winner's answers in one of the `n_repeats` shuffles."""
        folds, outcomes = self.search.folds, self.search.best().outcomes
        scored = [folds[k].scored for k in range(len(folds))]
        held_out = np.concatenate(scored)
        fold = np.repeat(np.arange(len(folds)), list(map(len, scored)))
        if folds.fold_of is None:
            fold = np.arange(len(held_out))
        pooled, order = Outcome.pooled([outcomes[k] for k in range(len(folds))]), held_out.argsort()
        return OutOfFold(
            self.search.cv_plan.plan.examples.rows[held_out[order]],
            fold[order],
            Outcome(pooled.truth[order], pooled.predicted[order], pooled.decision[order]),
        )

    def report(self) -> tuple[CvResult, list[Notice]]:
        search, cv_plan = self.search, self.search.cv_plan
        best, target = search.best(), cv_plan.plan.target
        pooled = Outcome.pooled([best.outcomes[fold] for fold in sorted(best.outcomes)])
        guesses = (guess(cv_plan.plan, search.folds[fold]) for fold in range(len(search.folds)))
        result = CvResult(
            metric=cv_plan.metric.name,
            best=_candidate(search, best),
            candidates=[_candidate(search, contender) for contender in search.contenders.values()],
            metrics=measure(target, pooled),
            classes=list(target.classes) or None,
            confusion=confusion(target, pooled).tolist() if target.classes else None,
            per_class=per_class(target, pooled) if target.classes else None,
            baseline=float(np.mean([cv_plan.metric.of(target, each) for each in guesses])),
            nested=self.nested,
        )
        warnings = cv_plan.warnings + _warnings(search, best) + self.nested_warnings
        return result, list(dict.fromkeys(warnings))


def cross_validate(cv_plan: CrossValidationPlan, runner: Runner, budget: Budget) -> CrossValidation:
    n_searches = 1 + len(cv_plan.inner)
    search = _search(cv_plan, None, runner, budget.share(0, 1, n_searches, "Cross-validating"))
    if cv_plan.outer is None:
        return CrossValidation(search, None, [])
    scores, winners, warnings = [], [], []
    for k in range(len(cv_plan.outer)):
        own = budget.share(1 + k, 2 + k, n_searches, f"Outer fold {k + 1} of {len(cv_plan.outer)}")
        params, answers = _outer_fold(cv_plan, k, runner, own)
        truth = cv_plan.plan.examples.y[cv_plan.outer[k].scored]
        outcome = Outcome(truth, answers.predicted, answers.decision)
        scores.append(cv_plan.metric.of(cv_plan.plan.target, outcome))
        winners.append(params)
        warnings += stop_warnings(answers.stop)
    mean, std = float(np.mean(scores)), float(np.std(scores))
    nested = Nested(mean=mean, std=std, scores=scores, params=winners)
    return CrossValidation(search, nested, _in_folds(warnings))


def _search(
    cv_plan: CrossValidationPlan, outer: int | None, runner: Runner, budget: Budget
) -> Search:
    search = Search(cv_plan, outer, runner)
    if cv_plan.grid is None:
        search_automatically(search, budget)
    else:
        search_grid(search, cv_plan.grid, budget)
    return search


def _outer_fold(
    cv_plan: CrossValidationPlan, k: int, runner: Runner, budget: Budget
) -> tuple[Params, FoldAnswers]:
    """Repeat the whole search without outer fold `k`, and have its winner predict that fold."""
    n_inner = len(cv_plan.inner[k])

    def refit(params: Params) -> tuple[Params, FoldAnswers]:
        part = Part(outer=k, fold=None, candidates=[params])
        [attempt] = runner([part], budget.share(n_inner, n_inner + 1, n_inner + 1))[0].attempts
        assert attempt is not None, "a candidate tried alone always runs"
        if isinstance(attempt, ProblemError):
            raise attempt
        return params, attempt

    return _search(cv_plan, k, runner, budget.share(0, n_inner, n_inner + 1)).refit(refit)


def _candidate(search: Search, contender: Contender) -> Candidate:
    scores = (
        [] if contender.error else [contender.scores[fold] for fold in sorted(contender.scores)]
    )
    if scores and search.folds.fold_of is None and (by_row := search.cv_plan.metric.row_scores):
        scores = by_row(contender.outcomes[0]).tolist()
    return Candidate(
        params=contender.params,
        mean=float(np.mean(scores)) if scores else None,
        std=float(np.std(scores)) if scores else None,
        scores=scores,
        status=search.status(contender),
        error=contender.error.detail if contender.error else None,
    )


def _warnings(search: Search, best: Contender) -> list[Notice]:
    contenders = list(search.contenders.values())
    of_best = [warning for stop in sorted(best.stops) for warning in stop_warnings(stop)]
    warnings = _in_folds([*search.warnings, *of_best])
    # On a plateau the automatic search drifts to its simplest point, with nothing better beyond.
    on_plateau = any(
        contender is not best and contender.scores == best.scores for contender in contenders
    )
    if search.cv_plan.grid is not None or not on_plateau:
        tried = [contender.params for contender in contenders if contender.scores]
        warnings += edge_warnings(best.params, tried, search.cv_plan.plan.encoder.width)
    if failed := [contender.error for contender in contenders if contender.error]:
        message = (
            f"{len(failed)} of {len(contenders)} candidates failed; the first: {failed[0].detail}"
        )
        warnings.append(notice(WarningCode.FAILED_CANDIDATES, message))
    if search.out_of_time and "time_limit" not in best.stops:
        message = "The search was cut short by `time_limit`; with more time it may do better."
        warnings.append(notice(WarningCode.TIME_LIMIT, message))
    return warnings


def _in_folds(warnings: Sequence[Notice]) -> list[Notice]:
    return [notice(each.code, f"In cross-validation: {each.message}") for each in warnings]
