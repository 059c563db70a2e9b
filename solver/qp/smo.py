"""Sequential minimal optimisation on one working set, whose kernel block is at hand.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005): i has the highest gradient
among the variables that can rise, and j maximises the gain (gradient_i − gradient_j)² / curvature
among those that can fall, with curvature = K_ii + K_jj − 2K_ij.
"""

import numpy as np

from solver.arrays import Floats, Reals
from solver.jit import compiled, inlined
from solver.qp.selection import WorkingSet
from solver.simd import aligned_zeros, largest, load, splat, store, tag_of, tagged, width

_EXCLUDED = 1e30
"""Subtracting this penalty from a variable's score rules it out without a branch."""
_OVERSHOOT, _OVERSHOOT_FROM = 1.3, 64
"""Going past each pair's optimum saves steps, as over-relaxation does in Gauss–Seidel. The first
steps do not, so that a problem of a few variables is solved exactly."""


@compiled
def smo(subproblem: WorkingSet, block: Reals, beta: Floats, tol: float, max_steps: int) -> int:
    """Improve `beta`, a copy of the subproblem's, until no pair violates by `tol`.

    Returns the number of steps.
    """
    size, eps = block.shape[1], np.finfo(block.dtype).eps
    lower, upper, groups = subproblem.lower, subproblem.upper, subproblem.group
    gradient, diagonal = aligned_zeros(size, block), aligned_zeros(size, block)
    no_rise = aligned_zeros(subproblem.n_groups * size, block)
    no_fall = aligned_zeros(subproblem.n_groups * size, block)
    no_rise[:], no_fall[:] = _EXCLUDED, _EXCLUDED
    for v in range(len(beta)):
        gradient[v], diagonal[v] = subproblem.gradient[v], block[v, v]
        no_rise[groups[v] * size + v] = 0 if beta[v] < upper[v] else _EXCLUDED
        no_fall[groups[v] * size + v] = 0 if beta[v] > lower[v] else _EXCLUDED

    # The groups alternate until none of them has a violating pair.
    i = j = steps = settled = first = 0
    step = 0.0
    while settled < subproblem.n_groups and steps < max_steps:
        first = size - first if subproblem.n_groups == 2 else 0
        i = _move_and_find_highest(block, i, j, step, gradient, no_rise, first)
        step, settled = 0.0, settled + 1
        if no_rise[first + i]:
            i = 0
            continue
        # Curvature is floored at rounding error, so a flat or concave pair steps to its bound.
        floor = eps * abs(diagonal[i]) + 1 / _EXCLUDED
        partner, violation = _find_partner(block, i, floor, diagonal, gradient, no_fall, first)
        if violation < tol or no_fall[first + partner] or gradient[partner] >= gradient[i]:
            continue
        j = partner
        curvature = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * block[i, j], floor)
        room_up, room_down = upper[i] - beta[i], beta[j] - lower[j]
        stretch = _OVERSHOOT if steps >= _OVERSHOOT_FROM else 1.0
        step = min(stretch * (gradient[i] - gradient[j]) / curvature, room_up, room_down)
        rounding = 1e-14 * step
        beta[i] = upper[i] if room_up - step <= rounding else beta[i] + step
        beta[j] = lower[j] if room_down - step <= rounding else beta[j] - step
        for v in (i, j):
            no_rise[first + v] = 0 if beta[v] < upper[v] else _EXCLUDED
            no_fall[first + v] = 0 if beta[v] > lower[v] else _EXCLUDED
        steps, settled = steps + 1, 0
    return steps


@inlined
def _move_and_find_highest(
    block: Reals, i: int, j: int, step: float, gradient: Reals, no_rise: Reals, first: int
) -> int:
    """Apply the last step to the gradient, and in the same pass find the next i."""
    size, highest = len(gradient), splat(gradient, -2 * _EXCLUDED)
    for at in range(0, size, width(gradient)):
        change = load(block, i * size + at) - load(block, j * size + at)
        moved = load(gradient, at) - change * step
        store(gradient, at, moved)
        highest = np.maximum(highest, tagged(moved - load(no_rise, first + at), at))
    # After an overflow the tag is arbitrary, so clamp it to the array.
    return min(int(tag_of(largest(highest))), size - 1)


@inlined
def _find_partner(
    block: Reals, i: int, floor: float, diagonal: Reals, gradient: Reals, no_fall: Reals, first: int
) -> tuple[int, float]:
    """The j with the largest gain, and the largest violation of any pair with i."""
    size, top, own = len(gradient), splat(gradient, gradient[i]), splat(gradient, diagonal[i])
    best = widest = splat(gradient, 0.0)
    for at in range(0, size, width(gradient)):
        violation = np.maximum(top - load(gradient, at) - load(no_fall, first + at), 0.0)
        curvature = own + load(diagonal, at) - 2.0 * load(block, i * size + at)
        best = np.maximum(best, tagged(violation * violation / np.maximum(curvature, floor), at))
        widest = np.maximum(widest, violation)
    return min(tag_of(largest(best)), size - 1), largest(widest)
