"""Cells of nearby variables, for a kernel so narrow that only neighbours interact."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import compiled
from solver.qp.program import Program
from solver.qp.selection import Survey
from solver.tiles.local import LocalTiles

WINDOW_SIZE = 3000


def window(
    program: Program, beta: Floats, k_beta: Floats, state: Survey, tiles: LocalTiles
) -> Ints:
    """The active variables around the two of the worst violating pair, ascending.

    With that pair inside, solving the window always makes progress, and Σβ can flow between its
    two halves.
    """
    group = int(np.argmax(state.top - state.bottom))
    rows, riser, faller = _rows_and_worst_pair(program, beta, k_beta, state, group)
    return state.active[tiles.around(rows, [riser, faller], WINDOW_SIZE // 2)]


@compiled
def _rows_and_worst_pair(
    program: Program, beta: Floats, k_beta: Floats, state: Survey, group: int
) -> tuple[Ints, int, int]:
    """The active variables' rows of K, and where the pair stands among them."""
    rows, riser, faller = np.empty(len(state.active), np.int64), 0, 0
    for k, v in enumerate(state.active):
        rows[k] = program.rows[program.place[v]]
        gradient = program.targets[v] - k_beta[program.place[v]]
        if program.group[v] == group:
            riser = k if gradient == state.top[group] and beta[v] < program.upper[v] else riser
            faller = k if gradient == state.bottom[group] and beta[v] > program.lower[v] else faller
    return rows, riser, faller
