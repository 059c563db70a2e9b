"""A small program's ordinary rounds in one compiled call.

Such a round is over sooner than Python sets it up, and Python holds the GIL meanwhile, so many
small machines would gain little from threads. Whatever is not ordinary is left to `Optimiser`.
"""

import math
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled
from solver.qp.program import Program
from solver.qp.selection import Survey, survey, working_set
from solver.qp.smo import smo
from solver.simd import aligned_zeros, width
from solver.tiles.formulas import Formula
from solver.tiles.loops import kernel_block, kernel_product
from solver.tiles.rows import Rows

_MOST_ROUNDS = 16
"""Between two checks of the time limit."""


class Rounds(NamedTuple):
    least_set_size: int
    largest_set_size: int
    steps_per_variable: int
    max_steps: int
    goal: float
    tol: float
    unit_error: float
    """The rounding error that a move of length 1 leaves in Kβ."""


@compiled
def quick_rounds(
    formula: Formula,
    x: Rows,
    program: Program,
    beta: Floats,
    k_beta: Floats,
    state: Survey,
    rounds: Rounds,
) -> tuple[Survey, Ints, int, float]:
    """Run rounds in float32, in place, until an audit is due, SMO is slow or rounding matters.

    Returns the last survey and working set, the steps, and the error added to Kβ.
    """
    last, steps, drift, lanes = np.empty(0, np.int64), 0, 0.0, width(x.values)
    for turn in range(1, _MOST_ROUNDS + 1):
        if state.violation <= max(0.9 * rounds.tol, drift):
            break
        size = min(max(rounds.least_set_size, state.n_free * 3 // 2), rounds.largest_set_size)
        own = working_set(program, beta, k_beta, state, last, size + -size % lanes, turn)
        n, solved = len(own.rows), own.beta.copy()
        block = aligned_zeros(n * (n + -n % lanes), x.values).reshape(n, n + -n % lanes)
        # Plain constants would make Numba compile `kernel_block` once more, just for them.
        column, mirror = int(np.int64(0)), bool(np.bool_(True))
        kernel_block(formula, x, own.rows, x, own.rows, block, column, mirror)
        most_steps = min(rounds.steps_per_variable * block.shape[1], rounds.max_steps - steps)
        goal = max(0.8 * rounds.tol, rounds.goal * state.violation)
        taken = smo(own, block, solved, goal, most_steps)

        rows, change, n_moved, squares = np.empty(n, np.int64), np.empty(n), 0, 0.0
        for k in range(n):
            rows[n_moved], change[n_moved] = own.rows[k], solved[k] - own.beta[k]
            squares += change[n_moved] ** 2
            n_moved += solved[k] != own.beta[k]
        error = rounds.unit_error * math.sqrt(squares)
        if not 0 < error < state.violation / 16:
            break
        for k, v in enumerate(own.variables):
            beta[v] = solved[k]
        targets, update = np.empty_like(state.places), np.zeros(len(state.places))
        for k, place in enumerate(state.places):
            targets[k] = program.rows[place]
        kernel_product(formula, x, rows[:n_moved], change[:n_moved], targets, update)
        for k, place in enumerate(state.places):
            k_beta[place] += update[k]
        state, last = survey(program, beta, k_beta, state.active, 0.0), own.variables
        steps, drift = steps + taken, math.hypot(drift, error)
        if taken == most_steps:
            break
    return state, last, steps, drift
