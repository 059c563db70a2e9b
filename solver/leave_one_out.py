"""Each row's decision values under the model of all the other rows.

A row that is no support vector of a machine can go without changing it. Only for the others is
the machine solved again, starting from the full solution.
"""

from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from solver.formulations import solve
from solver.model import Stop, worst_stop
from solver.paths import Path
from solver.progress import Progress
from solver.qp.optimiser import Watch


def left_out_decisions(path: Path, step: int, watch: Watch) -> tuple[Floats, Stop]:
    """(rows, machines). A support vector whose turn comes after the time limit gets 0."""
    source, learner = path.task.source, path.learners[step]
    data, classifies = source.data, path.task.layout.n_classes > 0
    decision = path.expansion([step]).at(source.x, source.team)
    progress = Progress(watch.progress, len(path.problems))
    quiet = replace(watch, progress=lambda _: None)

    def refit_machine(machine: int) -> Stop:
        problem = replace(path.problems[machine], watch=quiet)
        full = problem.point_at(path.betas[machine][step].copy())
        support = np.flatnonzero(full.beta).tolist()
        own = Progress(lambda done: progress.update(machine, done), len(support))

        def without(place: int, weight: float) -> tuple[float, Stop]:
            weights = problem.weights.copy()
            weights[place] = max(0.0, weights[place] - weight)
            if watch.expired():
                return 0.0, "time_limit"
            if not weights[problem.y == problem.y[place] if classifies else ...].any():
                return -problem.y[place], "converged"  # Only the other side is left.
            solution = solve(learner, replace(problem, weights=weights), full)
            return solution.point.field[place] + solution.b, solution.stop

        def refit_copies(part: int) -> Stop:
            place = support[part]
            copies = slice(*data.starts[problem.rows[place] : problem.rows[place] + 2])
            rows, weights = data.members[copies], data.member_weights[copies]
            stops = []
            for weight in set(weights.tolist()):
                decision[rows[weights == weight], machine], stop = without(place, weight)
                stops.append(stop)
            own.update(part, 1.0)
            return worst_stop(stops)

        return worst_stop(source.team.map(refit_copies, range(len(support))))

    return decision, worst_stop(source.team.map(refit_machine, range(len(path.problems))))
