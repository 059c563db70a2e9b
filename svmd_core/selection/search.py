"""Candidates and their scores on one set of folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, TypeAlias, TypeVar

from solver import Stop
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.learners.data import TrainingData
from svmd_core.learners.options import Params
from svmd_core.notices import Notice
from svmd_core.pipeline.fitting import encode_examples
from svmd_core.selection.folds import Folds
from svmd_core.selection.grid import key_of
from svmd_core.selection.metrics.outcome import Outcome
from svmd_core.selection.parts import FoldAnswers, Part, PartResult, split_into_parts
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.results import CandidateStatus
from svmd_core.selection.samples import Sample

Runner: TypeAlias = Callable[[Sequence[Part], Budget], list[PartResult]]
"""Runs the parts, in this process or in others, and returns their results in order."""
Fitted = TypeVar("Fitted")


@dataclass(eq=False)
class Contender:
    """A candidate, with its results so far by fold."""

    params: Params
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    scores: dict[int, float] = field(default_factory=dict)
    stops: set[Stop] = field(default_factory=set)
    error: ProblemError | None = None

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())


class Contest:
    """Candidates on some folds, or on a sample of them."""

    def __init__(
        self, cv_plan: CrossValidationPlan, outer: int | None, runner: Runner, sample: Sample | None
    ) -> None:
        self.cv_plan, self.sample = cv_plan, sample
        self.folds = cv_plan.sampled(outer, sample)
        self.contenders: dict[bytes, Contender] = {}
        self.warnings: dict[Notice, None] = {}
        self.out_of_time = False
        self.departures: Params = {}
        """What its plan changes in the request, which each listed candidate repeats."""
        self._outer, self._runner = outer, runner

    def enter(self, candidates: Sequence[Params]) -> list[Contender]:
        return [self.contenders.setdefault(key_of(each), Contender(each)) for each in candidates]

    def training_data(self, budget: Budget) -> TrainingData:
        """These rows only suggest where to look, and score nothing."""
        plan, rows = self.cv_plan.plan, self.cv_plan.folds_within(self._outer).rows
        if self.sample:
            rows = self.folds[0].train
        return encode_examples(plan, plan.examples.take(rows), budget).data

    def try_out(
        self, candidates: Sequence[Params], folds: range, budget: Budget, capped: bool = False
    ) -> list[Contender]:
        """Score the candidates on those folds too."""
        if not (contenders := self.enter(candidates)):
            return []
        parts = split_into_parts(self.cv_plan, self._outer, folds, candidates, self.sample, capped)
        for part, result in zip(parts, self._runner(parts, budget), strict=True):
            assert part.fold is not None
            self.warnings |= dict.fromkeys(result.warnings)
            truth = self.cv_plan.plan.examples.y[self.folds[part.fold].scored]
            for params, attempt in zip(part.candidates, result.attempts, strict=True):
                contender = self.contenders[key_of(params)]
                if isinstance(attempt, FoldAnswers):
                    outcome = attempt.against(truth)
                    contender.outcomes[part.fold] = outcome
                    contender.scores[part.fold] = self.cv_plan.metric.of(
                        self.cv_plan.plan.target, outcome
                    )
                    contender.stops.add(attempt.stop)
                contender.error = contender.error or (
                    attempt if isinstance(attempt, ProblemError) else None
                )
                # A rough fit also stops at its limit of steps, whatever the time.
                is_cut = "time_limit" in contender.stops and (not self.sample or budget.expired())
                self.out_of_time |= (attempt is None and not capped) or is_cut
        return contenders

    def status(self, contender: Contender) -> CandidateStatus:
        if contender.error:
            return "failed"
        if len(contender.scores) < len(self.folds):
            return "pruned"
        return "scored" if contender.stops == {"converged"} else "unconverged"

    def ranked(self, contenders: Sequence[Contender], folds: range) -> list[Contender]:
        """Those with scores on all these folds: converged first, then by score, then simplest."""
        sign = 1 if self.cv_plan.metric.minimised else -1

        def rank(contender: Contender) -> tuple[Any, ...]:
            # The mean is rounded, so that the order of a sum does not break a tie.
            mean = float(f"{fmean(contender.scores[fold] for fold in folds):.12e}")
            return contender.stops != {"converged"}, sign * mean, self.complexity(contender)

        scored = (
            each for each in contenders if not each.error and each.scores.keys() >= set(folds)
        )
        return sorted(scored, key=rank)

    def complexity(self, contender: Contender) -> tuple[float, ...]:
        plan = self.cv_plan.plan.with_params(contender.params)
        return *plan.learner.complexity(), plan.width


@dataclass(frozen=True, eq=False)
class Trials:
    """The contests by which a request's learner was chosen, before it was cross-validated."""

    heats: Sequence[Contest] = ()
    winner: Params = field(default_factory=dict)
    """What they call that learner."""


class Search(Contest):
    """The contest on whole folds, whose winner is the result."""

    folds: Folds

    def __init__(self, cv_plan: CrossValidationPlan, outer: int | None, runner: Runner) -> None:
        super().__init__(cv_plan, outer, runner, None)
        self.heats: list[Contest] = []
        """The contests on samples that came first."""

    def on(self, sample: Sample) -> Contest:
        self.heats.append(Contest(self.cv_plan, self._outer, self._runner, sample))
        return self.heats[-1]

    def leader(self) -> Contender | None:
        return next(iter(self.ranked(list(self.contenders.values()), range(len(self.folds)))), None)

    def best(self) -> Contender:
        """The leader. A candidate tried alone always runs, so without a leader one has failed."""
        if leader := self.leader():
            return leader
        raise next(contender.error for contender in self.contenders.values() if contender.error)

    def refit(self, fit: Callable[[Params], Fitted]) -> Fitted:
        """Fit the best candidate on more rows. If it fails there, fit the next best."""
        while True:
            best = self.best()
            try:
                return fit(best.params)
            except ProblemError as error:
                best.error = error
