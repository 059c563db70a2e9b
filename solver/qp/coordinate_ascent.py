"""Dual coordinate ascent (Hsieh et al. 2008), which does most of a linear C-SVC's work on text.

With w = Σ β·x at hand, one variable's exact step costs two passes over its row and no kernel block.
One variable cannot keep Σβ = 0, so that is left to an augmented Lagrangian: a pass maximises

    targetsᵀβ − ½‖w‖² − b·Σβ − ½·penalty·(Σβ)²,

and then b grows by penalty·Σβ. The result is only a guess, which `Optimiser` audits and finishes.
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled, reordering
from solver.qp.optimiser import Optimiser, Watch
from solver.qp.program import Program, feasible, optimality
from solver.tiles import Tiles
from solver.tiles.linear import LinearTiles, weighted_sum
from solver.tiles.rows import Rows

_LEAST_ROWS = 128
_LEAST_WIDTH = 1024
"""A smaller problem is solved sooner on one kernel block."""
_PENALTY = 0.03
"""As a share of the mean ‖row‖²."""
_SHRINK_BEYOND = 0.4
"""A variable is set aside once this share of the violation holds it against its bound."""
_PASSES_PER_HALVING = 30
"""Any slower, and the rows are too far from orthogonal: the optimiser's pair steps do better."""
_ENTRIES_PER_CALL = 2e7
"""Read between two checks of the time limit."""

_STATUS = np.dtype(
    [(name, np.float64) for name in ("b", "total", "violation", "best")]
    + [(name, np.int64) for name in ("n_active", "passes", "best_pass", "steps")]
)


class _State(NamedTuple):
    beta: Floats
    w: Floats
    order: Ints
    """The variables, with the active ones first."""
    status: "np.ndarray[tuple[int], np.dtype[np.void]]"
    """One record, so that compiled code can change it. `total` is Σβ."""


def ascend(optimiser: Optimiser, tiles: Tiles, tol: float, watch: Watch) -> None:
    """Move a C-SVC's optimiser close to the optimum, if its rows are sparse and wider than long."""
    program, beta = optimiser.program, optimiser.point.beta
    if not isinstance(tiles, LinearTiles) or watch.max_steps is not None:
        return
    x, size = tiles.rows, len(beta)
    if not (x.sparse and size >= _LEAST_ROWS and x.n_features >= max(size, _LEAST_WIDTH)):
        return
    start = optimality(program, optimiser.point)
    penalty = _PENALTY * float(x.norms[program.rows].mean())
    if start.violation <= tol or not penalty > 0 or not np.isfinite(program.upper).all():
        return
    used = np.flatnonzero(beta)
    status = np.array([(start.multipliers[0], 0, start.violation, np.inf, size, 0, 0, 0)], _STATUS)
    w = weighted_sum(x, program.rows[used], beta[used])
    state = _State(beta.copy(), w, np.arange(size), status)
    while not watch.expired() and _passes(x, program, state, penalty, float(tol)):
        watch.progress(0.0)
    optimiser.steps += int(status["steps"][0])
    if np.isfinite(state.beta).all():
        optimiser.move_to(feasible(program, state.beta, [0.0]))


@compiled
def _passes(x: Rows, program: Program, state: _State, penalty: float, tol: float) -> bool:
    """Go on for a while, and return whether there is more to do."""
    status, read = state.status[0], 0
    while read < _ENTRIES_PER_CALL:
        _shuffle(state.order[: status["n_active"]], status["passes"])
        read += _one_pass(x, program, state, penalty)
        status["passes"] += 1
        status["b"] += penalty * status["total"]
        # One row will take up what is left of Σβ, which moves its gradient by Σβ·‖row‖².
        error = max(status["violation"], 2 * abs(status["total"]) * penalty / _PENALTY)
        if error < status["best"] / 2:
            status["best"], status["best_pass"] = error, status["passes"]
        if error <= tol / 2 or status["passes"] - status["best_pass"] > _PASSES_PER_HALVING:
            return False
    return True


@reordering
def _one_pass(x: Rows, program: Program, state: _State, penalty: float) -> int:
    """Step along each active variable in turn. Returns the number of entries read."""
    beta, w, order, status = state.beta, state.w, state.order, state.status[0]
    b, total, n_active = status["b"], status["total"], status["n_active"]
    firmly = _SHRINK_BEYOND * status["violation"]
    lowest = highest = 0.0
    at = read = 0
    while at < n_active:
        v = order[at]
        row = program.rows[v]
        first, last = np.uint64(x.starts[row]), np.uint64(x.starts[row + 1])
        f = 0.0
        for entry in range(first, last):
            f += w[x.columns[entry]] * x.values[entry]
        read += x.starts[row + 1] - x.starts[row]
        gradient = program.targets[v] - f - b - penalty * total
        if beta[v] != (program.upper[v] if gradient > 0 else program.lower[v]):
            lowest, highest = min(lowest, gradient), max(highest, gradient)
            moved = beta[v] + gradient / (x.norms[row] + penalty)
            moved = min(max(moved, program.lower[v]), program.upper[v])
            step, beta[v] = moved - beta[v], moved
            for entry in range(first, last):
                w[x.columns[entry]] += step * x.values[entry]
            total += step
            status["steps"] += 1
        elif abs(gradient) > firmly:
            n_active -= 1
            order[at], order[n_active] = order[n_active], v
            continue
        at += 1
    status["n_active"], status["total"], status["violation"] = n_active, total, highest - lowest
    return read


@compiled
def _shuffle(order: Ints, seed: int) -> None:
    """Fisher–Yates with a generator of its own, so that the result is the same on any thread."""
    random = np.uint64(seed + 1)
    for at in range(len(order) - 1, 0, -1):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((random >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
        order[at], order[other] = order[other], order[at]
