"""The outer loop: pick a working set, solve it, and carry its moves over to the other rows.

Rounds run in float32 for as long as its rounding is far below the violation, and see only the
variables that shrinking left. Both shortcuts are audited: the field of every row is brought up to
date in float64 before any verdict, so what is reported is true of the β that is returned.
"""

import math, os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Ints, Precision
from solver.model import Stop
from solver.qp.program import Point, Program
from solver.qp.selection import Survey, survey, working_set
from solver.qp.smo import smo
from solver.simd import padded
from solver.tiles import Tiles

P = dict(small=256, large=2048, free=1.0, old=0.5, inner=0.1, steps=8, recheck=10, trace=0)


@dataclass(frozen=True)
class Watch:
    """The caller's hold on a running fit."""

    expired: Callable[[], bool]
    progress: Callable[[float], None]


class Optimiser:
    """Moves `point` towards the optimum. `run` may be called again with a tighter tolerance."""

    def __init__(self, program: Program, tiles: Tiles, watch: Watch, start: Point) -> None:
        self.program, self.point, self.steps = program, start, 0
        self._tiles, self._watch = tiles, watch
        self._beta, self._field = start.beta.copy(), start.field.copy()
        self._chosen: Ints = np.empty(0, np.int64)
        self._rounding = {p: tiles.rounding(p) for p in (np.float32, np.float64)}
        self._precision: Precision = np.float32 if self._rounding[np.float32] < math.inf else np.float64
        self._drift = 0.0

    def run(self, tol: float) -> Stop:
        everything = np.arange(len(self._beta))
        state = survey(self.program, self._beta, self._field, everything)
        initial = state.violation
        best, since = initial, 0
        while True:
            if state.violation <= tol:
                return "converged" if self.noise() <= tol else "stalled"
            if self._watch.expired():
                return "time_limit"
            if since > 1e7:
                return "stalled"
            goal = 0.9 * tol
            if state.violation > 10 * P["recheck"] * tol:
                goal = P["recheck"] * tol
            while state.violation > max(goal, self._drift) and since <= 1e7 and not self._watch.expired():
                since += max(self._round(state, 0.8 * tol), 1000)
                state = survey(self.program, self._beta, self._field, state.active)
                if state.violation < 0.9 * best: best, since = state.violation, 0
            self._audit()
            state = survey(self.program, self._beta, self._field, everything)
            if P["trace"]: print("audit", state.violation, len(state.active))

    def noise(self) -> float:
        return self._rounding[np.float64] * _norm(self._beta)

    def _round(self, state: Survey, tol: float) -> int:
        program = self.program
        size = padded(int(min(max(P["small"], P["free"] * state.n_free), P["large"])))
        chosen = working_set(program, self._beta, self._field, state, self._chosen, size, int(size * P["old"]))
        places = program.place[chosen]
        rows = program.rows[places]
        pulls = program.targets[chosen] - self._field[places]
        pulls -= _levels(state)[program.group[chosen]]
        before = self._beta[chosen]
        after = before.copy()
        block = self._tiles.block(rows, self._precision)
        steps = smo(program, chosen, block, pulls, after, max(tol, P["inner"] * state.violation), int(P["steps"] * size))
        moved = np.flatnonzero(after != before)
        change = (after - before)[moved]
        error = self._rounding[self._precision] * _norm(change)
        if P["trace"]: print(f"viol {state.violation:.4f} active {len(state.active)} free {state.n_free} q {len(chosen)} steps {steps} moved {len(moved)} err {error:.1e} {self._precision.__name__}")
        if self._precision is np.float32 and not error < state.violation / 16:
            self._precision = np.float64
            return steps
        self._beta[chosen], self._chosen = after, chosen
        self._field[state.places] += self._tiles.product(
            program.rows[state.places], rows[moved], change, self._precision
        )
        self._drift = math.hypot(self._drift, error)
        self.steps += steps
        return steps

    def _audit(self) -> None:
        self.point = moved_to(self.program, self._tiles, self.point, self._beta.copy())
        self._field, self._drift = self.point.field.copy(), 0.0


def moved_to(program: Program, tiles: Tiles, point: Point, beta: Floats) -> Point:
    """The point at `beta`. Its field costs one kernel row per coefficient that differs."""
    change = program.per_row(beta - point.beta)
    moved = np.flatnonzero(change)
    shift = tiles.product(program.rows, program.rows[moved], change[moved], np.float64)
    return Point(beta, point.field + shift)


def _levels(state: Survey) -> Floats:
    return np.array([(t + b) / 2 if t > b else 0.0 for t, b in zip(state.top.tolist(), state.bottom.tolist())])


def _norm(vector: Floats) -> float:
    return math.sqrt(np.square(vector).sum())
