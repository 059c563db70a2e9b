"""Many learners on the same rows, for model selection. They share all the work that they can."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Matrix
from solver.errors import SolverError
from solver.inputs import checked_matrix
from solver.layout import check_feasible
from solver.learners import Learner
from solver.leave_one_out import left_out_decisions
from solver.model import Stop, worst_stop
from solver.paths import Path, into_paths
from solver.progress import Deadline, Progress
from solver.qp.optimiser import Watch
from solver.threads import Team, available_cpus
from solver.training_set import TrainingSet

_BATCH_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Trial:
    """One learner's answers for the held-out rows."""

    predicted: Floats
    """As `Predictor.predict` gives them."""
    decision: Floats
    """The first machine's values."""
    stop: Stop


Attempt: TypeAlias = Trial | SolverError | None
"""None if time ran out before the learner's turn."""


def sweep(
    learners: Sequence[Learner],
    x: Matrix,
    y: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    held_out: Matrix | None,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int | None = None,
    seed: int = 0,
) -> list[Attempt]:
    """Fit each learner, all of one task, as `fit` would, and predict the rows of `held_out`.

    With `held_out` None, each row of `x` is predicted by the model of all the others. A learner
    that fails gives its error, and the rest go on. With k learners left, the next may take 1/√k of
    the time left; the first always gets its turn.
    """
    deadline = Deadline.after(time_limit)
    progress = Progress(on_progress, len(learners))
    attempts: list[Attempt] = [None] * len(learners)
    waiting = set(range(len(learners)))

    def run(positions: list[int]) -> None:
        own = [learners[position] for position in positions]
        watch = Watch(deadline.expired, partial(progress.update, positions[0]))
        path, stops = Path(source.task(own[0]), own, watch), {}
        for step, position in enumerate(positions):
            turn = deadline.share(1 / math.sqrt(len(waiting)))
            waiting.discard(position)
            if position > 0 and deadline.expired() and not path.is_settled(step):
                continue
            watch = Watch(turn.expired, partial(progress.update, position))
            try:
                check_feasible(own[step], path.task.layout, source.data)
                if queries is None:
                    attempts[position] = _leave_one_out(path, step, watch)
                else:
                    stops[step] = path.solve(step, watch)
            except SolverError as error:
                attempts[position] = error
            watch.progress(1.0)
        if queries is not None and stops:
            for step, trial in _predict(path, stops, queries).items():
                attempts[positions[step]] = trial

    def run_or_fail(positions: list[int]) -> None:
        try:
            if 0 in positions or not deadline.expired():
                run(positions)
        except SolverError as error:
            waiting.difference_update(positions)
            for position in positions:
                attempts[position] = error

    with Team(threads or available_cpus()) as team:
        source = TrainingSet(learners, x, y, weights, team, seed, deadline.expired)
        queries = None if held_out is None else checked_matrix(held_out, source.x.shape[1])
        team.map(run_or_fail, into_paths(learners))
    return attempts


def _leave_one_out(path: Path, step: int, watch: Watch) -> Trial:
    stop = path.solve(step, replace(watch, progress=lambda _: watch.progress(0.0)))
    decision, refits_stop = left_out_decisions(path, step, watch)
    predicted = path.rule(step).predict(decision).astype(np.float64)
    return Trial(predicted, decision[:, 0].copy(), worst_stop([stop, refits_stop]))


def _predict(path: Path, stops: dict[int, Stop], queries: Matrix) -> dict[int, Trial]:
    """All the steps' machines go into one expansion, so each kernel value is computed once."""
    steps, n_machines = list(stops), len(path.problems)
    expansion = path.expansion(steps)
    trials = {
        step: Trial(np.empty(queries.shape[0]), np.empty(queries.shape[0]), stop)
        for step, stop in stops.items()
    }
    batch = max(64, _BATCH_CELLS // (len(steps) * n_machines))
    for start in range(0, queries.shape[0], batch):
        rows = slice(start, start + batch)
        decision = expansion.at(queries[rows], path.task.source.team)
        for k, step in enumerate(steps):
            own = decision[:, k :: len(steps)]
            trials[step].predicted[rows] = path.rule(step).predict(own)
            trials[step].decision[rows] = own[:, 0]
    return trials
