"""Bringing Kβ up to date in float64, so that what is reported is true of the β that is returned."""

import math

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.qp.program import Point, Program
from solver.tiles import Tiles
from solver.tiles.direct import DirectTiles

_SAFETY = 16
"""A row stays in float32 only if it clears the margin by this many times the worst error."""


def audited(
    program: Program, tiles: Tiles, point: Point, beta: Floats, places: Ints | slice
) -> tuple[Floats, float]:
    """Kβ at `places` and its error, for one float64 row of K per coefficient that has moved."""
    rows, k_beta = program.rows, point.k_beta[places]
    coefficients = program.per_row(beta)
    change = coefficients - program.per_row(point.beta)
    error = math.hypot(point.error, tiles.rounding(rows, change, np.float64))
    fresh_error = tiles.rounding(rows, coefficients, np.float64)
    if not error <= 4 * fresh_error:
        # The old β was far larger, so an update would be mostly rounding error: recompute Kβ.
        change, k_beta, error = coefficients, np.zeros(len(k_beta)), fresh_error
    moved = np.flatnonzero(change)
    if len(moved) and len(k_beta):
        k_beta = k_beta + tiles.product(rows[places], rows[moved], change[moved], np.float64)
    return k_beta, error


class Screen:
    """Audits that spend float64 only on the support vectors and the rows near the margin.

    Any other row has β = 0 and is too far from violating for float32's error to matter. It has no
    part in the violation, b, the objective or the duality gap, so those are what a full audit
    would give. The program has one group, and starts from β = 0.
    """

    def __init__(self, program: Program, tiles: DirectTiles) -> None:
        self._program, self._tiles = program, tiles
        self._exact = np.zeros(len(program.rows), bool)
        self._drift = 0.0

    def audit(self, point: Point, beta: Floats, estimate: Floats, drift: float) -> Point:
        """The point at `beta`. `estimate` is its Kβ, and has gained `drift` since `point`."""
        program, tiles, k_beta = self._program, self._tiles, estimate.copy()
        coefficients, known = program.per_row(beta), np.flatnonzero(self._exact)
        support = np.flatnonzero(coefficients)
        vectors, weights = program.rows[support], coefficients[support]
        k_beta[known], error = audited(program, tiles, point, beta, known)
        if not len(known):
            k_beta[support], self._exact[support] = tiles.own_product(vectors, weights), True
        # Errors add up faster than expected where many kernel values are equal, so measure them.
        self._drift = math.hypot(self._drift, max(np.abs(k_beta - estimate).max(), drift))
        wanted = (coefficients != 0) | self._near_margin(beta, estimate, _SAFETY * self._drift)
        if len(new := np.flatnonzero(wanted & ~self._exact)):
            k_beta[new] = tiles.product(program.rows[new], vectors, weights, np.float64)
            self._exact[new] = True
        return Point(beta, k_beta, error)

    def _near_margin(self, beta: Floats, k_beta: Floats, clearance: float) -> Bools:
        program = self._program
        gradient = program.targets - k_beta[program.place]
        rising = np.where(beta < program.upper, gradient, -np.inf)
        falling = np.where(beta > program.lower, gradient, np.inf)
        low, high = sorted((rising.max(), falling.min()))
        clear = (rising < low - clearance) & (falling > high + clearance)
        near = np.zeros(len(k_beta), bool)
        near[program.place[~clear]] = True
        return near
