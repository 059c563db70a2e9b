"""One way to train, with the best parameters found for it so far."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from svmd_core.budget import Budget
from svmd_core.choices.draft import Alternative, Draft
from svmd_core.learners.options import Params
from svmd_core.learners.search_space import SearchSpace
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection import climbing, margins
from svmd_core.selection.parts import run_side_by_side
from svmd_core.selection.plan import CrossValidationPlan
from svmd_core.selection.samples import Sample
from svmd_core.selection.search import Contender, Contest
from svmd_core.selection.settlement import Choice

_WITHIN_REACH = 1.15
"""A factor on the shortfall, up to which other parameters or more rows may close a gap."""


@dataclass(frozen=True, eq=False)
class Entry:
    draft: Draft
    contest: Contest
    space: SearchSpace
    leader: Contender

    @property
    def shortfall(self) -> float:
        return margins.shortfall(self.contest, self.leader)

    @property
    def margin(self) -> float:
        return margins.margin(self.contest, self.leader)

    @property
    def clear_margin(self) -> float:
        """The lead that overrules a rule."""
        return max(self.margin, margins.luck(self.contest, self.leader))

    def choosing(self, *choices: Choice) -> "Entry":
        return replace(self, draft=self.draft.choosing(*choices))

    def beside(self, other: "Entry") -> str:
        metric = self.contest.cv_plan.metric.name
        return f"{metric} {_rounded(self)} against {_rounded(other)} in a trial"

    def is_within_reach_of(self, other: "Entry") -> bool:
        return self.shortfall <= _WITHIN_REACH * other.shortfall + other.clear_margin


def _rounded(entry: Entry) -> str:
    return f"{float(f'{entry.leader.mean:.4g}'):g}"


@dataclass(frozen=True, eq=False)
class Arena:
    """Holds the contests, which all have the same folds and metric."""

    cv_plan: CrossValidationPlan
    fixed: Set[str]
    """The parameters that the caller gave."""
    heats: list[Contest]

    def enter(
        self, draft: Draft, plan: TrainingPlan, named: Params, sample: Sample, budget: Budget
    ) -> Entry | None:
        """Search from scratch. None if every candidate fails, or there is no time for any."""
        contest = self._contest(plan, named, sample)
        space = self._space(contest, budget)
        leader = climbing.survey(contest, space, budget)
        return Entry(draft, contest, space, leader) if leader else None

    def vary(self, entry: Entry, alternative: Alternative, budget: Budget) -> Entry | None:
        """Search under an alternative, from where `entry` stands."""
        draft, plan = entry.draft.choosing(*alternative.choices), entry.contest.cv_plan.plan
        params = alternative.params
        if all(name == "scale" or plan.learner.can_vary(name, {}) for name in params):
            plan = plan.with_params(params)
        else:
            plan = replace(draft.plan(), learner=plan.learner)
        assert entry.contest.sample is not None
        contest = self._contest(plan, entry.contest.departures | params, entry.contest.sample)
        space = self._space(contest, budget)
        old, new = (cast(dict[str, float], each.centre) for each in (entry.space, space))
        best = cast(dict[str, float], entry.leader.params)
        start: Params = {name: value * new[name] / old[name] for name, value in best.items()}
        if (leader := climbing.race(contest, space, [start], None, budget.share(0, 1, 4))) is None:
            return None
        varied = Entry(draft, contest, space, leader)
        # Whitening changes the distances so much that the old parameters tell little.
        if "pca" in params or varied.shortfall < entry.shortfall + 2 * entry.clear_margin:
            leader = climbing.climb(contest, space, space.strides, leader, budget.share(1, 4, 4))
        return replace(varied, leader=leader)

    def promote(self, entry: Entry, sample: Sample, budget: Budget) -> Entry | None:
        """Go on with a larger sample."""
        contest = self._contest(entry.contest.cv_plan.plan, entry.contest.departures, sample)
        leader = climbing.follow(contest, entry.space, entry.leader.params, budget)
        return replace(entry, contest=contest, leader=leader) if leader else None

    def _contest(self, plan: TrainingPlan, named: Params, sample: Sample) -> Contest:
        cv_plan = self.cv_plan.with_plan(plan)
        contest = Contest(cv_plan, None, partial(run_side_by_side, cv_plan), sample)
        contest.departures = named
        self.heats.append(contest)
        return contest

    def _space(self, contest: Contest, budget: Budget) -> SearchSpace:
        learner = contest.cv_plan.plan.learner
        space = learner.search_space(lambda: contest.training_data(budget), budget)
        return space.without(self.fixed)
