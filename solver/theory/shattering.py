"""Which labellings of a few points a kernel's hyperplanes can separate, decided exactly.

Labels y are separable if the linear program y_i·(w·φ(x_i) + b) ≥ 1 is feasible. By Farkas' lemma
it is infeasible just when a *dependence*, a λ ≠ 0 with Σ λ_i·φ(x_i) = 0 and Σλ = 0, has the sign
of y wherever it is not 0. The dependences of least support are the vertices of that dual program,
and all labellings share them. So they are listed once, in whole numbers, where no tolerance can
mistake a narrow margin for none.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from solver.arrays import Floats, Ints
from solver.errors import NeedsFeaturesError, SolverError
from solver.inputs import checked_matrix
from solver.kernels import Gaussian, Kernel, Linear, Polynomial, Precomputed, Sigmoid

MOST_POINTS = 12
HIGHEST_DEGREE = 12
"""The whole numbers grow with the degree, and degree 11 already shatters any 12 points."""
_DIGITS = 30
"""The digits kept of a column, from its largest value down. More would only cost time."""

_Vector: TypeAlias = list[int]


@dataclass(frozen=True, eq=False)
class Shattering:
    n_labellings: int
    n_separable: int
    counterexample: Ints | None
    """Labels of ±1 that cannot be separated; None if the points are shattered."""


def shatter(kernel: Kernel, points: Floats) -> Shattering:
    points = np.asarray(checked_matrix(points))
    n = len(points)
    if not 1 <= n <= MOST_POINTS or getattr(kernel, "degree", 1) > HIGHEST_DEGREE:
        raise SolverError(
            f"Shattering takes 1 to {MOST_POINTS} points, and a degree up to {HIGHEST_DEGREE}."
        )
    dependences = [[int(i == j) for j in range(n)] for i in range(n)]
    for condition in ([1] * n, *_feature_rows(kernel, points)):
        residuals = [sum(a * b for a, b in zip(condition, v, strict=True)) for v in dependences]
        dependences = _eliminate(dependences, residuals)

    # Bit i of a labelling says whether point i is positive.
    labellings = np.arange(2**n)
    inseparable = np.zeros(len(labellings), bool)
    for dependence in _of_least_support(dependences, 0):
        support = sum(1 << i for i, value in enumerate(dependence) if value)
        positive = sum(1 << i for i, value in enumerate(dependence) if value > 0)
        inseparable |= labellings & support == positive
    inseparable |= inseparable[::-1]  # Swapping the two classes changes nothing.
    first = np.where(inseparable.argmax() >> np.arange(n) & 1, 1, -1)
    return Shattering(2**n, int((~inseparable).sum()), first if inseparable.any() else None)


def _feature_rows(kernel: Kernel, points: Floats) -> list[_Vector]:
    """A matrix of whole numbers whose null space holds the λ with Σ λ_i·φ(x_i) = 0."""
    match kernel:
        case Gaussian():
            # A Gaussian's matrix is regular on distinct points, however ill-conditioned.
            return [[int(np.array_equal(p, q)) for q in points] for p in points]
        case Sigmoid(gamma, coef0):
            # Sum in a fixed order, so that equal or opposite points get equal or opposite rows.
            with np.errstate(over="ignore"):
                values = np.tanh(gamma * (points[:, None] * points).sum(axis=2) + coef0)
            return [[int(Fraction(value) * 2**128) for value in row] for row in values.tolist()]
        case Linear():
            degree, offset = 1, 0
        case Polynomial(_, degree, coef0):
            # Gamma, a coef0 other than 0 and each column's unit only scale the monomials.
            offset = int(coef0 != 0)
        case Precomputed():
            raise NeedsFeaturesError
    whole = np.array([_as_whole_numbers(column) for column in points.T], object)
    return list(((whole.T @ whole + offset) ** degree).tolist())


def _as_whole_numbers(column: Floats) -> _Vector:
    """Scale the values as written in decimal, so that 0.1, 0.2 and 0.3 are evenly spaced."""
    values = [Decimal(repr(value)) for value in column.tolist()]
    shift = _DIGITS - 1 - max(values, key=abs).adjusted()
    return _reduced([round(value.scaleb(shift)) for value in values])


def _reduced(vector: _Vector) -> _Vector:
    divisor = math.gcd(*vector) or 1
    return [value // divisor for value in vector]


def _eliminate(basis: list[_Vector], residuals: _Vector) -> list[_Vector]:
    """A basis of the combinations whose residual is 0."""
    pivot = next((k for k, residual in enumerate(residuals) if residual), None)
    if pivot is None:
        return basis
    return [
        _reduced(
            [residuals[pivot] * a - residual * b for a, b in zip(v, basis[pivot], strict=True)]
        )
        for k, (v, residual) in enumerate(zip(basis, residuals, strict=True))
        if k != pivot
    ]


def _of_least_support(basis: list[_Vector], first: int) -> Iterator[_Vector]:
    """Force entries from `first` on to 0, in every way, until one direction is left."""
    if len(basis) <= 1:
        yield from basis
        return
    for entry in range(first, len(basis[0]) - len(basis) + 2):
        if any(residuals := [vector[entry] for vector in basis]):
            yield from _of_least_support(_eliminate(basis, residuals), entry + 1)
