"""Tiles read from a kernel matrix that the caller computed."""

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.errors import KernelOverflowError, SolverError
from solver.threads import Team
from solver.tiles.direct import LARGEST_VALUE
from solver.tiles.formulas import identity
from solver.tiles.gram import stored_block, stored_product

_AS_STORED = identity(radial=False)
_LARGEST_ASYMMETRY = 1e-4
"""Relative to the largest entry. A symmetric kernel computed in float32 stays far below this."""


class PrecomputedTiles:
    """K[i, j] = matrix[positions[i], positions[j]]"""

    least_precision: Precision = np.float64

    def __init__(self, matrix: Floats, positions: Ints, team: Team) -> None:
        # Numba would compile anew for a read-only or strided array.
        self._matrix = np.require(matrix, np.float64, ["C", "W", "A"])
        self._positions, self._team = positions, team
        self._bounds = np.maximum(self._matrix.max(axis=1), -self._matrix.min(axis=1))
        self._largest = float(self._bounds.max())
        if self._largest > LARGEST_VALUE:
            raise KernelOverflowError("The kernel matrix has values too large: scale it down.")
        if _asymmetry(self._matrix) > _LARGEST_ASYMMETRY * self._largest:
            raise SolverError("A precomputed kernel matrix must be symmetric: use (K + K.T) / 2.")

    def block(self, rows: Ints, precision: Precision) -> Reals:
        return stored_block(_AS_STORED, self._matrix, self._positions[rows], precision)

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        targets, sources = self._positions[targets], self._positions[sources]
        return stored_product(_AS_STORED, self._matrix, targets, sources, weights, self._team)

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        squares = (np.square(weights) * self._bounds[self._positions[sources]]).sum()
        return float(np.finfo(precision).eps * np.sqrt(squares) * np.sqrt(self._largest))


def _asymmetry(matrix: Floats) -> float:
    """The largest entry of (K − Kᵀ)v for a random v of length 1.

    This is about the typical |K_ij − K_ji| of the worst row. It reads the matrix in memory order,
    which is several times faster than comparing it with its transpose.
    """
    v = np.random.default_rng(0).choice([-1.0, 1.0], len(matrix)) / np.sqrt(len(matrix))
    return float(np.abs(np.einsum("ij,j->i", matrix, v) - np.einsum("ij,i->j", matrix, v)).max())
