"""The outer loop: pick a working set, solve it, and carry its moves over to the other rows.

Rounds run in float32 for as long as its rounding is far below the violation, and see only the
variables that shrinking left. Before the optimiser stops, an *audit* brings Kβ up to date in
float64, so what is reported is true of the β that is returned.

Where only nearby rows interact, a set drawn from everywhere would hold few that do. Rounds then
stay within a *window* of nearby variables, whose moves reach the others when it is left.
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.model import Stop
from solver.qp.audit import Screen, audited
from solver.qp.newton import newton
from solver.qp.program import Point, Program
from solver.qp.quick_rounds import Rounds, quick_rounds
from solver.qp.selection import Survey, WorkingSet, survey, working_set
from solver.qp.shelf import Shelf
from solver.qp.smo import smo
from solver.qp.windows import WINDOW_SIZE, window
from solver.simd import padded
from solver.tiles import Tiles, for_one_descent
from solver.tiles.direct import DirectTiles
from solver.tiles.local import LocalTiles


class _RoundSettings(NamedTuple):
    set_size: int
    """The least size of a working set. Sets grow with the number of free variables."""
    goal: float
    """A round ends at this share of the violation, when the variables outside it matter more."""


_LARGE_ROUNDS = _RoundSettings(set_size=768, goal=0.15)
_SMALL_ROUNDS = _RoundSettings(set_size=256, goal=0.01)
"""A small program takes fewer, longer rounds, because setting one up costs more than its steps."""
_SMALL_PROGRAM = 4096
_LARGEST_SET_SIZE = 1984
"""Not a power of two, at which a block's rows would compete for the same cache lines."""
_WINDOW_ROUND_GOAL = 0.03
_WINDOW_GOAL, _ROUNDS_PER_WINDOW = 0.1, 8
"""A window is left at this share of its first violation, or after this many rounds."""
_BOLDNESS, _BOLD_GOAL, _BOLD_AIM = 0.35, 0.25, 0.05
"""A screened fit's first descent also shrinks mild violators, takes shorter rounds, and ends at
this share of its violation. Catching up costs less than following those rows all the way."""
_SMO_STEPS_PER_VARIABLE = 8
_LEAST_PATIENCE = 30
_NEWTON_BUDGET = 2e9
"""The multiply-adds that Newton steps may spend between two checks of the time limit."""


@dataclass(frozen=True)
class Watch:
    """How a caller stops a running fit and follows its progress."""

    expired: Callable[[], bool]
    progress: Callable[[float], None]
    max_steps: int | None = None

    def steps_left(self, steps: int) -> int:
        return sys.maxsize if self.max_steps is None else max(0, self.max_steps - steps)

    def after(self, steps: int) -> "Watch":
        """The watch for a second optimiser, when the first took `steps`."""
        return replace(self, max_steps=self.steps_left(steps))


class _StallCounter:
    """Counts the violations seen since the last one that was 10% below the lowest before it."""

    def __init__(self) -> None:
        self.lowest, self.idle = math.inf, 0

    def note(self, violation: float) -> None:
        self.idle += 1
        if violation < 0.9 * self.lowest:
            self.lowest, self.idle = violation, 0


