"""Dual coordinate ascent (Hsieh et al. 2008), which does most of a linear C-SVC's work.

With w = Σ β·x at hand, one variable's exact step costs two passes over its row and no kernel block.
One variable cannot keep Σβ = 0, so that is left to an augmented Lagrangian: a pass maximises

    targetsᵀβ − ½‖w‖² − b·Σβ − ½·penalty·(Σβ)²,

and then b grows by penalty·Σβ. The result is only a guess, which `Optimiser` audits and finishes.
"""

import sys
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled, internal, reordering
from solver.qp.optimiser import Optimiser, Watch
from solver.qp.program import Optimality, Point, Program, feasible, optimality
from solver.tiles import Tiles
from solver.tiles.linear import LinearTiles, weighted_sum
from solver.tiles.rows import Rows

_LEAST_ROWS = 128
_LEAST_WIDTH = 1024
"""A smaller problem is solved sooner on one kernel block."""
_PENALTY = 0.03
"""As a share of the mean ‖row‖²."""
_OVERSHOOT = 1.3
"""Successive over-relaxation: on text, steps this much longer save a quarter of the passes."""
_BOLDLY, _WARILY = 0.03, 0.6
"""A variable is set aside once this share of the violation holds it against its bound."""
_ROUGH_GOAL = 0.05
_MOST_ROUNDS = 6
_PASSES_PER_HALVING = 30
"""Any slower, and the rows are too far from orthogonal: the optimiser's pair steps do better."""
_FINE_GOAL = 0.15
"""As a share of `tol`. The last passes are cheap, and each lowers the primal objective."""
_LEAST_TALL_ROWS = 4096
_SORTING_ROUNDS = ((0.05, 15), (0.15, 20))
"""For tall problems: each round's share of the violation for shrinking, and its passes."""
_ENTRIES_PER_CALL = 2e7
"""Read between two checks of the time limit."""

_STATUS = np.dtype(
    [(name, np.float64) for name in ("b", "total", "violation", "error", "best")]
    + [(name, np.int64) for name in ("n_active", "passes", "best_pass", "steps")]
)


class _Settings(NamedTuple):
    penalty: float
    goal: float
    shrink: float
    most_passes: int


class _State(NamedTuple):
    beta: Floats
    w: Floats
    order: Ints
    """The variables, with the active ones first."""
    status: "np.ndarray[tuple[int], np.dtype[np.void]]"
    """One record, so that compiled code can change it. `total` is Σβ."""


def ascend(optimiser: Optimiser, tiles: Tiles, tol: float, watch: Watch) -> None:
    """Move a linear C-SVC's optimiser towards the optimum, if its shape suits coordinate ascent."""
    if not isinstance(tiles, LinearTiles) or watch.max_steps is not None:
        return
    x, program, size = tiles.rows, optimiser.program, len(optimiser.point.beta)
    penalty = _PENALTY * float(x.norms[program.rows].mean())
    if not (penalty > 0 and np.isfinite(program.upper).all()):
        return
    if x.sparse and size >= _LEAST_ROWS and x.n_features >= max(size, _LEAST_WIDTH):
        if optimality(program, optimiser.point).violation > tol:
            _converge(optimiser, x, penalty, _FINE_GOAL * float(tol), watch)
    elif size >= _LEAST_TALL_ROWS and not optimiser.point.beta.any():
        _sort_out(optimiser, x, penalty, watch)


def _converge(optimiser: Optimiser, x: Rows, penalty: float, tol: float, watch: Watch) -> None:
    """Rows like those of text are nearly orthogonal, so that single steps go all the way."""
    for _ in range(_MOST_ROUNDS):
        if optimality(optimiser.program, optimiser.point).violation <= tol or watch.expired():
            return
        # Far from the optimum, shrink boldly: the next audit finds the variables that it wronged.
        rough = not optimiser.point.beta.any()
        goal, shrink = (max(tol, _ROUGH_GOAL), _BOLDLY) if rough else (0.7 * tol, _WARILY)
        if not _round(optimiser, x, _Settings(penalty, goal, shrink, sys.maxsize), watch):
            break
    # Nearly equal rows of opposite classes, for one, need pair steps.
    optimiser.run(tol)


def _sort_out(optimiser: Optimiser, x: Rows, penalty: float, watch: Watch) -> None:
    """With more rows than columns, nearly all variables end at a bound. A few passes find which.

    The rest would take thousands of passes, so they are left to the optimiser.
    """
    start = optimiser.point
    for shrink, passes in _SORTING_ROUNDS:
        _round(optimiser, x, _Settings(penalty, _ROUGH_GOAL, shrink, passes), watch)
    if not optimality(optimiser.program, optimiser.point).objective > 0:
        optimiser.point = start


