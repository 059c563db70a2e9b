"""The rows that shrinking has set aside, and what their Kβ has missed since."""

import numpy as np

from solver.arrays import Floats, Ints, Precision
from solver.qp.program import Program
from solver.qp.selection import Survey
from solver.tiles import Tiles

_KEPT_SHARE = 0.8
"""Rows leave in batches, once under this share is active, so that few copies of β are kept."""


class Shelf:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._followed = np.arange(len(program.rows))
        self._batches: list[tuple[Ints, Ints, Floats]] = []
        """The places that left, those that could still move, and the latter's coefficients then."""

    def follow(self, state: Survey, beta: Floats) -> Survey:
        """`state`, with the places whose Kβ the next round must update."""
        if len(state.places) < _KEPT_SHARE * len(self._followed):
            leaving = np.ones(len(self._program.rows), bool)
            leaving[state.places] = False
            left = self._followed[leaving[self._followed]]
            self._batches.append((left, state.places, self._program.per_row(beta)[state.places]))
            self._followed = state.places
        return state._replace(places=self._followed)

    def catch_up(self, tiles: Tiles, beta: Floats, k_beta: Floats, precision: Precision) -> None:
        """Update `k_beta` in place. A variable's many moves since a batch left count as one."""
        rows, coefficients = self._program.rows, self._program.per_row(beta)
        for left, movable, before in self._batches:
            change = coefficients[movable] - before
            if len(moved := np.flatnonzero(change)):
                sources = rows[movable[moved]]
                k_beta[left] += tiles.product(rows[left], sources, change[moved], precision)
