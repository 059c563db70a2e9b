"""A Cholesky factor H = UᵀU that gains and loses a variable in O(size²).

U is the upper triangle of the leading `size` × `size` corner of its array.
"""

import math

from solver.arrays import Floats
from solver.jit import reordering


@reordering
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@reordering
def add_multiple(out: Floats, factor: float, vector: Floats) -> None:
    for k in range(len(out)):
        out[k] += factor * vector[k]


@reordering
def solve_lower(u: Floats, x: Floats) -> None:
    """x ← U⁻ᵀx"""
    for k in range(len(x)):
        x[k] /= u[k, k]
        add_multiple(x[k + 1 :], -x[k], u[k, k + 1 : len(x)])


@reordering
def solve_upper(u: Floats, x: Floats) -> None:
    """x ← U⁻¹x"""
    for k in range(len(x) - 1, -1, -1):
        x[k] = (x[k] - dot(x[k + 1 :], u[k, k + 1 : len(x)])) / u[k, k]


@reordering
def append(u: Floats, column: Floats, diagonal: float) -> float:
    """Write the factor of H with one more `column`, which is overwritten.

    Returns the new pivot squared; the longer factor is valid only if that is positive.
    """
    size = len(column)
    solve_lower(u, column)
    pivot = diagonal - dot(column, column)
    for k in range(size):
        u[k, size] = column[k]
    u[size, size] = math.sqrt(abs(pivot))
    return pivot


@reordering
def remove(u: Floats, size: int, gone: int) -> None:
    """Drop a column, then rotate away the entries that this leaves below the diagonal."""
    for k in range(size):
        tail = u[k, max(gone, k - 1) : size]
        for at in range(len(tail) - 1):
            tail[at] = tail[at + 1]
    for k in range(gone, size - 1):
        above, below = u[k, k : size - 1], u[k + 1, k : size - 1]
        length = math.hypot(above[0], below[0])
        cos, sin = above[0] / length, below[0] / length
        for at in range(len(above)):
            a, b = above[at], below[at]
            above[at], below[at] = cos * a + sin * b, cos * b - sin * a
