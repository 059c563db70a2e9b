"""From a matrix to a model: solve each machine, and gather the results."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Matrix
from solver.calibration import calibrate, held_out_weights
from solver.duplicates import Distinct, merge_duplicates
from solver.formulations import Problem, Solution, solve
from solver.inputs import checked_inputs
from solver.layout import Sides, layout_for
from solver.learners import CSVC, Classifier, Learner, NuSVC
from solver.model import Fit, Machine, Model, Report, Stop, worst_stop
from solver.progress import Progress
from solver.qp.optimiser import Watch
from solver.qp.program import Optimality
from solver.threads import Team, available_cpus
from solver.tiles import tiles_for
from solver.tiles.formulas import formula_of
from solver.tiles.rows import rows_for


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
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> Fit:
    """Train `learner` on the rows of `x`. The result does not depend on `threads`.

    `y` holds class codes 0 … k−1, each with some weight, or the values to regress on; one-class
    takes none. A row of weight 3 counts as that row three times. `on_progress` gets rising
    fractions, one call at a time; an exception from it ends the fit. `seed` deals the inner folds
    of `probability`. At `time_limit` seconds the solver stops and reports on what it has.
    """
    started = time.perf_counter()
    deadline = started + (math.inf if time_limit is None else time_limit)

    def expired() -> bool:
        return time.perf_counter() >= deadline

    x, targets, row_weights = checked_inputs(learner, x, y, weights)
    rows = rows_for(formula_of(learner.kernel), x)
    data = merge_duplicates(rows, targets, row_weights, by_class=isinstance(learner, Classifier))
    layout = layout_for(learner, data)
    calibrated = isinstance(learner, CSVC | NuSVC) and learner.probability
    held = held_out_weights(data, seed) if calibrated else None
    progress = Progress(on_progress, len(layout.machines))

    with Team(threads or available_cpus()) as team:
        tiles = tiles_for(learner.kernel, data.rows, team, expired)

        def train(part: int) -> _Trained:
            own, y = layout.machines[part].select(data.targets)
            watch = Watch(expired, lambda done: progress.update(part, done / (1 + calibrated)))
            problem = Problem(
                tiles, watch, learner.tol, own, y, data.weights[own], layout.row_factors[own]
            )
            solution = solve(learner, problem)
            machine, stop = _machine(layout.machines[part], data, problem, solution), solution.stop
            if held is not None:
                sigmoid, inner_stop = calibrate(problem, solution, held[:, own], team)
                machine = replace(machine, calibration=sigmoid)
                stop = worst_stop([stop, inner_stop])
            progress.update(part, 1.0)
            return _Trained(machine, solution.optimality, stop, solution.steps)

        trained = team.map(train, range(len(layout.machines)))

    support = np.unique(np.concatenate([part.machine.support for part in trained]))
    machines = tuple(
        replace(part.machine, support=np.searchsorted(support, part.machine.support))
        for part in trained
    )
    model = Model(
        kernel=learner.kernel,
        scheme=layout.scheme,
        n_classes=layout.n_classes,
        support_vectors=x[support],
        support_rows=support,
        machines=machines,
        class_weight=layout.class_weight,
    )
    return Fit(model, _report(trained, time.perf_counter() - started))


def _machine(sides: Sides, data: Distinct, problem: Problem, solution: Solution) -> Machine:
    used = np.flatnonzero(solution.point.beta)
    costs = solution.C * problem.class_weights[used]
    rows, beta = data.share_out(problem.rows[used], solution.point.beta[used], costs)
    order = np.argsort(rows)
    alphas, signs = np.abs(beta[order]), np.sign(beta[order]).astype(np.int64)
    return Machine(sides.positive, sides.negative, rows[order], alphas, signs, solution.b)


def _report(trained: list[_Trained], seconds: float) -> Report:
    return Report(
        stop=worst_stop(part.stop for part in trained),
        iterations=sum(part.steps for part in trained),
        objective=sum(part.optimality.objective for part in trained),
        duality_gap=sum(part.optimality.duality_gap for part in trained),
        kkt_violation=max(part.optimality.violation for part in trained),
        seconds=seconds,
    )
