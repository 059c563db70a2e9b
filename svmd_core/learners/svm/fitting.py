"""The ways to fit an SVM: at once, pair of classes by pair, or cell by cell."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

import solver
from solver.arrays import Ints, Matrix
from solver.cells.nu import for_cells
from solver.cells.partition import Partition, Rows
from solver.cells.prediction import Cells
from solver.cells.sizing import choose_sizes
from solver.cells.sweep import sweep_cells
from solver.learners import wants_probability
from solver.subproblems import Division, into_pairs, join, scheme_of
from solver.sweep import Attempt
from solver.theory.mercer import spectrum
from solver.theory.record import record_training
from svmd_core.budget import Budget
from svmd_core.learners.data import TrainingData
from svmd_core.learners.svm.cell_model import CellModel
from svmd_core.learners.svm.model import SvmModel
from svmd_core.learners.svm.parts import solve_in_parts

CellSize: TypeAlias = int | Literal["auto"] | None
Start: TypeAlias = Sequence[solver.Machine]

_LARGE_PAIR_ROWS, _MORE_ROWS_PER_ENTRY = 8000, 16
"""From this size a pair of classes takes far longer to solve than to send to a worker. Wide rows
need more, since their kernel values are computed the most efficiently."""


def fit_whole(
    learner: solver.Learner, data: TrainingData, budget: Budget, start: Start
) -> tuple[SvmModel, solver.Report]:
    if _has_large_pairs(learner, data):
        started, rows = time.perf_counter(), _rows(learner, data)
        pairs = _starting_from(into_pairs(learner, rows.y, rows.weights), start)
        solved = solve_in_parts(data.x, pairs, data.seed, budget)
        model, _, report = join(learner, data.x, rows.n_classes, solved, started)
    else:
        fit = solver.fit(
            learner,
            data.x,
            data.y,
            data.weights,
            start=start,
            time_limit=budget.seconds_left(),
            on_progress=budget.progress,
            threads=budget.threads(),
            seed=data.seed,
        )
        model, report = fit.model, fit.report
    record = record_training(learner, model, data.x, data.y, data.weights, budget.threads())
    return SvmModel(model, record), report


def _has_large_pairs(learner: solver.Learner, data: TrainingData) -> bool:
    """Only the data decides, so that the model does not depend on the number of workers."""
    n_classes = len(data.classes)
    if n_classes < 3 or scheme_of(learner, n_classes) != "ovo":
        return False
    if isinstance(learner.kernel, solver.Linear | solver.Precomputed):
        return False
    n_rows, n_entries = len(data.weights), int(data.x.size)
    return 2 * n_rows / n_classes >= _LARGE_PAIR_ROWS + _MORE_ROWS_PER_ENTRY * n_entries / n_rows


def fit_cells(
    learner: solver.Learner, size: CellSize, data: TrainingData, budget: Budget, start: Start
) -> tuple[CellModel, solver.Report, int]:
    """The model, the report, and the size that "auto" has chosen."""
    started, rows = time.perf_counter(), _rows(learner, data)
    [max_rows] = _sizes([learner], [size], rows, data.seed, budget)
    assert max_rows is not None
    partition = Partition.of(rows, max_rows, data.seed, budget.threads())
    sizes: Ints = np.array([len(own) for own in partition.own])
    cells = Cells(partition.tree, sizes, partition.absence(learner), wants_probability(learner))
    if len(sizes) == 1:
        whole, report = fit_whole(learner, data, budget, start)
        return CellModel(whole.expansion, whole.record, cells), report, max_rows
    seconds = budget.with_share_of_time(1 / 4).seconds_left()
    own = for_cells(learner, rows, data.seed, seconds, budget.threads())
    division = _starting_from(partition.division(own), start)
    solved = solve_in_parts(data.x, division, data.seed, budget)
    model, record, report = join(learner, data.x, rows.n_classes, solved, started)
    record = replace(record, eigenvalues=spectrum(learner.kernel, data.x))
    if model.scheme == "regression":
        record = replace(record, support_targets=rows.y[model.support_rows])
    return CellModel(model, record, cells), report, max_rows


def sweep(
    learners: Sequence[solver.Learner],
    sizes: Sequence[CellSize],
    data: TrainingData,
    held_out: Matrix | None,
    budget: Budget,
) -> list[Attempt]:
    """Learners with the same size of cell share the cells, and their work in each."""
    if any(sizes):
        rows = _rows(learners[0], data)
        sizes = _sizes(learners, sizes, rows, data.seed, budget)
    groups: dict[int | None, list[int]] = {}
    for at, size in enumerate(sizes):
        is_split = isinstance(size, int) and size < data.x.shape[0]
        groups.setdefault(int(size or 0) if is_split else None, []).append(at)
    attempts: dict[int, Attempt] = {}
    for size, group in groups.items():
        own = budget.share(len(attempts), len(attempts) + len(group), len(learners))
        alike = [learners[at] for at in group]
        if size is None:
            found = _sweep_whole(alike, data, held_out, own)
        else:
            partition = Partition.of(rows, size, data.seed, own.threads())
            found = sweep_cells(
                alike,
                partition,
                held_out,
                own.seconds_left(),
                own.progress,
                own.threads(),
                own.effort,
            )
        attempts.update(zip(group, found, strict=True))
    return [attempts[at] for at in range(len(learners))]


def _sweep_whole(
    learners: Sequence[solver.Learner], data: TrainingData, held_out: Matrix | None, budget: Budget
) -> list[Attempt]:
    return solver.sweep(
        learners,
        data.x,
        data.y,
        data.weights,
        held_out=held_out,
        time_limit=budget.seconds_left(),
        on_progress=budget.progress,
        threads=budget.threads(),
        seed=data.seed,
        effort=budget.effort,
    )


def _rows(learner: solver.Learner, data: TrainingData) -> Rows:
    return Rows.checked(learner, data.x, data.y, data.weights)


def _sizes(
    learners: Sequence[solver.Learner],
    sizes: Sequence[CellSize],
    rows: Rows,
    seed: int,
    budget: Budget,
) -> list[int | None]:
    open_ = [learner for learner, size in zip(learners, sizes, strict=True) if size == "auto"]
    seconds = budget.with_share_of_time(1 / 4).seconds_left()
    chosen = iter(choose_sizes(open_, rows, seed, seconds, budget.threads()) if open_ else ())
    return [next(chosen) if size == "auto" else size for size in sizes]


def _starting_from(division: Division, start: Start) -> Division:
    if not start:
        return division
    return replace(division, subproblem=lambda at: division.subproblem(at).starting_from(start))
