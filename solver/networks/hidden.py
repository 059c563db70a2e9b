"""The hidden layer: each row's activations ρ_j, a batch of rows at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.model import Basis
from solver.pairwise import pairwise
from solver.threads import Team
from solver.tiles.formulas import identity
from solver.tiles.rows import Rows, rows_for, rows_of

Result = TypeVar("Result")

SQUARED_DISTANCE = identity(radial=True)
_BATCH_CELLS, _LEAST_BATCH = 1 << 18, 512
_FLOOR = -300.0
"""The least exponent. Products of smaller activations would be subnormal, which is slow."""


def activations(distances: Floats, basis: Basis) -> Floats:
    """ρ_j = exp(−distances_j / 2σ_j²), from squared distances; if normalised, over their sum.

    The sum is taken relative to its largest term, so far from all centres it is not 0/0.
    """
    with np.errstate(over="ignore"):
        rho = distances * (-0.5 / basis.sigmas**2)
    if basis.normalized:
        np.maximum(rho, np.finfo(np.float64).min, out=rho)
        rho -= rho.max(axis=1, keepdims=True)
    np.exp(np.maximum(rho, _FLOOR, out=rho), out=rho)
    if basis.normalized:
        rho /= rho.sum(axis=1, keepdims=True)
    return rho


@dataclass(frozen=True, eq=False)
class Points:
    """Rows in the layout that the loops need to compute their distances to any centres."""

    x: Matrix
    rows: Rows
    team: Team

    @staticmethod
    def of(x: Matrix, team: Team) -> "Points":
        return Points(x, rows_for(SQUARED_DISTANCE, x), team)

    def map(
        self, centers: Matrix, work: Callable[[Ints, Floats], Result]
    ) -> Iterator[tuple[Ints, Result]]:
        """`work(some, their squared distances to the centres)` for batches that cover the rows.

        Each batch is spread over all rows, so a caller that stops early has seen a fair sample.
        """
        n_rows, targets = self.x.shape[0], rows_of(centers, self.rows.sparse)
        n_batches = math.ceil(n_rows / max(_LEAST_BATCH, _BATCH_CELLS // centers.shape[0]))

        def run(first: int) -> tuple[Ints, Result]:
            some = np.arange(first, n_rows, n_batches)
            return some, work(some, pairwise(SQUARED_DISTANCE, self.rows, some, targets))

        for first in range(0, n_batches, self.team.size):
            yield from self.team.map(run, range(first, min(first + self.team.size, n_batches)))
