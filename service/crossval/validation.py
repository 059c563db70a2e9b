"""Carrying out a design: the search, the outer folds around it, and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from service.crossval.auto import search_automatically
from service.crossval.design import Design
from service.crossval.grid import edge_warnings
from service.crossval.grid_search import search_grid
from service.crossval.metrics import Outcome, confusion, measure, per_class, row_scores, score
from service.crossval.parts import Answers, Part, guess
from service.crossval.schemas import Candidate, CvResult, Nested, Params
from service.crossval.search import Entry, Runner, Search
from service.training.fitting import stop_warnings
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.notices import Notice, WarningCode, notice


@dataclass(frozen=True, eq=False)
class Validation:
    search: Search
    nested: Nested | None
    nested_warnings: list[Notice]

    def report(self) -> tuple[CvResult, list[Notice]]:
        search, design = self.search, self.search.design
        best, target = search.best(), design.plan.target
        pooled = Outcome.pooled([best.outcomes[fold] for fold in sorted(best.outcomes)])
        guesses = (guess(design.plan, search.folds[fold]) for fold in range(len(search.folds)))
        result = CvResult(
            metric=design.metric,
            best=_candidate(search, best),
            candidates=[_candidate(search, entry) for entry in search.entries.values()],
            metrics=measure(target, pooled),
            classes=list(target.classes) or None,
            confusion=confusion(target, pooled).tolist() if target.classes else None,
            per_class=per_class(target, pooled) if target.classes else None,
            baseline=float(np.mean([score(target, design.metric, each) for each in guesses])),
            nested=self.nested,
        )
        warnings = design.warnings + _warnings(search, best) + self.nested_warnings
        return result, list(dict.fromkeys(warnings))


def cross_validate(design: Design, runner: Runner, budget: Budget) -> Validation:
    n_searches = 1 + len(design.inner)
    search = _search(design, None, runner, budget.share(0, 1, n_searches, "Cross-validating"))
    if design.outer is None:
        return Validation(search, None, [])
    scores, winners, warnings = [], [], []
    for k in range(len(design.outer)):
        own = budget.share(1 + k, 2 + k, n_searches, f"Outer fold {k + 1} of {len(design.outer)}")
        params, answers = _outer_fold(design, k, runner, own)
        truth = design.plan.examples.y[design.outer[k].scored]
        outcome = Outcome(truth, answers.predicted, answers.decision)
        scores.append(score(design.plan.target, design.metric, outcome))
        winners.append(params)
        warnings += stop_warnings(answers.stop)
    mean, std = float(np.mean(scores)), float(np.std(scores))
    nested = Nested(mean=mean, std=std, scores=scores, params=winners)
    return Validation(search, nested, _in_folds(warnings))


def _search(design: Design, outer: int | None, runner: Runner, budget: Budget) -> Search:
    search = Search(design, outer, runner)
    if design.grid is None:
        search_automatically(search, budget)
    else:
        search_grid(search, design.grid, budget)
    return search


def _outer_fold(design: Design, k: int, runner: Runner, budget: Budget) -> tuple[Params, Answers]:
    """Repeat the whole search without outer fold `k`, and have its winner predict that fold."""
    n_inner = len(design.inner[k])

    def refit(params: Params) -> tuple[Params, Answers]:
        part = Part(outer=k, fold=None, candidates=[params])
        [attempt] = runner([part], budget.share(n_inner, n_inner + 1, n_inner + 1))[0].attempts
        assert attempt is not None, "a candidate tried alone always runs"
        if isinstance(attempt, ProblemError):
            raise attempt
        return params, attempt

    return _search(design, k, runner, budget.share(0, n_inner, n_inner + 1)).refit(refit)


def _candidate(search: Search, entry: Entry) -> Candidate:
    scores = [] if entry.error else [entry.scores[fold] for fold in sorted(entry.scores)]
    if scores and search.folds.fold_of is None:
        scores = row_scores(search.design.metric, entry.outcomes[0]) or scores
    return Candidate(
        params=entry.params,
        mean=float(np.mean(scores)) if scores else None,
        std=float(np.std(scores)) if scores else None,
        scores=scores,
        status=search.status(entry),
        error=entry.error.detail if entry.error else None,
    )


def _warnings(search: Search, best: Entry) -> list[Notice]:
    entries = list(search.entries.values())
    of_best = [warning for stop in sorted(best.stops) for warning in stop_warnings(stop)]
    warnings = _in_folds([*search.warnings, *of_best])
    # On a plateau the automatic search drifts to its simplest point, with nothing better beyond.
    on_plateau = any(entry is not best and entry.scores == best.scores for entry in entries)
    if search.design.grid is not None or not on_plateau:
        warnings += edge_warnings(best.params, [entry.params for entry in entries if entry.scores])
    if failed := [entry.error for entry in entries if entry.error]:
        message = (
            f"{len(failed)} of {len(entries)} candidates failed; the first: {failed[0].detail}"
        )
        warnings.append(notice(WarningCode.FAILED_CANDIDATES, message))
    if search.out_of_time and "time_limit" not in best.stops:
        message = "The search was cut short by `time_limit`; with more time it may do better."
        warnings.append(notice(WarningCode.TIME_LIMIT, message))
    return warnings


def _in_folds(warnings: Sequence[Notice]) -> list[Notice]:
    return [notice(each.code, f"In cross-validation: {each.message}") for each in warnings]
