"""Tiles computed from the rows whenever they are needed: O(n) memory."""

import math

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.errors import KernelOverflowError
from solver.jit import brief
from solver.simd import aligned_empty
from solver.threads import Team
from solver.tiles.formulas import Formula, value_bounds
from solver.tiles.loops import kernel_block, kernel_product
from solver.tiles.rows import Rows, rows_of

LARGEST_VALUE = 1e150
"""The largest kernel value, so that the optimiser can square differences without overflow."""
_BATCH_VALUES, _LEAST_BATCH = 1 << 16, 1024
"""Sources are read once per panel, so they come in batches that stay in the second-level cache."""
_SINGLE_RANGE = 1e12
"""float32 is used only for magnitudes within this factor of 1."""


class DirectTiles:
    def __init__(self, formula: Formula, rows: Rows, team: Team) -> None:
        self.formula, self.rows, self.team = formula, rows, team
        bounds = value_bounds(formula, rows.norms)
        if not bounds.max() <= LARGEST_VALUE:
            raise KernelOverflowError(
                "The kernel overflows on these rows: scale the features, or lower gamma or degree."
            )
        self._bounds, self._largest_bound = bounds, float(bounds.max())
        magnitudes = (self._largest_bound, rows.norms.max(), abs(formula.factor))
        single = all(1 / _SINGLE_RANGE < magnitude < _SINGLE_RANGE for magnitude in magnitudes)
        self.least_precision: Precision = np.float32 if single else np.float64
        self._single = _in_single(formula, rows) if single else rows
        self._unit_error = {
            precision: float(np.finfo(precision).eps) * self._error_growth(precision)
            for precision in (self.least_precision, np.float64)
        }

    def block(self, rows: Ints, precision: Precision) -> Reals:
        x, out = self._rows_in(precision), aligned_empty(len(rows), len(rows), precision)
        out[:, len(rows) :] = 0

        def fill(start: int, stop: int) -> None:
            kernel_block(self.formula, x, rows, x, rows[start:stop], out, start)

        self.team.split(fill, len(rows), len(rows) ** 2 * x.cost)
        return out

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        x, out = self._rows_in(precision), np.zeros(len(targets))
        batch = max(_LEAST_BATCH, int(_BATCH_VALUES / x.cost))

        def add(start: int, stop: int) -> None:
            for at in range(0, len(sources), batch):
                some, theirs = sources[at : at + batch], weights[at : at + batch]
                kernel_product(self.formula, x, some, theirs, targets[start:stop], out[start:stop])

        self.team.split(add, len(targets), len(targets) * len(sources) * x.cost)
        return out

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        size = _root_sum_square(self._bounds, sources, weights) * math.sqrt(self._largest_bound)
        return self._unit_error[precision] * size

    def _error_growth(self, precision: Precision) -> float:
        if not self.formula.radial:
            return self.formula.degree
        spread = abs(self.formula.factor) * self._rows_in(precision).norms
        if self.rows.sparse:
            return max(1.0, float(spread.max()))
        # Rounding to float32 moves a row by eps·‖row‖, here counted in kernel widths.
        return max(1.0, math.sqrt(spread.mean())) if precision is np.float32 else 1.0

    def _rows_in(self, precision: Precision) -> Rows:
        return self._single if precision is np.float32 else self.rows


@brief
def _root_sum_square(bounds: Floats, rows: Ints, weights: Floats) -> float:
    # The terms' errors are independent, so their squares add up.
    squares = 0.0
    for k, row in enumerate(rows):
        squares += weights[k] * weights[k] * bounds[row]
    return math.sqrt(squares)


def _in_single(formula: Formula, rows: Rows) -> Rows:
    if formula.radial and not rows.sparse:
        # Distances do not change under a shift, and centred rows lose less to rounding.
        x = rows.values.reshape(len(rows.norms), rows.n_features)
        rows = rows_of(x - x.mean(axis=0), sparse=False)
    return rows.astype(np.float32)
