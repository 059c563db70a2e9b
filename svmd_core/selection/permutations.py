"""The permutation test (Ojala and Garriga, 2010): how often shuffled targets score as well."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from solver.arrays import Ints
from svmd_core.budget import Budget
from svmd_core.selection.plan import CrossValidationPlan, lacking_class
from svmd_core.selection.search import Search


@dataclass(frozen=True)
class PermutationTest:
    scores: list[float]
    """The best mean score on each shuffle that was searched to the end."""
    out_of_time: bool

    def p_value(self, score: float, minimised: bool) -> float | None:
        if not self.scores:
            return None
        sign = -1 if minimised else 1
        # Equal scores count against the model, whatever the order of their sums.
        n_as_good = sum(sign * (each - score) >= -1e-12 * abs(score) for each in self.scores)
        return (1 + n_as_good) / (1 + len(self.scores))


def permutation_test(
    cv_plan: CrossValidationPlan,
    count: int,
    search: Callable[[CrossValidationPlan, Budget], Search],
    budget: Budget,
) -> PermutationTest:
    """The whole search is repeated on each shuffle, since it would find luck there too."""
    scores: list[float] = []
    for k in range(count):
        other = shuffled(cv_plan, k)
        if other.metric.needs_both_classes and lacking_class(other.plan, [other.folds]) is not None:
            continue
        stretch = budget.stretch(k / count, (k + 1) / count, f"Permutation {k + 1} of {count}")
        done = search(other, stretch)
        # A search that was cut short scores too low, which would flatter the model.
        if done.out_of_time or budget.expired():
            return PermutationTest(scores, out_of_time=True)
        if leader := done.leader():
            scores.append(leader.mean)
    return PermutationTest(scores, out_of_time=False)


def shuffled(cv_plan: CrossValidationPlan, k: int) -> CrossValidationPlan:
    """The plan with its k-th shuffle of the targets. A weight stays with its target."""
    plan, examples = cv_plan.plan, cv_plan.plan.examples
    source = _sources(cv_plan, np.random.default_rng([plan.seed, k, 1]))
    examples = replace(examples, y=examples.y[source], weights=examples.weights[source])
    plan = replace(plan, examples=examples)
    folds = cv_plan.splitter.split(plan, cv_plan.folds.rows)
    return replace(cv_plan, plan=plan, folds=folds, outer=None, inner=[])


def _sources(cv_plan: CrossValidationPlan, rng: np.random.Generator) -> Ints:
    """For each example, the one whose target it takes."""
    y, folds, splitter = cv_plan.plan.examples.y, cv_plan.folds, cv_plan.splitter
    if (units := splitter.units(folds.rows)) is None or folds.fold_of is None:
        return rng.permutation(len(y))
    if splitter.cv.time_column is not None:
        return _within(folds.fold_of[0], rng)
    first = np.unique(units, return_index=True)[1]
    if np.array_equal(y, y[first][units]):  # Each group has one target, so groups swap theirs.
        return rng.permutation(first)[units]
    return _within(units, rng)


def _within(blocks: Ints, rng: np.random.Generator) -> Ints:
    source = np.empty(len(blocks), dtype=np.int64)
    source[np.argsort(blocks, kind="stable")] = np.lexsort((rng.random(len(blocks)), blocks))
    return source
