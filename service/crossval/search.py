"""Candidates and their scores on one set of folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeAlias, TypeVar

from service.crossval.design import Design
from service.crossval.grid import complexity, key_of, learner_with
from service.crossval.metrics import MINIMISED, Outcome, score
from service.crossval.parts import Answers, Part, PartResult, split_into_parts
from service.crossval.schemas import Params, Status
from service.training.fitting import Prepared, as_service_error, prepare
from service.training.networks import RbfNetwork
from solver import SolverError, Stop
from solver.networks.training import default_sigma
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.notices import Notice

Runner: TypeAlias = Callable[[Sequence[Part], Budget], list[PartResult]]
"""Gets the parts done, here or elsewhere."""
Fitted = TypeVar("Fitted")


@dataclass(eq=False)
class Entry:
    params: Params
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    scores: dict[int, float] = field(default_factory=dict)
    stops: set[Stop] = field(default_factory=set)
    error: ProblemError | None = None


class Search:
    def __init__(self, design: Design, outer: int | None, runner: Runner) -> None:
        self.design, self.folds = design, design.folds_within(outer)
        self.entries: dict[bytes, Entry] = {}
        self.warnings: dict[Notice, None] = {}
        self.out_of_time = False
        self._outer, self._runner = outer, runner

    def enter(self, candidates: Sequence[Params]) -> list[Entry]:
        return [self.entries.setdefault(key_of(each), Entry(each)) for each in candidates]

    def derived_gamma(self) -> float:
        """Gamma "scale" on this search's rows. It only suggests where to look."""
        return self._prepared().scale_gamma or 1.0

    def derived_sigma(self, learner: RbfNetwork, time_limit: float | None) -> float:
        """Likewise, a network's default width."""
        rows, seed = self._prepared(), self.design.plan.seed
        return default_sigma(learner.build(), rows.x, rows.weights, seed, time_limit)

    def _prepared(self) -> Prepared:
        plan = self.design.plan
        return prepare(plan, plan.examples.take(self.folds.rows))

    def try_out(self, candidates: Sequence[Params], folds: range, budget: Budget) -> list[Entry]:
        """Score the candidates on those folds too."""
        entries = self.enter(candidates)
        parts = split_into_parts(self.design, self._outer, folds, candidates)
        for part, result in zip(parts, self._runner(parts, budget), strict=True):
            assert part.fold is not None
            self.warnings |= dict.fromkeys(result.warnings)
            truth = self.design.plan.examples.y[self.folds[part.fold].scored]
            for params, attempt in zip(part.candidates, result.attempts, strict=True):
                entry = self.entries[key_of(params)]
                if isinstance(attempt, Answers):
                    outcome = Outcome(truth, attempt.predicted, attempt.decision)
                    entry.outcomes[part.fold] = outcome
                    entry.scores[part.fold] = score(
                        self.design.plan.target, self.design.metric, outcome
                    )
                    entry.stops.add(attempt.stop)
                entry.error = entry.error or (
                    attempt if isinstance(attempt, ProblemError) else None
                )
                self.out_of_time |= attempt is None or "time_limit" in entry.stops
        return entries

    def status(self, entry: Entry) -> Status:
        if entry.error:
            return "failed"
        if len(entry.scores) < len(self.folds):
            return "pruned"
        return "scored" if entry.stops == {"converged"} else "unconverged"

    def ranked(self, entries: Sequence[Entry], folds: range) -> list[Entry]:
        """Those with scores on all these folds: converged first, then by score, then simplest."""
        sign = 1 if self.design.metric in MINIMISED else -1

        def rank(entry: Entry) -> tuple[Any, ...]:
            # Rounded, so that the order of a sum does not break a tie.
            mean = float(f"{fmean(entry.scores[fold] for fold in folds):.12e}")
            learner = learner_with(self.design.plan.learner, entry.params)
            return entry.stops != {"converged"}, sign * mean, complexity(learner)

        scored = (each for each in entries if not each.error and each.scores.keys() >= set(folds))
        return sorted(scored, key=rank)

    def leader(self) -> Entry | None:
        return next(iter(self.ranked(list(self.entries.values()), range(len(self.folds)))), None)

    def best(self) -> Entry:
        """The leader. A candidate tried alone always runs, so without a leader one has failed."""
        if leader := self.leader():
            return leader
        raise next(entry.error for entry in self.entries.values() if entry.error)

    def refit(self, fit: Callable[[Params], Fitted]) -> Fitted:
        """Fit the best candidate on more rows. One that fails there is out, and the next is up."""
        while True:
            best = self.best()
            try:
                return fit(best.params)
            except SolverError as error:
                best.error = as_service_error(error)
            except ProblemError as error:
                best.error = error
