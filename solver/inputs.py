"""Validation of the caller's input. The compiled loops check nothing themselves."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from solver.arrays import Floats, Matrix, csr_array
from solver.errors import SolverError
from solver.kernels import Precomputed
from solver.learners import Classifier, Learner, OneClass

_LARGEST = 1e100
"""The largest target or bound, so that the optimiser can square them without overflow."""
_Rule = tuple[Callable[[float], bool], str]
_POSITIVE: _Rule = (lambda value: 0 < value < math.inf, "positive")
_RULES: dict[str, _Rule] = {
    "C": (lambda value: 0 < value <= _LARGEST, f"positive and at most {_LARGEST:g}"),
    "tol": _POSITIVE,
    "gamma": _POSITIVE,
    "nu": (lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "epsilon": (lambda value: 0 <= value <= _LARGEST, f"between 0 and {_LARGEST:g}"),
    "degree": (lambda value: 1 <= value < 2**31 and value == int(value), "a whole number from 1"),
    "coef0": (math.isfinite, "finite"),
}


def checked_matrix(x: Matrix, n_features: int | None = None) -> Matrix:
    if isinstance(x, np.ndarray) or not hasattr(x, "tocsr"):
        x = values = np.asarray(x, np.float64)
    else:
        x = (x if isinstance(x, csr_array) else csr_array(x)).astype(np.float64, copy=False)
        values = x.data
    if x.ndim != 2:
        raise SolverError("The features must be a matrix with one row per example.")
    if n_features not in (None, x.shape[1]):
        raise SolverError(f"The model takes {n_features} features, not {x.shape[1]}.")
    if not np.isfinite(values).all():
        raise SolverError("The features hold NaN or infinity: fill in or drop those values.")
    return x


def checked_inputs(
    learners: Sequence[Learner], x: Matrix, y: ArrayLike | None, weights: ArrayLike | None
) -> tuple[Matrix, Floats, Floats]:
    """`x`, the targets and the weights in float64."""
    tasks = {(isinstance(each, Classifier), isinstance(each, OneClass)) for each in learners}
    if len(tasks) != 1:
        raise SolverError("Give one learner or more, all for the same task.")
    classifies, one_class = tasks.pop()
    x, targets, weights = checked_rows(x, y, weights, labelled=not one_class)
    n_classes = count_classes(targets[weights > 0]) if classifies else 0
    for learner in learners:
        for name, value in (vars(learner) | vars(learner.kernel)).items():
            if name in _RULES and not _RULES[name][0](value):
                raise SolverError(f"{name} must be {_RULES[name][1]}, not {value}.")
        _check_class_weight(getattr(learner, "class_weight", None), n_classes)
    _check_precomputed(learners, x)
    return x, targets, weights


def checked_rows(
    x: Matrix, y: ArrayLike | None, weights: ArrayLike | None, labelled: bool = True
) -> tuple[Matrix, Floats, Floats]:
    x = checked_matrix(x)
    ones = np.ones(x.shape[0])
    targets = _per_row("target", y, len(ones)) if labelled else ones
    weights = ones if weights is None else _per_row("weight", weights, len(ones))
    if (weights < 0).any() or not weights.any():
        raise SolverError("Training needs a row of positive weight, and none of negative weight.")
    return x, targets, weights


def _per_row(name: str, values: ArrayLike | None, n_rows: int) -> Floats:
    array = np.array(values, np.float64)
    if array.shape != (n_rows,) or not (np.abs(array) <= _LARGEST).all():
        raise SolverError(f"Each of the {n_rows} rows needs a {name} within ±{_LARGEST:g}.")
    return array


def count_classes(targets: Floats) -> int:
    codes = np.unique(targets)
    if len(codes) < 2 or not np.array_equal(codes, np.arange(len(codes))):
        raise SolverError("Classes must be two or more, coded 0, 1, …, each with some weight.")
    return len(codes)


def _check_precomputed(learners: Sequence[Learner], x: Matrix) -> None:
    precomputed = [isinstance(learner.kernel, Precomputed) for learner in learners]
    if any(precomputed) and not all(precomputed):
        raise SolverError("The kernel must be precomputed for all learners or for none.")
    if any(precomputed) and x.shape[0] != x.shape[1]:
        raise SolverError(
            f"A precomputed kernel matrix must be square, not {x.shape[0]} × {x.shape[1]}."
        )


def _check_class_weight(class_weight: tuple[float, ...] | None, n_classes: int) -> None:
    if class_weight is not None and (
        len(class_weight) != n_classes or not all(0 < w <= _LARGEST for w in class_weight)
    ):
        raise SolverError(f"class_weight needs a positive number for all {n_classes} classes.")
