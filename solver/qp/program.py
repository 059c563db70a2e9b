"""The quadratic program, in signed variables β = sign·alpha:

    maximise  targetsᵀβ − ½ βᵀKβ
    subject to  lower ≤ β ≤ upper,  and within each group Σβ stays what it is at the start.

Kβ, named `k_beta`, is the decision value without b, and the gradient is `targets − Kβ`. Each
group's sum has a Lagrange multiplier. β is optimal when no variable that can rise has a gradient
above its group's multiplier, and none that can fall has one below it. With one group, the
multiplier is b.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.jit import brief, compiled


class Program(NamedTuple):
    rows: Ints
    """The rows of K in use. Variable v is on `rows[place[v]]`; regression puts two on each."""
    place: Ints
    targets: Floats
    lower: Floats
    upper: Floats
    group: Ints
    n_groups: int

    def per_row(self, beta: Floats) -> Floats:
        """The coefficient of each of `rows` in the decision function."""
        if len(beta) == len(self.rows):
            return beta
        return np.asarray(np.bincount(self.place, beta, len(self.rows)), np.float64)

    def per_variable(self, coefficients: Floats) -> Floats:
        """The β with these coefficients and at most one non-zero on each row."""
        if len(self.place) == len(self.rows):
            return coefficients
        return np.concatenate((coefficients.clip(min=0), coefficients.clip(max=0)))


def signed_program(
    rows: Ints, signs: Floats, targets: Floats, limits: Floats, split_by_sign: bool = False
) -> Program:
    """The program with 0 ≤ alpha ≤ `limits`, its variables running through `rows` once or twice."""
    return Program(
        rows=rows,
        place=np.arange(len(signs)) % len(rows),
        targets=targets,
        lower=np.where(signs < 0, -limits, 0.0),
        upper=np.where(signs > 0, limits, 0.0),
        group=((signs < 0) & split_by_sign).astype(np.int64),
        n_groups=2 if split_by_sign else 1,
    )


def feasible(program: Program, guess: Floats, totals: Sequence[float]) -> Floats:
    """A β near `guess` that is within the bounds, and whose groups sum to `totals`."""
    beta = guess.clip(program.lower, program.upper)
    # Put a variable that is within rounding error of a bound exactly on it.
    for bound in (program.lower, program.upper):
        np.copyto(beta, bound, where=np.abs(beta - bound) < 1e-14 * np.abs(beta))
    for group, total in enumerate(totals):
        members = np.flatnonzero(program.group == group)
        own, lower, upper = beta[members], program.lower[members], program.upper[members]
        need = total - own.sum()
        if abs(need) <= 1e-14 * np.abs(own).sum():
            continue
        # Free variables make up the difference first, and those at zero last.
        order = np.argsort(1 * (own == 0) + ((own == lower) | (own == upper)), kind="stable")
        own, bound = own[order], (upper if need > 0 else lower)[order]
        room = np.minimum(np.abs(bound - own), abs(need))
        taken = np.clip(abs(need) - (np.cumsum(room) - room), 0, room)
        beta[members[order]] = np.where(
            taken == np.abs(bound - own), bound, own + np.copysign(taken, need)
        )
    return np.asarray(beta)


@dataclass(frozen=True, eq=False)
class Point:
    """A β together with Kβ, which has one float64 entry per row."""

    beta: Floats
    k_beta: Floats
    error: float = 0.0
    """The rounding error that the updates have accumulated in `k_beta`."""

    def scaled(self, factor: float) -> "Point":
        return Point(self.beta * factor, self.k_beta * factor, self.error * factor)


@dataclass(frozen=True)
class Optimality:
    multipliers: tuple[float, ...]
    violation: float
    """LIBSVM's stopping measure: max gradient where β can rise − min gradient where β can fall."""
    objective: float
    duality_gap: float


def optimality(program: Program, point: Point) -> Optimality:
    multipliers, violation, objective, gap = _figures(program, point.beta, point.k_beta)
    return Optimality(tuple(multipliers.tolist()), violation, objective, gap)


@brief
def _figures(program: Program, beta: Floats, k_beta: Floats) -> tuple[Floats, float, float, float]:
    gradient = np.empty(len(beta))
    objective = largest_alpha = 0.0
    for v, place in enumerate(program.place):
        gradient[v] = program.targets[v] - k_beta[place]
        objective += beta[v] * (program.targets[v] - k_beta[place] / 2)
        largest_alpha = max(largest_alpha, abs(beta[v]))
    multipliers, violation = np.empty(program.n_groups), 0.0
    for group in range(program.n_groups):
        inside = program.group == group
        multipliers[group], own = multiplier(gradient, beta, program.lower, program.upper, inside)
        violation = max(violation, own)

    # Primal minus dual is what each variable would gain by following its gradient to its bound.
    # An infinite bound is replaced by the largest alpha, the smallest C that admits this β.
    gap = 0.0
    for v, group in enumerate(program.group):
        excess = gradient[v] - multipliers[group]
        bound = program.upper[v] if excess > 0 else program.lower[v]
        gap += excess * ((np.sign(bound) * largest_alpha if np.isinf(bound) else bound) - beta[v])
    return multipliers, violation, objective, gap


@compiled
def multiplier(
    gradient: Floats, beta: Floats, lower: Floats, upper: Floats, inside: Bools
) -> tuple[float, float]:
    """A group's Lagrange multiplier and its violation.

    The multiplier is the mean gradient of the free variables or, with none, the middle of the
    range that the bounded ones allow.
    """
    top, bottom, free_sum, n_free = -np.inf, np.inf, 0.0, 0
    for v, own in enumerate(gradient):
        can_rise, can_fall = inside[v] & (beta[v] < upper[v]), inside[v] & (beta[v] > lower[v])
        top = max(top, own if can_rise else -np.inf)
        bottom = min(bottom, own if can_fall else np.inf)
        free_sum += own if can_rise & can_fall else 0.0
        n_free += can_rise & can_fall
    if n_free:
        return free_sum / n_free, top - bottom
    if np.isinf(top) or np.isinf(bottom):
        return (top if np.isfinite(top) else bottom if np.isfinite(bottom) else 0.0), 0.0
    return (top + bottom) / 2, top - bottom
