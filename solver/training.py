"""From a matrix to a model: solve each machine, and gather the results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Matrix
from solver.cpus import available_cpus
from solver.duplicates import Distinct
from solver.errors import SolverError
from solver.formulations import Problem, Solution
from solver.layout import Sides, check_feasible
from solver.learners import Learner, wants_probability
from solver.model import Fit, Machine, Model, Report, Stop, compacted, worst_stop
from solver.progress import Deadline, Progress
from solver.qp.optimiser import Watch
from solver.qp.program import Optimality, Point
from solver.threads import Team
from solver.training_set import TrainingSet


@dataclass(frozen=True)
class _Trained:
    machine: Machine
    """Its `support` lists rows of the training matrix."""
    optimality: Optimality
    stop: Stop
    steps: int


def fit(
    learner: Learner,
    x: Matrix,
    y: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    start: Sequence[Machine] = (),
    time_limit: float | None = None,
    max_steps: int | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Fit:
    """Train `learner` on the rows of `x`. The result does not depend on `threads`.

    `y` holds class codes 0 … k−1, each with some weight, or the values to regress on; one-class
    takes none. A row of weight 3 counts as that row three times. A machine starts warm from the
    one of `start` that has its classes, whose `support` lists rows of `x`. `on_progress` gets
    rising fractions, one call at a time; an exception from it ends the fit. `seed` draws the inner
    folds of `probability`. At `time_limit` seconds the solver stops and reports on what it has.
    `max_steps` stops each machine in the same way, after that many SMO and Newton steps.
    """
    started, deadline = time.perf_counter(), Deadline.after(time_limit)
    earlier = {Sides(machine.positive, machine.negative): machine for machine in start}
    with Team(threads or available_cpus()) as team:
        source = TrainingSet([learner], x, y, weights, team, seed, deadline.expired)
        task = source.task(learner)
        check_feasible(learner, task.layout, source.data)
        layout, progress = task.layout, Progress(on_progress, len(task.layout.machines))
        # Only probabilities need the decision values of rows that are not support vectors.
        screened = not wants_probability(learner)

        def train(part: int) -> _Trained:
            sides = layout.machines[part]
            watch = Watch(deadline.expired, partial(progress.update, part), max_steps)
            problem = task.problem(part, learner.tol, watch, screened)
            guess = _guess(earlier[sides], source, problem) if sides in earlier else None
            solution = task.solve(learner, problem, guess)
            watch.progress(1.0)
            machine = _machine(sides, source.data, problem, solution)
            return _Trained(machine, solution.optimality, solution.stop, solution.steps)

        trained = team.map(train, range(len(layout.machines)))

    support, machines = compacted([part.machine for part in trained], source.x.shape[0])
    model = Model(
        kernel=learner.kernel,
        scheme=layout.scheme,
        n_classes=layout.n_classes,
        support_vectors=source.vectors(support),
        support_rows=support,
        machines=machines,
        class_weight=layout.class_weight,
    )
    return Fit(model, _report(trained, time.perf_counter() - started))


def _guess(machine: Machine, source: TrainingSet, problem: Problem) -> Point:
    n_rows, data = source.x.shape[0], source.data
    inside = (machine.support >= 0) & (machine.support < n_rows)
    if not (inside.all() and np.isfinite(machine.alphas).all()):
        raise SolverError("`start` needs finite alphas, and a `support` that lists rows of x.")
    by_row = np.bincount(machine.support, machine.alphas * machine.signs, n_rows).astype(float)
    return problem.point_at(np.add.reduceat(by_row[data.members], data.starts[:-1])[problem.rows])


def _machine(sides: Sides, data: Distinct, problem: Problem, solution: Solution) -> Machine:
    used = np.flatnonzero(solution.point.beta)
    costs = solution.C * problem.class_weights[used]
    rows, beta = data.share_out(problem.rows[used], solution.point.beta[used], costs)
    order = np.argsort(rows)
    return Machine(
        positive=sides.positive,
        negative=sides.negative,
        support=rows[order],
        alphas=np.abs(beta[order]),
        signs=np.sign(beta[order]).astype(np.int64),
        b=solution.b,
        calibration=solution.calibration,
    )


def _report(trained: list[_Trained], seconds: float) -> Report:
    return Report(
        stop=worst_stop(part.stop for part in trained),
        iterations=sum(part.steps for part in trained),
        objective=sum(part.optimality.objective for part in trained),
        duality_gap=sum(part.optimality.duality_gap for part in trained),
        kkt_violation=max(part.optimality.violation for part in trained),
        seconds=seconds,
        machine_iterations=tuple(part.steps for part in trained),
    )
