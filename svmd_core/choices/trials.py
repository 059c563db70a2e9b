"""The choices that only a trial can make: the kernel, its parameters, and the alternatives.

Trials have a shuffle of their own, so the folds that score the winner had no part in choosing it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from svmd_core.budget import Budget
from svmd_core.choices import cells, tube
from svmd_core.choices.draft import Alternative, Draft, choice
from svmd_core.choices.entries import Arena, Entry
from svmd_core.choices.kernel import choose_kernel, kernels_to_try
from svmd_core.errors import ProblemError
from svmd_core.pipeline.plan import TrainingPlan
from svmd_core.selection.plan import CrossValidationPlan, plan_cross_validation
from svmd_core.selection.request import CvSpec
from svmd_core.selection.samples import growing_samples
from svmd_core.selection.search import Contest, Trials
from svmd_core.selection.settlement import Choice

_FIELDS = {"gamma": "learner.kernel.gamma"}
_PARAMETERS = ("C", "nu", "gamma", "sigma", "ridge")
_MOST_ALTERNATIVES = 10


@dataclass(frozen=True, eq=False)
class Tried:
    draft: Draft
    trials: Trials


def run_trials(draft: Draft, plan: TrainingPlan, budget: Budget) -> Tried:
    cv_plan = _own_folds(draft, plan)
    first, *larger = growing_samples(cv_plan.plan, cv_plan.folds)
    fixed = {name for name in _PARAMETERS if draft.gives(_field(name))}
    arena = Arena(
        cv_plan, fixed | ({"gamma"} if draft.gives("learner.kernel.sigma") else set()), []
    )
    n_steps = 2 + 2 * len(larger)

    kernels, own = kernels_to_try(draft, plan), budget.share(0, 1, n_steps, "Trying kernels")
    entries: list[Entry] = []
    for done, kernel in enumerate(kernels):
        step = own.share(done, done + 1, len(kernels))
        own_draft, own_plan = cells.for_trials(draft, plan.with_params(kernel), kernel)
        entries += filter(None, [arena.enter(own_draft, own_plan, kernel, first, step)])
    if not entries:
        return Tried(choose_kernel(draft, plan, [])[0], Trials(arena.heats))

    own = budget.share(1, 2, n_steps, "Trying alternatives")
    alternatives = draft.alternatives[:_MOST_ALTERNATIVES]
    entries = _try_alternatives(arena, entries, alternatives, own.share(0, 2, 3))
    best = min(entries, key=_shortfall)
    entries[entries.index(best)] = tube.narrow_tube(arena, best, own.share(2, 3, 3))
    beaten: list[Entry] = []
    for done, sample in enumerate(larger, 1):
        own = budget.share(2 * done, 2 * done + 2, n_steps, f"Trying {sample.n_train} rows")
        # The last kernel is the most flexible, and gains most from more rows.
        if not entries[0].is_within_reach_of(entries[-1]):
            beaten, entries = entries, entries[-1:]
        promoted = [
            arena.promote(entry, sample, own.share(at, at + 1, len(entries)))
            for at, entry in enumerate(entries)
        ]
        if None in promoted:
            break
        entries = list(filter(None, promoted))
    cv_plan.encoded.clear()
    draft, winner = choose_kernel(draft, plan, entries, beaten)
    assert winner is not None
    draft = draft.choosing(*_parameters(winner, arena.heats))
    return Tried(draft, Trials(arena.heats, winner.contest.departures | winner.leader.params))


def _own_folds(draft: Draft, plan: TrainingPlan) -> CrossValidationPlan:
    request = draft.request
    assert request.cv is not None
    kept = request.cv.model_dump(exclude={"grid", "outer_folds", "permutations", "repeats"})
    if kept["folds"] == "loo":
        kept["folds"] = None if len(plan.examples.rows) >= 5 and not kept["group_column"] else 2
    of_order = request.threshold.metric if request.threshold else None

    def with_seed(seed: int) -> CrossValidationPlan:
        own = replace(plan, seed=seed % 2**32)
        return plan_cross_validation(CvSpec(**kept), own, draft.table, draft.limits, of_order)

    with suppress(ProblemError):  # Another shuffle of groups may leave a fold without a class.
        return with_seed(plan.seed + 1)
    return with_seed(plan.seed)


def _try_alternatives(
    arena: Arena, entries: list[Entry], alternatives: Sequence[Alternative], budget: Budget
) -> list[Entry]:
    """Each is judged under the leading kernel. One that wins is applied to the other kernel too."""
    for done, alternative in enumerate(alternatives):
        own, best = budget.share(done, done + 1, len(alternatives)), min(entries, key=_shortfall)
        with suppress(ProblemError):  # An alternative may exceed a limit that the rules keep to.
            varied = arena.vary(best, alternative, own.share(0, 1, 2))
            if varied is None or varied.shortfall >= best.shortfall - best.clear_margin:
                continue
            proven = replace(alternative, choices=_with_scores(alternative.choices, varied, best))
            varied = varied.choosing(*proven.choices)
            rest = own.share(1, 2, 2)
            entries = [varied if e is best else arena.vary(e, proven, rest) or e for e in entries]
    return entries


def _shortfall(entry: Entry) -> float:
    return entry.shortfall


def _with_scores(choices: Sequence[Choice], winner: Entry, loser: Entry) -> tuple[Choice, ...]:
    scores = winner.beside(loser)
    return tuple(choice(c.field, c.value, f"{c.reason.rstrip('.')}: {scores}.") for c in choices)


def _parameters(winner: Entry, heats: Sequence[Contest]) -> list[Choice]:
    n_tried = len({str((h.departures, c.params)) for h in heats for c in h.contenders.values()})
    metric = winner.contest.cv_plan.metric.name
    reason = f"Of the {n_tried} candidates, none has a clearly better {metric}."
    return [choice(_field(name), value, reason) for name, value in winner.leader.params.items()]


def _field(parameter: str) -> str:
    return _FIELDS.get(parameter, f"learner.{parameter}")
