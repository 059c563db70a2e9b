"""What training guarantees of the solver's machines, checked for those that come from a file."""

from collections.abc import Iterable
from itertools import combinations, islice
from typing import TypeAlias

import numpy as np

import solver
from solver.arrays import Matrix
from solver.theory.mercer import SAMPLE_ROWS
from svmd_core.damage import are_codes, are_floats, are_numbers, are_positions, require_intact
from svmd_core.learners.tasks import Task

Sides: TypeAlias = Iterable[tuple[int | None, int | None]]
"""Each machine's negative and positive class."""


def check_machines(
    model: solver.Model,
    record: solver.TrainingRecord | None,
    task: Task,
    n_classes: int,
    width: int,
    sides: Sides | None = None,
) -> None:
    """`n_classes` is 0 unless the task is classification; `width` is that of the encoded rows.

    By default `sides` are those that the scheme calls for.
    """
    check_vectors(model.support_vectors, width, "support vectors")
    _check_model(model, task, n_classes, sides)
    if record is not None:
        _check_record(record, model)
    if isinstance(model.kernel, solver.Precomputed):
        _check_precomputed(model, record)


def _check_precomputed(model: solver.Model, record: solver.TrainingRecord | None) -> None:
    vectors, n_support = model.support_vectors, sum(len(each.support) for each in model.machines)
    are_units = not isinstance(vectors, np.ndarray) and (np.diff(vectors.indptr) == 1).all()
    require_intact(are_units and model.libsvm is None, "support vectors")
    require_intact(record and record.eigenvalues is not None, "training record")
    decisions = record.support_decisions if record else None
    require_intact(decisions is not None and are_floats(decisions, n_support), "training record")


def check_vectors(vectors: Matrix, width: int, part: str) -> None:
    require_intact(len(vectors.shape) == 2 and vectors.shape[1] == width, part)
    values = vectors.ravel() if isinstance(vectors, np.ndarray) else vectors.data
    require_intact(are_floats(values, values.size), part)
    if not isinstance(vectors, np.ndarray):
        starts, columns = vectors.indptr.astype(np.int64), vectors.indices.astype(np.int64)
        in_bounds = are_positions(starts, values.size + 1) and are_positions(columns, width)
        require_intact(in_bounds and (np.diff(starts) >= 0).all(), part)


def _check_model(model: solver.Model, task: Task, n_classes: int, sides: Sides | None) -> None:
    n_vectors = model.support_vectors.shape[0]
    require_intact(type(model.n_classes) is int and model.n_classes == n_classes, "classes")
    schemes = ("ovo", "ovr") if n_classes > 2 else ("ovo",) if n_classes else (task,)
    require_intact(model.scheme in schemes, "scheme")
    rows = model.support_rows
    require_intact(are_positions(rows, 2**62) and len(rows) == n_vectors, "support rows")

    found = [(each.negative, each.positive) for each in model.machines]
    wanted = _sides(model.scheme, n_classes) if sides is None else sides
    require_intact(found == list(islice(wanted, len(found) + 1)), "machines")
    calibrated = n_classes > 0 and any(each.calibration for each in model.machines)
    for machine in model.machines:
        _check_machine(machine, n_vectors, n_classes, calibrated)
    if (weights := model.class_weight) is not None:
        require_intact(isinstance(weights, tuple) and len(weights) == n_classes, "class weights")
        require_intact(are_numbers(weights) and min(weights) > 0, "class weights")


def _sides(scheme: solver.Scheme, n_classes: int) -> Sides:
    if scheme == "ovo":
        return combinations(range(n_classes), 2)
    return [(None, code) for code in range(n_classes)] if scheme == "ovr" else [(None, None)]


def _check_machine(
    machine: solver.Machine, n_vectors: int, n_classes: int, calibrated: bool
) -> None:
    sides = [code for code in (machine.positive, machine.negative) if code is not None]
    require_intact(are_codes(sides, n_classes), "machines")
    require_intact(are_positions(machine.support, n_vectors), "support")
    size, signs, sigmoid = len(machine.support), machine.signs, machine.calibration
    require_intact(are_floats(machine.alphas, size) and (machine.alphas >= 0).all(), "alphas")
    require_intact(signs.dtype == np.int64 and signs.shape == (size,), "signs")
    require_intact((np.abs(signs) == 1).all(), "signs")
    require_intact(are_numbers([machine.b]), "b")
    if calibrated:
        require_intact(sigmoid and are_numbers([sigmoid.slope, sigmoid.intercept]), "calibration")
    else:
        require_intact(sigmoid is None, "calibration")


def _check_record(record: solver.TrainingRecord, model: solver.Model) -> None:
    part, n_support = "training record", [len(machine.support) for machine in model.machines]
    require_intact(record.n_rows is not None, part)
    for counts in (record.n_rows, record.n_bounded, record.n_errors):
        if counts is not None:
            require_intact(are_positions(counts, 2**53) and len(counts) == len(n_support), part)
    require_intact((record.n_rows >= np.maximum(1, 0 if model.basis else n_support)).all(), part)
    require_intact(record.n_bounded is None or (record.n_bounded <= n_support).all(), part)
    require_intact(record.n_errors is None or (record.n_errors <= record.n_rows).all(), part)
    require_intact(
        record.radius is None or (are_numbers([record.radius]) and record.radius >= 0), part
    )
    if (eigenvalues := record.eigenvalues) is not None:
        require_intact(are_floats(eigenvalues, min(eigenvalues.size, SAMPLE_ROWS)), part)
    if record.support_targets is not None:
        require_intact(are_floats(record.support_targets, len(model.support_rows)), part)
