"""The quadratic program, in signed variables β = sign·alpha:

    maximise  targetsᵀβ − ½ βᵀKβ
    subject to  lower ≤ β ≤ upper,  and within each group Σβ stays what it is at the start.

The *field* Kβ is the decision value without b, and the gradient `targets − Kβ` is each variable's
*pull*. β is optimal when each group has a *level* such that no variable that can rise pulls
above it and none that can fall pulls below it. With one group, that level is b.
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
    # Within rounding of a bound is on it.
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
    """A β with its field, per row and in float64."""

    beta: Floats
    field: Floats
    error: float = 0.0
    """The rounding that the field has gathered on its way here."""

    def scaled(self, factor: float) -> "Point":
        return Point(self.beta * factor, self.field * factor, self.error * factor)


@dataclass(frozen=True)
class Optimality:
    levels: tuple[float, ...]
    violation: float
    """LIBSVM's stopping measure: the highest pull that can rise less the lowest that can fall."""
    objective: float
    duality_gap: float


def optimality(program: Program, point: Point) -> Optimality:
    levels, violation, objective, gap = _figures(program, point.beta, point.field)
    return Optimality(tuple(levels.tolist()), violation, objective, gap)


@brief
def _figures(program: Program, beta: Floats, field: Floats) -> tuple[Floats, float, float, float]:
    pulls = np.empty(len(beta))
    objective = reach = 0.0
    for v, place in enumerate(program.place):
        pulls[v] = program.targets[v] - field[place]
        objective += beta[v] * (program.targets[v] - field[place] / 2)
        reach = max(reach, abs(beta[v]))
    levels, violation = np.empty(program.n_groups), 0.0
    for group in range(program.n_groups):
        inside = program.group == group
        levels[group], own = level(pulls, beta, program.lower, program.upper, inside)
        violation = max(violation, own)

    # Primal minus dual is what each variable would gain by following its pull to its bound.
    # Without bounds, the largest alpha stands in: the smallest C that admits this β.
    gap = 0.0
    for v, group in enumerate(program.group):
        excess = pulls[v] - levels[group]
        bound = program.upper[v] if excess > 0 else program.lower[v]
        gap += excess * ((np.sign(bound) * reach if np.isinf(bound) else bound) - beta[v])
    return levels, violation, objective, gap


@compiled
def level(
    pulls: Floats, beta: Floats, lower: Floats, upper: Floats, inside: Bools
) -> tuple[float, float]:
    """A group's level and its violation.

    The level is the mean pull of its free variables or, with none, the middle of its range.
    """
    top, bottom, free_sum, n_free = -np.inf, np.inf, 0.0, 0
    for v, pull in enumerate(pulls):
        can_rise, can_fall = inside[v] & (beta[v] < upper[v]), inside[v] & (beta[v] > lower[v])
        top = max(top, pull if can_rise else -np.inf)
        bottom = min(bottom, pull if can_fall else np.inf)
        free_sum += pull if can_rise & can_fall else 0.0
        n_free += can_rise & can_fall
    if n_free:
        return free_sum / n_free, top - bottom
    if np.isinf(top) or np.isinf(bottom):
        return (top if np.isfinite(top) else bottom if np.isfinite(bottom) else 0.0), 0.0
    return (top + bottom) / 2, top - bottom
