"""Many learners on the same rows, for model selection. They share all the work that they can."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Matrix
from solver.cpus import available_cpus
from solver.errors import SolverError
from solver.inputs import checked_matrix
from solver.layout import check_feasible
from solver.learners import CSVC, EpsilonSVR, Learner
from solver.leave_one_out import left_out_decisions
from solver.model import Stop, worst_stop
from solver.paths import Path, into_paths
from solver.progress import Deadline, Progress
from solver.qp.optimiser import Watch
from solver.threads import Team
from solver.training_set import TrainingSet

_BATCH_CELLS = 1 << 22
_ROUGH_TOL = 0.1
_STEPS, _STEPS_PER_ROW = {"rough": 30_000, "capped": 120_000}, 20

Effort: TypeAlias = Literal["full", "capped", "rough"]
"""`capped` and `rough` fits have a limit of steps, which depends only on the number of rows.

A `capped` fit that reaches it has no result, nor have those with a higher C. A `rough` fit is only
good enough to rank its learner: it has a loose tolerance, and at the limit it answers as it is.
"""


@dataclass(frozen=True, eq=False)
class Trial:
    """One learner's answers for the held-out rows."""

    predicted: Floats
    """As `Predictor.predict` gives them."""
    decision: Floats
    """The first machine's values."""
    stop: Stop
    probability: Floats | None = None
    """For a learner with `probability`: (rows, classes)."""


Attempt: TypeAlias = Trial | SolverError | None
"""A learner's outcome, which is None if time ran out before it started."""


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
    effort: Effort = "full",
) -> list[Attempt]:
    """Fit each learner, all of one task, as `fit` would, and predict the rows of `held_out`.

    With `held_out` None, each row of `x` is predicted by the model of all the others. A learner
    that fails gives its error, and the rest go on. With k learners left, the next may take 1/√k of
    the time left; the first learner is always started.

    """
    deadline = Deadline.after(time_limit)
    learners = list(map(_loosened, learners)) if effort == "rough" else learners
    with Team(threads or available_cpus()) as team:
        source = TrainingSet(learners, x, y, weights, team, seed, deadline.expired)
        queries = None if held_out is None else checked_matrix(held_out, source.x.shape[1])
        progress = Progress(on_progress, len(learners))
        run = _Run(learners, source, queries, deadline, progress, effort)
        attempts: dict[int, Attempt] = {}
        for of_path in team.map(run.path, into_paths(learners)):
            attempts |= of_path
    return [attempts.get(position) for position in range(len(learners))]


def _loosened(learner: Learner) -> Learner:
    """`tol` is in units of the margin for C-SVC, and must stay within the tube for ε-SVR."""
    tol = _ROUGH_TOL if isinstance(learner, CSVC) else _ROUGH_TOL / 10
    if isinstance(learner, EpsilonSVR):
        tol = min(learner.epsilon, _ROUGH_TOL)
    return replace(learner, tol=max(learner.tol, tol))


@dataclass(eq=False)
class _Run:
    learners: Sequence[Learner]
    source: TrainingSet
    queries: Matrix | None
    deadline: Deadline
    progress: Progress
    effort: Effort
    n_begun: int = 0
    """Threads update this count without a lock. At worst one learner gets a little less time."""

    def path(self, positions: list[int]) -> dict[int, Attempt]:
        """The attempts of one path's learners, by position, without those never started."""
        if self.deadline.expired() and 0 not in positions:
            return {}
        try:
            return self._walk(positions)
        except SolverError as error:  # The kernel that these learners share overflows.
            return dict.fromkeys(positions, error)

    def _walk(self, positions: list[int]) -> dict[int, Attempt]:
        own = [self.learners[position] for position in positions]
        path = Path(self.source.task(own[0]), own, self._watch(positions[0], self.deadline))
        attempts: dict[int, Attempt] = {}
        stops: dict[int, Stop] = {}
        for step, position in enumerate(positions):
            turn = self.deadline.share(1 / math.sqrt(max(1, len(self.learners) - self.n_begun)))
            self.n_begun += 1
            if position > 0 and self.deadline.expired() and not path.is_settled(step):
                continue
            watch = self._watch(position, turn)
            try:
                check_feasible(own[step], path.task.layout, self.source.data)
                if self.queries is None:
                    attempts[position] = _leave_one_out(path, step, watch)
                else:
                    stops[step] = path.solve(step, watch)
                    if self.effort == "capped" and stops[step] == "time_limit":
                        del stops[step]
                        break
            except SolverError as error:
                attempts[position] = error
            watch.progress(1.0)
        if self.queries is not None and stops:
            trials = _predict(path, stops, self.queries)
            attempts |= {positions[step]: trial for step, trial in trials.items()}
        return attempts

    def _watch(self, position: int, deadline: Deadline) -> Watch:
        max_steps = None
        if self.effort != "full":
            max_steps = _STEPS[self.effort] + _STEPS_PER_ROW * self.source.x.shape[0]
        return Watch(deadline.expired, partial(self.progress.update, position), max_steps)


def _leave_one_out(path: Path, step: int, watch: Watch) -> Trial:
    stop = path.solve(step, replace(watch, progress=lambda _: watch.progress(0.0)))
    decision, refits_stop = left_out_decisions(path, step, watch)
    predicted, probability = path.rule(step).answer(decision)
    return Trial(predicted, decision[:, 0].copy(), worst_stop([stop, refits_stop]), probability)


def _predict(path: Path, stops: dict[int, Stop], queries: Matrix) -> dict[int, Trial]:
    """All the steps' machines go into one expansion, so each kernel value is computed once."""
    steps, n_machines = list(stops), len(path.problems)
    expansion = path.expansion(steps)
    trials = {
        step: Trial(np.empty(queries.shape[0]), np.empty(queries.shape[0]), stop)
        for step, stop in stops.items()
    }
    probabilities: dict[int, list[Floats]] = {}
    batch = max(64, _BATCH_CELLS // (len(steps) * n_machines))
    for start in range(0, queries.shape[0], batch):
        rows = slice(start, start + batch)
        decision = expansion.at(queries[rows], path.task.source.team)
        for k, step in enumerate(steps):
            own = decision[:, k :: len(steps)]
            trials[step].predicted[rows], probability = path.rule(step).answer(own)
            trials[step].decision[rows] = own[:, 0]
            if probability is not None:
                probabilities.setdefault(step, []).append(probability)
    for step, batches in probabilities.items():
        trials[step] = replace(trials[step], probability=np.concatenate(batches))
    return trials
