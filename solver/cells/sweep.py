"""`solver.sweep` with cells: each cell sweeps the learners, and answers its held-out rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import logit

from solver.arrays import Floats, Ints, Matrix
from solver.blas import serial_blas
from solver.cells.nu import for_cells
from solver.cells.partition import Partition
from solver.cells.prediction import by_cell
from solver.errors import SolverError
from solver.learners import Learner, wants_probability
from solver.model import Stop, worst_stop
from solver.progress import Deadline, Progress
from solver.sweep import Attempt, Effort, Trial, sweep
from solver.threads import Team

_LEEWAY = 2.0
"""Under a time limit, a cell may take this many times its even share of what is left."""


def sweep_cells(
    learners: Sequence[Learner],
    partition: Partition,
    held_out: Matrix | None,
    time_limit: float | None = None,
    on_progress: Callable[[float], None] | None = None,
    threads: int = 1,
    effort: Effort = "full",
) -> list[Attempt]:
    """With `held_out` None, each row is predicted by its cell's other rows; the tree stays."""
    deadline = Deadline.after(time_limit)
    attempts: dict[int, Attempt] = {}
    usable: dict[int, Learner] = {}
    for at, learner in enumerate(learners):
        seconds = deadline.share(1 / (4 * len(learners))).seconds_left()
        try:
            usable[at] = for_cells(learner, partition.data, partition.seed, seconds, threads)
        except SolverError as error:
            attempts[at] = error
    if usable:
        found = _sweep(
            list(usable.values()), partition, held_out, deadline, on_progress, threads, effort
        )
        attempts.update(zip(usable, found, strict=True))
    return [attempts[at] for at in range(len(learners))]


def _sweep(
    learners: Sequence[Learner],
    partition: Partition,
    held_out: Matrix | None,
    deadline: Deadline,
    on_progress: Callable[[float], None] | None,
    threads: int,
    effort: Effort,
) -> list[Attempt]:
    data = partition.data
    asked = dict(
        enumerate(partition.own) if held_out is None else by_cell(partition.tree.route(held_out))
    )
    n_rows = len(data.y) if held_out is None else held_out.shape[0]
    answers = [_Answers(learner, partition, n_rows) for learner in learners]
    busy = [cell for cell in partition.mixed if cell in asked]
    for cell in asked.keys() - busy:
        for each in answers:
            each.add_only_class(cell, asked[cell])
    progress = Progress(on_progress, len(busy))

    def sweep_cell(at: int) -> None:
        cell = busy[at]
        problem = partition.subproblem(learners[0], cell)
        share = min(1.0, _LEEWAY * threads / (len(busy) - at))
        attempts = sweep(
            [problem.for_classes(learner) for learner in learners],
            data.x[problem.rows],
            problem.y,
            problem.weights,
            held_out=None if held_out is None else held_out[asked[cell]],
            time_limit=deadline.share(share).seconds_left(),
            on_progress=partial(progress.update, at),
            threads=max(1, threads // len(busy)),
            seed=partition.seed,
            effort=effort,
        )
        own = np.searchsorted(problem.rows, asked[cell]) if held_out is None else slice(None)
        for each, attempt in zip(answers, attempts, strict=True):
            each.add(cell, asked[cell], attempt, own)
        progress.update(at, 1.0)

    with serial_blas(), Team(threads) as team:
        team.map(sweep_cell, range(len(busy)))
    return [each.result() for each in answers]


class _Answers:
    """One learner's trial, filled in cell by cell."""

    def __init__(self, learner: Learner, partition: Partition, n_rows: int) -> None:
        self._absence = partition.absence(learner)
        self._predicted, self._decision = np.empty(n_rows), np.empty(n_rows)
        shape = (n_rows, partition.data.n_classes)
        self._probability = np.empty(shape) if wants_probability(learner) else None
        self._stops: list[Stop] = []
        self._failures: dict[int, Attempt] = {}

    def add_only_class(self, cell: int, rows: Ints) -> None:
        zeros = np.zeros(len(rows))
        self.add(cell, rows, Trial(zeros, zeros, "converged", np.ones((len(rows), 1))), slice(None))

    def add(self, cell: int, rows: Ints, attempt: Attempt, own: Ints | slice) -> None:
        if not isinstance(attempt, Trial):
            self._failures[cell] = attempt
            return
        self._stops.append(attempt.stop)
        absence, predicted, decision = self._absence[cell], attempt.predicted, attempt.decision
        if len(absence):
            predicted = np.flatnonzero(absence == 0)[predicted.astype(np.int64)].astype(np.float64)
        if self._probability is not None and attempt.probability is not None:
            self._probability[rows] = _with_absent_classes(attempt.probability[own], absence)
            decision = _log_odds(attempt.probability)
        self._predicted[rows] = predicted[own]
        self._decision[rows] = absence[0] - absence[1] if absence[:2].any() else decision[own]

    def result(self) -> Attempt:
        if self._failures:
            return self._failures[min(self._failures)]
        return Trial(self._predicted, self._decision, worst_stop(self._stops), self._probability)


def _with_absent_classes(probability: Floats, absence: Floats) -> Floats:
    odds = np.tile(np.exp(-absence), (len(probability), 1))
    odds[:, absence == 0] = probability
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _log_odds(probability: Floats) -> Floats:
    """Of the last class. They are cut off where a probability rounds to 0 or 1."""
    return np.asarray(np.clip(logit(probability[:, -1]), -745, 37))
