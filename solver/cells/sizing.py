"""Choosing the size of the cells by trying sizes on a few regions of the rows.

Small cells are quick, and lose nothing where the answer changes over short distances. Where it
changes slowly and the labels are noisy, a machine needs many rows. No rule on the data's shape
tells these apart, but held-out rows do.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np

from solver.arrays import Floats, Ints
from solver.blas import serial_blas
from solver.cells.nu import for_cells
from solver.cells.partition import Partition, Rows
from solver.cells.sweep import sweep_cells
from solver.cells.tree import grow
from solver.errors import SolverError
from solver.kernels import Linear
from solver.learners import CSVC, Learner, NuSVC
from solver.progress import Deadline
from solver.sweep import Attempt, Trial
from solver.threads import Team

SIZES = (2000, 8000, 32_000)
"""A cell's time grows with the square of its rows, so the last bounds the time per row."""
_HELD_OUT = 1 / 5
_LEAST_GAIN = 0.02
"""The share of the loss that larger cells must save, however certain the gain is."""


def choose_sizes(
    learners: Sequence[Learner],
    data: Rows,
    seed: int = 0,
    time_limit: float | None = None,
    threads: int = 1,
    sizes: Sequence[int] = SIZES,
) -> list[int]:
    """For each learner, the first size that the next one does not beat by a standard error.

    Rows that fit in the largest cell are not split. Nor are any, if that size wins with the linear
    kernel, whose time grows only with the rows. One-class has no loss, and takes the middle size.
    """
    if len(data.y) <= sizes[-1] or not data.labelled:
        return [sizes[-1 if len(data.y) <= sizes[-1] else len(sizes) // 2]] * len(learners)
    deadline, rng = Deadline.after(time_limit), np.random.default_rng(seed)
    trial_rows = round(sizes[-1] / (1 - _HELD_OUT))
    areas = grow(data.x, trial_rows, seed, threads)[1]
    chosen, usable = [sizes[0]] * len(learners), {}
    for at, learner in enumerate(learners):
        with suppress(SolverError):  # The fit itself will report it.
            usable[at] = for_cells(learner, data, seed, deadline.seconds_left(), threads)
    for small, large in pairwise(sizes):
        open_ = [at for at in usable if chosen[at] == small]
        if not open_ or deadline.expired():
            break
        regions = _regions(data, areas, round(large / (1 - _HELD_OUT)), trial_rows, rng)
        tasks = list(product(map(rng.permutation, regions), (small, large)))
        own_threads = max(1, threads // len(tasks))
        pilot = _Pilot([usable[at] for at in open_], data, seed, deadline, own_threads)
        with serial_blas(), Team(threads) as team:
            losses = team.map(pilot.losses, tasks)
        with_small, with_large = np.hstack(losses[::2]), np.hstack(losses[1::2])
        for at, before, after in zip(open_, with_small, with_large, strict=True):
            chosen[at] = large if _is_clear_gain(before, after) else small
    return [
        len(data.y) if size == sizes[-1] and isinstance(learner.kernel, Linear) else size
        for learner, size in zip(learners, chosen, strict=True)
    ]


def _regions(
    data: Rows, areas: list[Ints], max_rows: int, n_rows: int, rng: np.random.Generator
) -> Iterator[Ints]:
    """Regions of up to `max_rows` nearby rows, `n_rows` in all, spread over the areas."""
    chances = np.array([len(area) for area in areas]) / len(data.y)
    order = rng.choice(len(areas), len(areas), replace=False, p=chances)
    within: dict[int, list[Ints]] = {}
    while n_rows > 0:
        for at in order.tolist():
            if at not in within:
                cells = grow(data.x[areas[at]], max_rows, int(rng.integers(2**32)))[1]
                within[at] = sorted((areas[at][cell] for cell in cells), key=len)
            if within[at] and n_rows > 0:
                # The largest comes closest to the size on trial. Only equal rows exceed it.
                n_rows -= len(rows := within[at].pop())
                yield rows[:max_rows]
        if not any(within.values()):
            return


@dataclass(frozen=True, eq=False)
class _Pilot:
    learners: Sequence[Learner]
    data: Rows
    seed: int
    deadline: Deadline
    threads: int

    def losses(self, task: tuple[Ints, int]) -> Floats:
        """For a shuffled region and a size of cell: (learners, held-out rows). NaN on failure."""
        rows, size = task
        held_out, training = map(self.data.take, np.split(rows, [int(_HELD_OUT * len(rows))]))
        partition = Partition.of(training, size, self.seed)
        seconds = self.deadline.share(1 / 4).seconds_left()
        attempts = sweep_cells(self.learners, partition, held_out.x, seconds, threads=self.threads)
        return np.array(list(map(partial(_losses, held_out), self.learners, attempts)))


def _losses(rows: Rows, learner: Learner, attempt: Attempt) -> Floats:
    """Each row's weight if its class is wrong, or that times the size of its error."""
    if not isinstance(attempt, Trial):
        return np.full(len(rows.y), np.nan)
    if not rows.n_classes:
        return np.asarray(rows.weights * np.abs(attempt.predicted - rows.y))
    costs = rows.weights * (attempt.predicted != rows.y)
    if isinstance(learner, CSVC | NuSVC) and learner.class_weight:
        costs *= np.array(learner.class_weight)[rows.y.astype(np.int64)]
    return np.asarray(costs)


def _is_clear_gain(before: Floats, after: Floats) -> bool:
    with np.errstate(all="ignore"):
        gains = before - after
        standard_error = np.sqrt(np.nansum(np.square(gains)))
        return bool(np.nansum(gains) > max(standard_error, _LEAST_GAIN * np.nansum(before)))
