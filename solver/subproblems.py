"""A large fit as smaller ones on some of its rows, which need nothing from each other."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.learners import CSVC, Classifier, Learner, NuSVC, OneClass
from solver.model import Machine, Model, Report, Scheme, compacted, worst_stop
from solver.theory.record import TrainingRecord, count_rows
from solver.training import fit


@dataclass(frozen=True, eq=False)
class Subproblem:
    """The arguments of `fit` for `x[rows]`."""

    learner: Learner
    rows: Ints
    """Ascending."""
    y: Floats
    weights: Floats
    classes: tuple[int, ...] = ()
    """The code that each of its classes has in the whole problem."""
    start: tuple[Machine, ...] = ()

    @classmethod
    def of(cls, learner: Learner, rows: Ints, y: Floats, weights: Floats) -> Self:
        """`y` and `weights` are those of `rows`, with classes coded as in the whole problem."""
        if not isinstance(learner, Classifier):
            return cls(learner, rows, y, weights)
        classes, codes = np.unique(y.astype(np.int64), return_inverse=True)
        own = cls(learner, rows, codes.astype(np.float64), weights, tuple(classes.tolist()))
        return replace(own, learner=own.for_classes(learner))

    def for_classes(self, learner: Learner) -> Learner:
        """A learner of the whole problem, with the weights of just these classes."""
        if isinstance(learner, CSVC | NuSVC) and (factors := learner.class_weight):
            return replace(learner, class_weight=tuple(factors[code] for code in self.classes))
        return learner

    def starting_from(self, machines: Sequence[Machine]) -> Self:
        """`machines` are the whole problem's, with a `support` that lists its rows."""
        codes = {None: None} | {code: at for at, code in enumerate(self.classes)}
        start = []
        for machine in machines:
            if machine.positive in codes and machine.negative in codes:
                own = np.isin(machine.support, self.rows)
                support = np.searchsorted(self.rows, machine.support[own])
                sides = codes[machine.positive], codes[machine.negative]
                start.append(Machine(*sides, support, machine.alphas[own], machine.signs[own], 0.0))
        return replace(self, start=tuple(start))

    def solve(
        self,
        x: Matrix,
        time_limit: float | None = None,
        on_progress: Callable[[float], None] | None = None,
        threads: int | None = None,
        seed: int = 0,
    ) -> "Solved":
        found = fit(
            self.learner,
            x[self.rows],
            self.y,
            self.weights,
            start=self.start,
            time_limit=time_limit,
            on_progress=on_progress,
            threads=threads,
            seed=seed,
        )
        codes = {None: None} | dict(enumerate(self.classes))
        machines = tuple(
            replace(
                machine,
                positive=codes[machine.positive],
                negative=codes[machine.negative],
                support=self.rows[found.model.support_rows[machine.support]],
            )
            for machine in found.model.machines
        )
        counts = count_rows(self.learner, found.model, self.y, self.weights)
        return Solved(machines, *counts, found.report)


@dataclass(frozen=True, eq=False)
class Solved:
    machines: tuple[Machine, ...]
    """With the whole problem's class codes, and a `support` that lists rows of `x`."""
    n_rows: Ints
    n_bounded: Ints
    report: Report


@dataclass(frozen=True, eq=False)
class Division:
    """A problem's subproblems. Each is made on demand, since together they repeat rows."""

    sizes: list[int]
    """The rows of each."""
    subproblem: Callable[[int], Subproblem]


def into_pairs(learner: Learner, y: Floats, weights: Floats) -> Division:
    """One subproblem for each machine of a one-vs-one classifier."""
    order = np.argsort(y, kind="stable")
    by_class = np.split(order, np.flatnonzero(np.diff(y[order])) + 1)
    pairs = list(combinations(by_class, 2))

    def subproblem(at: int) -> Subproblem:
        rows = np.sort(np.concatenate(pairs[at]))
        return Subproblem.of(learner, rows, y[rows], weights[rows])

    return Division([len(first) + len(second) for first, second in pairs], subproblem)


def scheme_of(learner: Learner, n_classes: int) -> Scheme:
    if isinstance(learner, Classifier):
        return learner.multiclass if n_classes > 2 else "ovo"
    return "one_class" if isinstance(learner, OneClass) else "regression"


def join(
    learner: Learner, x: Matrix, n_classes: int, solved: Sequence[Solved], started: float
) -> tuple[Model, TrainingRecord, Report]:
    """All the machines, in order, over one matrix of support vectors.

    `started` is when the work began, by `time.perf_counter`.
    """
    listed, none = [machine for each in solved for machine in each.machines], np.arange(0)
    support, machines = compacted(listed, x.shape[0])
    model = Model(
        kernel=learner.kernel,
        scheme=scheme_of(learner, n_classes),
        n_classes=n_classes,
        support_vectors=x[support],
        support_rows=support,
        machines=machines,
        class_weight=learner.class_weight if isinstance(learner, CSVC | NuSVC) else None,
    )
    record = TrainingRecord(
        n_rows=np.concatenate([none, *(each.n_rows for each in solved)]),
        n_bounded=np.concatenate([none, *(each.n_bounded for each in solved)]),
    )
    reports = [each.report for each in solved]
    report = Report(
        stop=worst_stop(each.stop for each in reports),
        iterations=sum(each.iterations for each in reports),
        objective=sum(each.objective for each in reports),
        duality_gap=sum(each.duality_gap for each in reports),
        kkt_violation=max((each.kkt_violation for each in reports), default=0.0),
        seconds=time.perf_counter() - started,
        machine_iterations=tuple(steps for each in reports for steps in each.machine_iterations),
    )
    return model, record, report
