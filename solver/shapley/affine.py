"""For f(x) = w·x + b, a player's Shapley value is w·(x − reference) over its own columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from solver.arrays import Floats, Matrix, Sparse, csr_array
from solver.shapley.changes import Changes

_CHANGES_PER_BATCH = 2**14
_CELL_COST = 10


@dataclass(frozen=True)
class Affine:
    """w·d is taken as f(d) − f(0), so f may be any chain of affine maps."""

    f: Callable[[Matrix], Floats]
    n_machines: int

    def cost(self, changes: Changes) -> float:
        return _CELL_COST * len(changes.columns) * self.n_machines

    def values(self, changes: Changes) -> Floats:
        width = len(changes.reference)
        steps: Floats = changes.values - changes.reference[changes.columns]
        shape = (len(changes), width)
        moves: Sparse = csr_array((steps, changes.columns, changes.cell_starts), shape)
        out = np.empty((len(changes), self.n_machines))
        for start in range(0, len(out), _CHANGES_PER_BATCH):
            some = slice(start, start + _CHANGES_PER_BATCH)
            out[some] = self.f(moves[some])
        out -= self.f(csr_array((1, width)))
        return out
