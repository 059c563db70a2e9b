"""An active-set method for working sets on which SMO converges slowly.

A large C, unscaled features or a kernel of low rank make long narrow valleys, in which SMO
zigzags for millions of steps. Here all variables of a *basis* move at once, by a Newton step. A
variable that reaches its bound leaves the basis; after a full step, the worst violator enters.

Each group has an *anchor*, a free variable that makes up for the moves of the others. That keeps
Σβ, so the step is unconstrained, with the reduced gradient gradient_a − gradient_anchor and
H_ab = K_ab − K_a,anchor − K_anchor,b + K_anchor,anchor.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled, internal
from solver.qp import cholesky
from solver.qp.cholesky import add_multiple, dot
from solver.qp.selection import WorkingSet

_RIDGE = 1e-13
"""Added to H, relative to its diagonal, so that a flat direction gives a long step to a bound."""
_INDEPENDENT = 1e3
"""A variable counts as independent of the basis if its pivot is this many times the ridge."""
_STEPS_PER_VARIABLE = 8
"""More steps than this mean that rounding has made a cycle."""


class _State(NamedTuple):
    block: Floats
    gradient: Floats
    beta: Floats
    lower: Floats
    upper: Floats
    anchor: Ints
    """Per variable, its group's anchor."""
    basis: Ints
    factor: Floats


@compiled
def newton(
    subproblem: WorkingSet, block: Floats, beta: Floats, tol: float, budget: float, max_steps: int
) -> tuple[int, int]:
    """Improve `beta` until no pair violates by `tol`, or about `budget` multiply-adds are spent.

    It takes at most `max_steps`. Returns the number of steps and the size of the last basis.
    """
    n, lower, upper = len(beta), subproblem.lower, subproblem.upper
    gradient = subproblem.gradient.copy()
    for v in range(n):
        add_multiple(gradient, subproblem.beta[v] - beta[v], block[v, :n])
    anchor, basis = np.empty(n, np.int64), np.empty(n, np.int64)
    s = _State(block, gradient, beta, lower, upper, anchor, basis, np.empty((n, n + 1)))
    steps = size = 0
    new_anchors = True
    while budget > 0 and steps < min(max_steps, _STEPS_PER_VARIABLE * n):
        if new_anchors:
            _choose_anchors(s, subproblem.group)
            size = _enter_free(s)
            budget -= size**3 / 6
        length, blocker = _step(s, size)
        steps, budget = steps + 1, budget - size * (n + 2 * size)
        new_anchors = blocker >= 0 and anchor[blocker] == blocker
        if blocker < 0:
            v, violation = _worst_violator(s, size)
            if not (violation > tol / 2 and _enter(s, size, v) > 0):
                break
            size += 1
        elif not new_anchors:
            size = _leave(s, size, blocker)
        elif length == 0:
            break  # A group has no free variable to be its anchor.
    return steps, size


@internal
def _enter_free(s: _State) -> int:
    """Start the basis with the free variables that are independent of each other."""
    size = 0
    for v in range(len(s.beta)):
        if s.anchor[v] != v and s.lower[v] < s.beta[v] < s.upper[v]:
            size += _enter(s, size, v) > _INDEPENDENT
    return size


@internal
def _choose_anchors(s: _State, groups: Ints) -> None:
    """Anchor each group at its variable farthest from a bound: a new anchor needs a new factor."""
    anchors, room = np.zeros(2, np.int64), np.full(2, -1.0)
    for v, group in enumerate(groups):
        own = min(s.beta[v] - s.lower[v], s.upper[v] - s.beta[v])
        if own > room[group]:
            anchors[group], room[group] = v, own
    for v, group in enumerate(groups):
        s.anchor[v] = anchors[group]


@internal
def _enter(s: _State, size: int, v: int) -> float:
    """Prepare place `size` of the basis for `v`. Returns its pivot, in units of the ridge."""
    s.basis[size] = v
    own, anchors = s.block[v], s.block[s.anchor[v]]
    column = np.empty(size + 1)
    for k, a in enumerate(s.basis[: size + 1]):
        column[k] = (own[a] - anchors[a]) - (own[s.anchor[a]] - anchors[s.anchor[a]])
    ridge = _RIDGE * (abs(own[v]) + abs(anchors[s.anchor[v]])) + 1e-200
    return float(cholesky.append(s.factor, column[:size], column[size] + ridge) / ridge)


@internal
def _leave(s: _State, size: int, v: int) -> int:
    place = 0
    while s.basis[place] != v:
        place += 1
    cholesky.remove(s.factor, size, place)
    for k in range(place, size - 1):
        s.basis[k] = s.basis[k + 1]
    return size - 1


@internal
def _step(s: _State, size: int) -> tuple[float, int]:
    """Follow the Newton direction to its best point or to the first bound.

    Returns the step's length, and the variable that stopped it or −1.
    """
    n, reduced = len(s.beta), np.empty(size)
    for k, a in enumerate(s.basis[:size]):
        reduced[k] = s.gradient[a] - s.gradient[s.anchor[a]]
    cholesky.solve_lower(s.factor, reduced)
    slope = dot(reduced, reduced)
    cholesky.solve_upper(s.factor, reduced)
    direction, effect = np.zeros(n), np.zeros(n)
    for k, a in enumerate(s.basis[:size]):
        direction[a] = reduced[k]
        direction[s.anchor[a]] -= reduced[k]

    reach, blocker = np.inf, -1
    for v in range(n):
        if direction[v] != 0:
            add_multiple(effect, direction[v], s.block[v, :n])
            room = ((s.upper[v] if direction[v] > 0 else s.lower[v]) - s.beta[v]) / direction[v]
            if room < reach:
                reach, blocker = room, v
    # The ridge shortens the step, so use the true curvature, floored in case it is only rounding.
    length = slope / max(dot(direction, effect), 1e-3 * slope) if slope > 0 else 0.0
    if length < reach:
        blocker = -1
    length = min(length, reach)
    add_multiple(s.gradient, -length, effect)
    for v in range(n):
        s.beta[v] = min(max(s.beta[v] + length * direction[v], s.lower[v]), s.upper[v])
    if blocker >= 0:
        s.beta[blocker] = s.upper[blocker] if direction[blocker] > 0 else s.lower[blocker]
    return length, blocker


@internal
def _worst_violator(s: _State, size: int) -> tuple[int, float]:
    """The non-basic variable with the largest reduced gradient in a direction it can move."""
    violations = np.empty(len(s.beta))
    for v in range(len(s.beta)):
        excess = s.gradient[v] - s.gradient[np.uint64(s.anchor[v])]
        violations[v] = max(excess * (s.beta[v] < s.upper[v]), -excess * (s.beta[v] > s.lower[v]))
    for a in s.basis[:size]:
        violations[a] = 0
    worst = int(violations.argmax())
    return worst, violations[worst]
