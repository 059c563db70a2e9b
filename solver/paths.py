"""Learners that differ only in C or ν, solved in rising order, each from the one before."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from solver.arrays import csr_array
from solver.expansion import Expansion
from solver.learners import CSVC, EpsilonSVR, HardMargin, Learner, NuSVR
from solver.model import Calibration, Stop, worst_stop
from solver.prediction import Rule
from solver.progress import Progress
from solver.qp.optimiser import Watch
from solver.qp.program import Point
from solver.qp.small_path import LARGEST_SMALL, best_scale, small_path
from solver.training_set import Task


def into_paths(learners: Sequence[Learner]) -> list[list[int]]:
    """The positions in `learners`, grouped into paths and sorted by C or ν within each."""
    paths: dict[Learner, list[int]] = {}
    for position in sorted(range(len(learners)), key=lambda at: _strength(learners[at])):
        paths.setdefault(_without_strength(learners[position]), []).append(position)
    return list(paths.values())


def _strength(learner: Learner) -> float:
    return float(getattr(learner, "C", getattr(learner, "nu", 0.0)))


def _without_strength(learner: Learner) -> Learner:
    if isinstance(learner, CSVC | EpsilonSVR | NuSVR):
        return replace(learner, C=1.0)
    return learner if isinstance(learner, HardMargin) else replace(learner, nu=1.0)


class Path:
    """Call `solve` for step 0, 1, …; each fills that row of `betas[machine]` and of `b`."""

    def __init__(self, task: Task, learners: Sequence[Learner], watch: Watch) -> None:
        self.task, self.learners = task, learners
        n_machines = len(task.layout.machines)
        self.problems = [task.problem(m, learners[0].tol, watch) for m in range(n_machines)]
        self.betas = [np.zeros((len(learners), len(each.rows))) for each in self.problems]
        self.b = np.zeros((len(learners), n_machines))
        self._calibrations: list[list[Calibration | None]] = [[None] * n_machines for _ in learners]
        self._settled = np.zeros((len(learners), n_machines), np.bool_)
        self._latest: dict[int, tuple[float, Point]] = {}
        if isinstance(learners[0], CSVC) and not learners[0].probability:
            small = [m for m, each in enumerate(self.problems) if len(each.rows) <= LARGEST_SMALL]
            task.source.team.map(self._solve_small, small)

    def solve(self, step: int, watch: Watch) -> Stop:
        unsettled = np.flatnonzero(~self._settled[step]).tolist()
        progress = Progress(watch.progress, len(unsettled))

        def solve_machine(part: int) -> Stop:
            machine, learner = unsettled[part], self.learners[step]
            own = replace(watch, progress=partial(progress.update, part))
            problem = replace(self.problems[machine], watch=own)
            solution = self.task.solve(learner, problem, self._guess(step, machine))
            self._latest[machine] = (_strength(learner), solution.point)
            self.betas[machine][step], self.b[step, machine] = solution.point.beta, solution.b
            self._calibrations[step][machine] = solution.calibration
            own.progress(1.0)
            return solution.stop

        return worst_stop(self.task.source.team.map(solve_machine, range(len(unsettled))))

    def is_settled(self, step: int) -> bool:
        return bool(self._settled[step].all())

    def expansion(self, steps: list[int]) -> Expansion:
        """One expansion whose outputs are all `steps` of the first machine, then of the next."""
        source = self.task.source
        values = np.concatenate([betas[steps].ravel() for betas in self.betas])
        rows = np.concatenate([np.tile(problem.rows, len(steps)) for problem in self.problems])
        ends = np.repeat([len(problem.rows) for problem in self.problems], len(steps)).cumsum()
        coefficients = csr_array(
            (values, rows, np.append(0, ends)), shape=(len(ends), len(source.data.weights))
        )
        coefficients.eliminate_zeros()
        used = np.flatnonzero(np.bincount(coefficients.indices))
        vectors = source.vectors(source.data.members[source.data.starts[used]])
        kernel = self.learners[0].kernel
        return Expansion(kernel, vectors, coefficients[:, used], self.b[steps].T.ravel())

    def rule(self, step: int) -> Rule:
        layout = self.task.layout
        return Rule(layout.scheme, layout.n_classes, layout.class_weight, self._calibrations[step])

    def _solve_small(self, machine: int) -> None:
        problem = self.problems[machine]
        if problem.watch.expired():
            return
        costs = np.array([_strength(learner) for learner in self.learners])
        block, unit_limits = problem.tiles.block(problem.rows, np.float64), problem.limits(1.0)
        betas, self.b[:, machine], converged = small_path(
            block, problem.y, unit_limits, costs, float(problem.tol)
        )
        # Where rounding error may exceed `tol`, leave it to `Optimiser` to judge convergence.
        rounding_error = costs * problem.tiles.rounding(problem.rows, unit_limits, np.float64)
        self.betas[machine], self._settled[:, machine] = (
            betas,
            converged & (rounding_error <= problem.tol),
        )
        problem.watch.progress(0.0)

    def _guess(self, step: int, machine: int) -> Point | None:
        problem, learner = self.problems[machine], self.learners[step]
        if self.betas[machine][step].any():
            return problem.point_at(self.betas[machine][step].copy())
        if machine not in self._latest:
            return None
        strength, point = self._latest[machine]
        if not isinstance(learner, CSVC | EpsilonSVR | NuSVR):
            return point
        return point.scaled(best_scale(point.beta, problem.y, point.k_beta, learner.C / strength))