class Optimiser:
    """Moves `point` towards the optimum. `run` may be called again with a tighter tolerance."""

    def __init__(self, program: Program, tiles: Tiles, watch: Watch, start: Point) -> None:
        self.program, self.point, self.steps = program, start, 0
        self._tiles, self._descent_tiles, self._watch = tiles, tiles, watch
        self._precision: Precision = tiles.least_precision
        self._last_set: Ints = np.empty(0, np.int64)
        self._rounds = self._slow_steps = 0
        self._rank_share, self._was_slow = 1.0, False
        self._screen: Screen | None = None
        self._drift = 0.0
        """The error that rounds have added to Kβ since the last audit."""
        self._settings = _SMALL_ROUNDS if len(start.beta) <= _SMALL_PROGRAM else _LARGE_ROUNDS

    def run(self, tol: float) -> Stop:
        """Go on until the violation is at most `tol`, time is up, or progress ends."""
        everything = np.arange(len(self.point.beta))
        audits, stuck = _StallCounter(), False
        while True:
            beta, k_beta = self.point.beta.copy(), self.point.k_beta.copy()
            state = survey(self.program, beta, k_beta, everything, 0.0)
            audits.note(state.violation)
            rounding_error = self.rounding_error()
            if max(state.violation, rounding_error) <= tol:
                return "converged"
            if self._must_stop():
                return "time_limit"
            if stuck or state.violation <= rounding_error or audits.idle > 100:
                return "stalled"
            self._drift = 0.0
            if self._screen:
                stuck = not self._descend_for_all(beta, k_beta, state, tol)
                self.point = self._screen.audit(self.point, beta, k_beta, self._drift)
            else:
                stuck = not self._descend(beta, k_beta, state, tol)
                self.move_to(beta)

    def screen(self) -> None:
        """From β = 0, let audits leave the rows far from the margin in float32, if that pays."""
        tiles, single = self._tiles, self._precision is np.float32
        if single and self._settings is _LARGE_ROUNDS and type(tiles) is DirectTiles:
            self._screen = Screen(self.program, tiles)

    def move_to(self, beta: Floats) -> None:
        """Set `point`, with Kβ in float64 for every row."""
        if self._screen:
            self._screen, self.point = None, replace(self.point, error=math.inf)
        self.point = Point(beta, *audited(self.program, self._tiles, self.point, beta, slice(None)))

    def rounding_error(self) -> float:
        """The rounding error of Kβ in float64. A smaller violation cannot be measured."""
        return self.point.error

    def _must_stop(self) -> bool:
        return self._watch.steps_left(self.steps) == 0 or self._watch.expired()

    def _descend(
        self,
        beta: Floats,
        k_beta: Floats,
        state: Survey,
        tol: float,
        shelf: Shelf | None = None,
        boldly: bool = False,
    ) -> bool:
        """Run rounds on the active variables, in place, until an audit is due. False if stuck."""
        rounds, first = _StallCounter(), state.violation
        self._descent_tiles = for_one_descent(self._tiles)
        state = self._start_quickly(beta, k_beta, state, tol)
        # Aim a little below `tol`, so that rounding does not fail the audit.
        aim = max(0.9 * tol, boldly * _BOLD_AIM * first)
        goal, boldness = (_BOLD_GOAL, _BOLDNESS) if boldly else (self._settings.goal, 0.0)
        moving = True
        while moving and state.violation > max(aim, self._drift) and not self._must_stop():
            if boldly and self._was_slow:
                break  # Slow steps are too dear to spend on a set that may lack variables.
            if shelf:
                state = shelf.follow(state, beta)
            if isinstance(self._tiles, LocalTiles) and len(state.active) > WINDOW_SIZE:
                nearby = window(self.program, beta, k_beta, state, self._tiles)
                rows, change = self._solve_window(beta, k_beta.copy(), nearby, tol)
            else:
                rows, change = self._round(beta, k_beta, state, goal, tol)
            state = self._carry_over(beta, k_beta, state, rows, change, boldness)
            error = self._tiles.rounding(rows, change, self._precision)
            self._drift = math.hypot(self._drift, error)
            rounds.note(state.violation)
            patience = self._patience(len(state.active), rounds.idle, tol)
            moving = len(rows) > 0 and rounds.idle <= patience
            self._report(max(rounds.lowest, tol) / tol, first / tol)
        self._descent_tiles = self._tiles
        return moving

    def _descend_for_all(self, beta: Floats, k_beta: Floats, state: Survey, tol: float) -> bool:
        """As `_descend`, but the rows set aside catch up, and rejoin if they violate."""
        everything = np.arange(len(beta))
        while True:
            shelf, boldly = Shelf(self.program), self.steps == 0
            moving = self._descend(beta, k_beta, state, tol, shelf, boldly)
            shelf.catch_up(self._tiles, beta, k_beta, self._precision)
            before, state = state, survey(self.program, beta, k_beta, everything, 0.0)
            gained = boldly or state.violation < before.violation
            done = not state.violation > max(0.9 * tol, self._drift) or self._must_stop()
            if done or not (moving and gained):
                return moving

    def _patience(self, n_active: int, idle: int, tol: float) -> int:
        """How many rounds may pass without a fall of the violation.

        It falls only once most variables are at a bound, so ordinarily very many. But where
        rounding error would exceed `tol` at the bounds, waiting for them leads nowhere.
        """
        if idle > _LEAST_PATIENCE and tol < self._rounding_at_bounds < math.inf:
            return _LEAST_PATIENCE + 4 * n_active // self._settings.set_size
        return 1000 + n_active

    @cached_property
    def _rounding_at_bounds(self) -> float:
        limits = self.program.per_row(self.program.upper - self.program.lower)
        return self._tiles.rounding(self.program.rows, limits, np.float64)

    def _start_quickly(self, beta: Floats, k_beta: Floats, state: Survey, tol: float) -> Survey:
        """Take the first rounds without Python, if they are small."""
        tiles, settings = self._descent_tiles, self._settings
        single = self._precision is np.float32
        if not (single and settings is _SMALL_ROUNDS and type(tiles) is DirectTiles):
            return state
        rounds = Rounds(
            least_set_size=settings.set_size,
            largest_set_size=_LARGEST_SET_SIZE,
            steps_per_variable=_SMO_STEPS_PER_VARIABLE,
            max_steps=int(self._watch.steps_left(self.steps)),
            goal=settings.goal,
            tol=float(tol),
            unit_error=tiles.unit_rounding(np.float32),
        )
        state, self._last_set, steps, self._drift = quick_rounds(
            tiles.formula, tiles.rows_in(np.float32), self.program, beta, k_beta, state, rounds
        )
        self.steps += steps
        self._watch.progress(0.0)
        return state

    def _round(
        self, beta: Floats, k_beta: Floats, state: Survey, goal: float, tol: float
    ) -> tuple[Ints, Floats]:
        """Solve one working set in `beta`. Returns the rows that moved, and by how much."""
        while True:
            subproblem = self._select(beta, k_beta, state)
            whole = len(subproblem.variables) == len(state.active)
            solved = self._solve(subproblem, max(0.8 * tol, goal * state.violation), whole)
            moved = np.flatnonzero(solved != subproblem.beta)
            rows, change = subproblem.rows[moved], solved[moved] - subproblem.beta[moved]
            error = self._tiles.rounding(rows, change, self._precision)
            if self._precision is np.float64 or 0 < error < state.violation / 16:
                beta[subproblem.variables] = solved
                return rows, change
            self._precision = np.float64  # Discard this round and repeat it in float64.

    def _solve_window(
        self, beta: Floats, k_beta: Floats, variables: Ints, tol: float
    ) -> tuple[Ints, Floats]:
        """As `_round`, but for several rounds among `variables`. It overwrites `k_beta`."""
        program, before = self.program, beta[variables]
        state = survey(program, beta, k_beta, variables, 0.0)
        self._last_set = self._last_set[:0]
        goal = max(0.85 * tol, _WINDOW_GOAL * state.violation)
        for _ in range(_ROUNDS_PER_WINDOW):
            rows, change = self._round(beta, k_beta, state, _WINDOW_ROUND_GOAL, tol)
            state = self._carry_over(beta, k_beta, state, rows, change, 0.0)
            if state.violation <= goal or len(rows) == 0 or self._must_stop():
                break
        moved = np.flatnonzero(change := beta[variables] - before)
        return program.rows[program.place[variables[moved]]], change[moved]

    def _carry_over(
        self,
        beta: Floats,
        k_beta: Floats,
        state: Survey,
        rows: Ints,
        change: Floats,
        boldness: float,
    ) -> Survey:
        """Update the active variables' Kβ for a move, and survey them again."""
        targets = self.program.rows[state.places]
        k_beta[state.places] += self._descent_tiles.product(targets, rows, change, self._precision)
        return survey(self.program, beta, k_beta, state.active, boldness)

    def _select(self, beta: Floats, k_beta: Floats, state: Survey) -> WorkingSet:
        # Free variables are tightly coupled, and converge slowly unless they share a set.
        size = padded(min(max(self._settings.set_size, state.n_free * 3 // 2), _LARGEST_SET_SIZE))
        self._rounds += 1
        chosen = working_set(self.program, beta, k_beta, state, self._last_set, size, self._rounds)
        self._last_set = chosen.variables
        return chosen

    def _solve(self, subproblem: WorkingSet, tol: float, whole: bool) -> Floats:
        """The subproblem's β after SMO, and after Newton steps too if SMO is too slow.

        It is `whole` if it holds every active variable.
        """
        block: Reals = self._descent_tiles.block(subproblem.rows, self._precision)
        beta = subproblem.beta.copy()
        max_steps = _SMO_STEPS_PER_VARIABLE * padded(len(beta))
        steps = smo(
            subproblem, block, beta, tol, min(max_steps, self._watch.steps_left(self.steps))
        )
        self.steps += steps
        if steps < max_steps:
            return beta
        # Switch to Newton once SMO has spent about what Newton will cost: the basis size squared.
        self._slow_steps, self._was_slow = self._slow_steps + steps, True
        n_free = np.count_nonzero((subproblem.lower < beta) & (beta < subproblem.upper))
        # That is mostly for variables that enter or leave, so it is less once few of them do.
        were_free = (subproblem.lower < subproblem.beta) & (subproblem.beta < subproblem.upper)
        settled = whole and abs(n_free - np.count_nonzero(were_free)) <= n_free / 400
        # A small program may have a short time limit, which a Newton call would overrun.
        early = settled and self._settings is _LARGE_ROUNDS
        if self._slow_steps >= (self._rank_share * n_free) ** 2 / (10 if early else 2):
            if self._precision is np.float32:
                block = self._tiles.block(subproblem.rows, np.float64)
            steps_left = min(self._watch.steps_left(self.steps), max_steps)
            steps, rank = newton(subproblem, block, beta, tol, _NEWTON_BUDGET, steps_left)
            self.steps += steps
            self._slow_steps, self._rank_share = 0, min(1.0, (rank + 1) / (n_free + 1))
        return beta

    def _report(self, violation: float, first: float) -> None:
        """Estimate progress from the steps taken and the violation, which is in units of `tol`."""
        effort = self.steps / len(self.point.beta)
        open_share = math.log(violation) / math.log1p(first)
        self._watch.progress(1 - max(0.02, open_share) / (1 + math.log1p(effort)))
