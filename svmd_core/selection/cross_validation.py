"""Carrying out a cross-validation: the search, the outer folds around it, and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from solver.arrays import Ints
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.learners.options import Params
from svmd_core.learners.outcomes import stop_warnings
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.selection.auto import search_automatically
from svmd_core.selection.baseline import guess
from svmd_core.selection.curves import trace_curves
from svmd_core.selection.folds import Folds
from svmd_core.selection.grid import edge_warnings, key_of
from svmd_core.selection.grid_search import search_grid
from svmd_core.selection.judging import judge_folds
from svmd_core.selection.metrics.outcome import Outcome, confusion
from svmd_core.selection.parts import FoldAnswers, Part, run_in_turn
from svmd_core.selection.permutations import PermutationTest, permutation_test
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.results import Candidate, CvResult, Nested, measure, per_class
from svmd_core.selection.search import Contender, Runner, Search, Trials
from svmd_core.selection.verdict import Verdict

_SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Answers for held-out rows, in the dataset's order. A row that no fold holds out is absent."""

    rows: Ints
    """Positions in the dataset."""
    fold: Ints
    """The fold that held each row out, counted from 0."""
    outcome: Outcome


@dataclass(frozen=True, eq=False)
class _OuterFolds:
    nested: Nested
    outcomes: list[Outcome]
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    search: Search
    outer: _OuterFolds | None
    permutations: PermutationTest | None

    @property
    def n_repeats(self) -> int:
        return self.search.folds.n_repeats

    def out_of_fold(self, repeat: int = 0) -> OutOfFold:
        """The winner's answers in one of the `n_repeats` shuffles."""
        folds, outcomes = self.search.folds, self.search.best().outcomes
        own = range(repeat * folds.per_repeat, (repeat + 1) * folds.per_repeat)
        held_out = np.concatenate([folds[k].scored for k in own])
        # Folds are made over all the examples, so a row's position is its place in `fold_of`.
        fold = held_out if folds.fold_of is None else folds.fold_of[repeat, held_out]
        order = held_out.argsort()
        return OutOfFold(
            self.search.cv_plan.plan.examples.rows[held_out[order]],
            fold[order],
            Outcome.pooled([outcomes[k] for k in own]).take(order),
        )

    def report(self) -> tuple[CvResult, list[Notice]]:
        search, cv_plan = self.search, self.search.cv_plan
        best, target = self.search.best(), cv_plan.plan.target
        repeats = [self.out_of_fold(repeat).outcome for repeat in range(self.n_repeats)]
        guesses = (guess(cv_plan.plan, search.folds[fold]) for fold in range(len(search.folds)))
        test = self.permutations
        p_value = test.p_value(best.mean, cv_plan.metric.minimised) if test else None
        result = CvResult(
            metric=cv_plan.metric.name,
            best=_candidate(search, best),
            candidates=[
                *(_candidate(search, contender) for contender in search.contenders.values()),
                *_dropped_early(search),
            ],
            metrics=measure(target, *repeats),
            classes=list(target.scored_classes) or None,
            confusion=confusion(target, repeats[0]).tolist() if target.classes else None,
            per_class=per_class(target, repeats[0]) if target.classes else None,
            baseline=float(np.mean([cv_plan.metric.of(target, each) for each in guesses])),
            nested=self.outer.nested if self.outer else None,
            positive=target.positive_label,
            curves=trace_curves(target, repeats[0]),
            p_value=p_value,
            permutation_scores=test.scores if test else None,
            request=cv_plan.splitter.cv.model_dump(mode="json", exclude_none=True),
            verdict=self._verdict(p_value),
        )
        warnings = result.verdict.warnings() + cv_plan.warnings + _warnings(search, best)
        warnings += self.outer.warnings if self.outer else []
        if test and test.out_of_time:
            message = f"Only {len(test.scores)} of the `cv.permutations` fitted in `time_limit`."
            warnings.append(notice(WarningCode.TIME_LIMIT, message))
        return result, list(dict.fromkeys(warnings))

    def _verdict(self, p_value: float | None) -> Verdict:
        search, cv_plan, doubt = self.search, self.search.cv_plan, None
        # With under 19 shuffles p cannot reach 0.05, so it counts only if one of them did as well.
        n_shuffles = len(self.permutations.scores) if self.permutations else 0
        if p_value is not None and p_value > max(_SIGNIFICANCE, 1 / (1 + n_shuffles)):
            doubt = f"shuffled targets can score as well (p = {p_value:.2g})"
        if self.outer and cv_plan.outer:
            return judge_folds(cv_plan, cv_plan.outer, self.outer.outcomes, 1, doubt)
        outcomes = [self.search.best().outcomes[fold] for fold in range(len(search.folds))]
        n_scored = sum(bool(contender.scores) for contender in search.contenders.values())
        n_scored += len(_dropped_early(search))
        return judge_folds(cv_plan, search.folds, outcomes, n_scored, doubt)


