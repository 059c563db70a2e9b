"""Carrying out a design: the search, the outer folds around it, and the report."""

from collections.abc import Sequence

import numpy as np

from service.crossval.auto import search_automatically
from service.crossval.design import Design
from service.crossval.folds import Folds
from service.crossval.grid import edge_warnings
from service.crossval.metrics import Outcome, confusion, measure, per_class, row_scores, score
from service.crossval.parts import Answers, Part, guess
from service.crossval.schemas import Candidate, CvResult, Nested
from service.crossval.search import Entry, Runner, Search
from service.notices import Notice, WarningCode, notice
from service.training.budget import Budget
from service.training.fitting import stop_warnings


def cross_validate(design: Design, runner: Runner, budget: Budget) -> tuple[CvResult, list[Notice]]:
    n_searches = 1 + len(design.inner)
    search = _search(design, None, runner, budget.share(0, 1, n_searches, "Cross-validating"))
    best, target = search.best(), design.plan.target
    warnings = _warnings(search, best)
    nested = None
    if design.outer is not None:
        rest = budget.share(1, n_searches, n_searches, "Nested cross-validation")
        nested, raised = _nest(design, design.outer, runner, rest)
        warnings += raised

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
        nested=nested,
    )
    return result, list(dict.fromkeys(warnings))


def _search(design: Design, outer: int | None, runner: Runner, budget: Budget) -> Search:
    search = Search(design, outer, runner)
    if design.grid is None:
        search_automatically(search, budget)
    else:
        search.try_out(design.grid, range(len(search.folds)), budget)
    return search


def _nest(
    design: Design, outer: Folds, runner: Runner, budget: Budget
) -> tuple[Nested, list[Notice]]:
    """Repeat the whole search without each outer fold, and score its winner on that fold."""
    scores, winners, warnings = [], [], []
    for k in range(len(outer)):
        own = budget.share(k, k + 1, len(outer), f"Outer fold {k + 1} of {len(outer)}")
        steps = len(design.inner[k]) + 1
        best = _search(design, k, runner, own.share(0, steps - 1, steps, own.message)).best()
        refit = Part(outer=k, fold=None, candidates=[best.params])
        [answers] = runner([refit], own.share(steps - 1, steps, steps, own.message))[0].attempts
        if not isinstance(answers, Answers):
            raise answers or AssertionError("a part's first candidate always runs")
        outcome = Outcome(
            design.plan.examples.y[outer[k].scored], answers.predicted, answers.decision
        )
        scores.append(score(design.plan.target, design.metric, outcome))
        winners.append(best.params)
        warnings += stop_warnings(answers.stop)
    mean, std = float(np.mean(scores)), float(np.std(scores))
    return Nested(mean=mean, std=std, scores=scores, params=winners), _in_folds(warnings)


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
        warnings += edge_warnings(best.params, [entry.params for entry in entries])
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