def _round(optimiser: Optimiser, x: Rows, settings: _Settings, watch: Watch) -> bool:
    """Run passes, and move the optimiser to their result. Returns whether they met the goal."""
    program = optimiser.program
    state = _start(x, program, optimiser.point, optimality(program, optimiser.point))
    while not watch.expired() and _passes(x, program, state, settings):
        watch.progress(0.0)
    optimiser.steps += int(state.status["steps"][0])
    if not np.isfinite(state.beta).all():
        return False
    optimiser.move_to(feasible(program, state.beta, [0.0]))
    return bool(state.status["error"][0] <= settings.goal)


def _start(x: Rows, program: Program, point: Point, figures: Optimality) -> _State:
    beta, b, violation = point.beta.copy(), figures.multipliers[0], figures.violation
    gradient = program.targets - point.k_beta - b
    blocked = beta == np.where(gradient > 0, program.upper, program.lower)
    idle = blocked & (np.abs(gradient) > _WARILY * violation)
    status = np.zeros(1, _STATUS)
    status[["b", "violation", "best", "n_active"]] = b, violation, np.inf, np.count_nonzero(~idle)
    used = np.flatnonzero(beta)
    w = weighted_sum(x, program.rows[used], beta[used])
    return _State(beta, w, np.argsort(idle, kind="stable"), status)


@compiled
def _passes(x: Rows, program: Program, state: _State, settings: _Settings) -> bool:
    """Go on for a while, and return whether there is more to do."""
    status, read, penalty = state.status[0], 0, settings.penalty
    while read < _ENTRIES_PER_CALL:
        _shuffle(state.order[: status["n_active"]], status["passes"])
        read += _one_pass(x, program, state, penalty, settings.shrink)
        status["passes"] += 1
        status["b"] += penalty * status["total"]
        # One row will take up what is left of Σβ, which moves its gradient by Σβ·‖row‖².
        error = max(status["violation"], 2 * abs(status["total"]) * penalty / _PENALTY)
        status["error"] = error
        if error < status["best"] / 2:
            status["best"], status["best_pass"] = error, status["passes"]
        slow = status["passes"] - status["best_pass"] > _PASSES_PER_HALVING
        if error <= settings.goal or slow or status["passes"] >= settings.most_passes:
            return False
    return True


@reordering
def _one_pass(x: Rows, program: Program, state: _State, penalty: float, shrink: float) -> int:
    """Step along each active variable in turn. Returns the number of entries read."""
    beta, w, order, status = state.beta, state.w, state.order, state.status[0]
    b, total, n_active = status["b"], status["total"], status["n_active"]
    firmly = shrink * status["violation"]
    lowest = highest = 0.0
    at = read = 0
    while at < n_active:
        v = order[at]
        row = program.rows[v]
        first, last = np.uint64(x.starts[row]), np.uint64(x.starts[row + 1])
        f = 0.0
        for entry in range(first, last):
            f += w[x.columns[entry] if x.sparse else entry - first] * x.values[entry]
        read += x.starts[row + 1] - x.starts[row]
        gradient = program.targets[v] - f - b - penalty * total
        if beta[v] != (program.upper[v] if gradient > 0 else program.lower[v]):
            lowest, highest = min(lowest, gradient), max(highest, gradient)
            moved = beta[v] + _OVERSHOOT * gradient / (x.norms[row] + penalty)
            moved = min(max(moved, program.lower[v]), program.upper[v])
            step, beta[v] = moved - beta[v], moved
            for entry in range(first, last):
                w[x.columns[entry] if x.sparse else entry - first] += step * x.values[entry]
            total += step
            status["steps"] += 1
        elif abs(gradient) > firmly:
            n_active -= 1
            order[at], order[n_active] = order[n_active], v
            continue
        at += 1
    status["n_active"], status["total"], status["violation"] = n_active, total, highest - lowest
    return read


@internal
def _shuffle(order: Ints, seed: int) -> None:
    """Fisher–Yates with a generator of its own, so that the result is the same on any thread."""
    random = np.uint64(seed + 1)
    for at in range(len(order) - 1, 0, -1):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((random >> np.uint64(32)) * np.uint64(at + 1)) >> np.uint64(32)
        order[at], order[other] = order[other], order[at]