def cross_validate(
    cv_plan: CrossValidationPlan, runner: Runner, budget: Budget, trials: Trials | None = None
) -> CrossValidation:
    """The permutations come last, and cannot take more than half of the time from the searches."""
    n_searches, n_shuffles = 1 + len(cv_plan.inner), cv_plan.splitter.cv.permutations or 0
    share = n_searches / (n_searches + n_shuffles)
    own = budget.stretch(0, share).with_share_of_time(max(share, 1 / 2))
    search = _search(cv_plan, None, runner, own.share(0, 1, n_searches, "Cross-validating"))
    if trials and cv_plan.grid == [{}]:
        search.heats, search.departures = list(trials.heats), trials.winner
    outer = _nest(cv_plan, cv_plan.outer, runner, own) if cv_plan.outer else None
    if not n_shuffles or search.leader() is None:
        return CrossValidation(search, outer, None)

    def search_here(other: CrossValidationPlan, budget: Budget) -> Search:
        return _search(other, None, partial(run_in_turn, other), budget)

    test = permutation_test(cv_plan, n_shuffles, search_here, budget.stretch(share, 1))
    return CrossValidation(search, outer, test)


def _nest(
    cv_plan: CrossValidationPlan, outer: Folds, runner: Runner, budget: Budget
) -> _OuterFolds:
    outcomes, winners, warnings = [], [], []
    for k in range(len(outer)):
        own = budget.share(1 + k, 2 + k, 1 + len(outer), f"Outer fold {k + 1} of {len(outer)}")
        params, answers = _outer_fold(cv_plan, k, runner, own)
        outcomes.append(answers.against(cv_plan.plan.examples.y[outer[k].scored]))
        winners.append(params)
        warnings += stop_warnings(answers.stop)
    scores = [cv_plan.metric.of(cv_plan.plan.target, outcome) for outcome in outcomes]
    mean, std = float(np.mean(scores)), float(np.std(scores))
    nested = Nested(mean=mean, std=std, scores=scores, params=winners)
    return _OuterFolds(nested, outcomes, _in_folds(warnings))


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
        params=search.departures | contender.params,
        mean=float(np.mean(scores)) if scores else None,
        std=float(np.std(scores)) if scores else None,
        scores=scores,
        status=search.status(contender),
        error=contender.error.detail if contender.error else None,
    )


def _dropped_early(search: Search) -> list[Candidate]:
    """Those that never ran on the whole folds, each with its scores on its largest sample."""
    found: dict[bytes, Candidate] = {}
    for heat in search.heats:
        assert heat.sample is not None
        for contender in heat.contenders.values():
            is_cut = heat.out_of_time and "time_limit" in contender.stops
            if (scores := list(contender.scores.values())) and not is_cut:
                params = heat.departures | contender.params
                found[key_of(params)] = Candidate(
                    params=params,
                    mean=float(np.mean(scores)),
                    std=float(np.std(scores)),
                    scores=scores,
                    status="pruned",
                    n_rows=heat.sample.n_train,
                )
    whole = {key_of(search.departures | each.params) for each in search.contenders.values()}
    return [each for key, each in found.items() if key not in whole]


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
    out_of_time = search.out_of_time or any(heat.out_of_time for heat in search.heats)
    if out_of_time and "time_limit" not in best.stops:
        message = "The search was cut short by `time_limit`; with more time it may do better."
        warnings.append(notice(WarningCode.TIME_LIMIT, message))
    return warnings


def _in_folds(warnings: Sequence[Notice]) -> list[Notice]:
    return [notice(each.code, f"In cross-validation: {each.message}") for each in warnings]
