"""Tiles computed from the rows whenever they are needed: O(n) memory."""

import math
from functools import cached_property

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.errors import KernelOverflowError
from solver.simd import aligned_empty
from solver.threads import Team
from solver.tiles.formulas import Formula, largest_value
from solver.tiles.loops import kernel_block, kernel_product
from solver.tiles.rows import Rows

_LARGEST_VALUE = 1e150
"""The optimiser squares differences of kernel values."""
_SINGLE_RANGE = 1e12
"""float32 is used only for magnitudes within this factor of 1."""


class DirectTiles:
    def __init__(self, formula: Formula, rows: Rows, team: Team) -> None:
        self.formula, self.rows, self.team = formula, rows, team
        self._largest_norm = float(rows.norms.max())
        self._largest_value = largest_value(formula, self._largest_norm)
        if not self._largest_value <= _LARGEST_VALUE:
            raise KernelOverflowError(
                "The kernel overflows on these rows: scale the features, or lower gamma or degree."
            )

    def block(self, rows: Ints, precision: Precision) -> Reals:
        x, out = self._rows_in(precision), aligned_empty(len(rows), len(rows), precision)

        def fill(start: int, stop: int) -> None:
            kernel_block(self.formula, x, rows, x, rows[start:stop], out, start)

        self.team.split(fill, len(rows), len(rows) ** 2 * x.cost)
        return out

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        x, out = self._rows_in(precision), np.zeros(len(targets))

        def add(start: int, stop: int) -> None:
            kernel_product(self.formula, x, sources, weights, targets[start:stop], out[start:stop])

        self.team.split(add, len(targets), len(targets) * len(sources) * x.cost)
        return out

    def rounding(self, precision: Precision) -> float:
        magnitudes = (self._largest_value, self._largest_norm, abs(self.formula.factor))
        if precision is np.float32 and not all(
            1 / _SINGLE_RANGE < magnitude < _SINGLE_RANGE for magnitude in magnitudes
        ):
            return math.inf
        return float(np.finfo(precision).eps) * self._largest_value * self._error_growth(precision)

    def _error_growth(self, precision: Precision) -> float:
        if not self.formula.radial:
            return self.formula.degree
        if self.rows.sparse:
            return max(1.0, -self.formula.factor * self._largest_norm)
        if precision is np.float64:
            return 1.0
        # Rounding moves a row by eps·‖row‖, counted in kernel widths.
        return max(1.0, math.sqrt(-self.formula.factor * float(self._single.norms.mean())))

    def _rows_in(self, precision: Precision) -> Rows:
        return self._single if precision is np.float32 else self.rows

    @cached_property
    def _single(self) -> Rows:
        if self.rows.sparse or not self.formula.radial:
            return self.rows.astype(np.float32)
        # Distances do not change under a shift, and centred rows lose less to rounding.
        x = self.rows.values.reshape(len(self.rows.norms), self.rows.n_features)
        x = x - x.mean(axis=0)
        centred = self.rows._replace(values=x.ravel(), norms=np.einsum("ij,ij->i", x, x))
        return centred.astype(np.float32)
