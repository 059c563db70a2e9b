"""The figures that diagnostics need from the training rows, recorded at training time."""

from dataclasses import dataclass

import numpy as np

from solver.arrays import Bools, Floats, Ints, Matrix, submatrix
from solver.blas import serial_blas
from solver.kernels import Precomputed
from solver.learners import HardMargin, Learner, NuSVC, OneClass
from solver.model import Machine, Model
from solver.theory.mercer import is_semidefinite, spectrum
from solver.theory.radius import enclosing_radius
from solver.threads import Team


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    n_rows: Ints
    """The training rows of each machine. Every row counts once, whatever its weight."""
    n_bounded: Ints | None = None
    """The support vectors at their bound, for each machine of an SVM."""
    n_errors: Ints | None = None
    """A classifying network's errors per output. An SVM's are found among its support vectors."""
    eigenvalues: Floats | None = None
    radius: float | None = None
    """The radius of one ball around all rows, which serves every machine."""
    support_targets: Floats | None = None
    """A regression's targets at its support vectors."""
    support_decisions: Floats | None = None
    """f at each machine's support vectors, end to end, if the kernel is precomputed."""


def record_training(
    learner: Learner,
    model: Model,
    x: Matrix,
    y: Floats | Ints | None,
    weights: Floats,
    threads: int = 1,
) -> TrainingRecord:
    """The record, from the arguments and result of a `fit` whose rows all have positive weight."""
    n_rows, n_bounded = count_rows(learner, model, y, weights)
    eigenvalues, radius = spectrum(model.kernel, x), None
    precomputed = isinstance(model.kernel, Precomputed)
    if model.n_classes and not precomputed and is_semidefinite(model.kernel, eigenvalues):
        with Team(threads) as team:
            radius = enclosing_radius(model.kernel, x, team)
    regression = model.scheme == "regression"
    return TrainingRecord(
        n_rows=n_rows,
        n_bounded=n_bounded,
        eigenvalues=eigenvalues,
        radius=radius,
        support_targets=np.asarray(y, np.float64)[model.support_rows] if regression else None,
        support_decisions=_support_decisions(model, x) if precomputed else None,
    )


def count_rows(
    learner: Learner, model: Model, y: Floats | Ints | None, weights: Floats
) -> tuple[Ints, Ints]:
    """Each machine's training rows, and its support vectors at their bound."""
    codes = np.asarray(y, np.int64) if model.n_classes else np.zeros(len(weights), np.int64)
    if model.class_weight:
        weights = weights * np.array(model.class_weight)[codes]
    sizes, masses = np.bincount(codes), np.bincount(codes, weights)
    support_weights = weights[model.support_rows]

    def n_bounded(machine: Machine) -> int:
        cost = _cost(learner, machine, masses[_classes(machine)].sum())
        return int(at_bound(machine.alphas, cost * support_weights[machine.support]).sum())

    n_rows = np.array([sizes[_classes(machine)].sum() for machine in model.machines])
    return n_rows, np.array([n_bounded(machine) for machine in model.machines])


def _support_decisions(model: Model, x: Matrix) -> Floats:
    def of(machine: Machine) -> Floats:
        rows = model.support_rows[machine.support]
        return submatrix(x, rows, rows) @ (machine.alphas * machine.signs) + machine.b

    with serial_blas():
        return np.concatenate([of(machine) for machine in model.machines])


def at_bound(alphas: Floats, bounds: Floats | float) -> Bools:
    return alphas >= bounds * (1 - 1e-9)


def _classes(machine: Machine) -> list[int] | slice:
    if machine.positive is None or machine.negative is None:
        return slice(None)
    return [machine.positive, machine.negative]


def _cost(learner: Learner, machine: Machine, mass: float) -> float:
    """The bound on alpha at weight 1."""
    match learner:
        case HardMargin():
            return np.inf
        case OneClass():
            return 1.0
        case NuSVC():
            # Σα was ν·mass before the model was divided by its margin.
            return float(machine.alphas.sum() / (learner.nu * mass))
        case _:
            return learner.C
