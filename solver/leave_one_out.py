"""Each row's decision values under the model of all the other rows.

Removing a row that is not a support vector does not change a machine. For the ν types this is
approximate, because ν·n shrinks by one row. So the machine is solved again only for its support
vectors, starting from the full solution.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from solver.arrays import Floats
from solver.formulations import Problem, solve
from solver.learners import Classifier, Learner
from solver.model import Stop, worst_stop
from solver.paths import Path
from solver.progress import Progress
from solver.qp.optimiser import Watch
from solver.qp.program import Point


def left_out_decisions(path: Path, step: int, watch: Watch) -> tuple[Floats, Stop]:
    """Decision values, (rows, machines). A support vector not refitted in time gets 0."""
    source = path.task.source
    decision = path.expansion([step]).at(source.x, source.team)
    progress = Progress(watch.progress, len(path.problems))

    def refit(machine: int) -> Stop:
        own = replace(watch, progress=partial(progress.update, machine))
        return _refit_machine(path, step, machine, own, decision[:, machine])

    return decision, worst_stop(source.team.map(refit, range(len(path.problems))))


def _refit_machine(path: Path, step: int, machine: int, watch: Watch, out: Floats) -> Stop:
    data, learner = path.task.source.data, path.learners[step]
    problem = replace(path.problems[machine], watch=replace(watch, progress=lambda _: None))
    full = problem.point_at(path.betas[machine][step].copy())
    support = np.flatnonzero(full.beta).tolist()
    progress = Progress(watch.progress, len(support))

    def refit_copies(part: int) -> Stop:
        """Copies of a row that have the same weight get the same answer."""
        row = problem.rows[support[part]]
        copies = slice(data.starts[row], data.starts[row + 1])
        rows, weights = data.members[copies], data.member_weights[copies]
        stops = []
        for weight in set(weights.tolist()):
            value, stop = _without(learner, problem, full, support[part], weight)
            out[rows[weights == weight]] = value
            stops.append(stop)
        progress.update(part, 1.0)
        return worst_stop(stops)

    return worst_stop(path.task.source.team.map(refit_copies, range(len(support))))


def _without(
    learner: Learner, problem: Problem, full: Point, place: int, weight: float
) -> tuple[float, Stop]:
    """The decision value of the row at `place`, once `weight` has been taken from it."""
    if problem.watch.expired():
        return 0.0, "time_limit"
    weights = problem.weights.copy()
    weights[place] = max(0.0, weights[place] - weight)
    alike = weights[problem.y == problem.y[place]] if isinstance(learner, Classifier) else weights
    if not alike.any():
        return -problem.y[place], "converged"  # No row of its class is left, so the other wins.
    solution = solve(learner, replace(problem, weights=weights), full)
    return solution.point.k_beta[place] + solution.b, solution.stop
