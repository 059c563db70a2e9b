"""Tiles computed from the rows whenever they are needed: O(n) memory."""

import math

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.errors import KernelOverflowError
from solver.jit import brief
from solver.simd import aligned_empty, padded
from solver.threads import Team
from solver.tiles.centring import centred_in_single, thinned
from solver.tiles.formulas import Formula, value_bounds
from solver.tiles.loops import kernel_block, kernel_product, mutual_product
from solver.tiles.rows import Rows

LARGEST_VALUE = 1e150
"""The largest kernel value, so that the optimiser can square differences without overflow."""
_SINGLE_RANGE = 1e12
"""float32 is used only for magnitudes within this factor of 1."""
_STRIP = 384
"""Rows that `own_product` pairs with all later ones at a time."""


class DirectTiles:
    def __init__(self, formula: Formula, rows: Rows, team: Team) -> None:
        if formula.radial and rows.sparse:
            rows = thinned(rows)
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
        self._single = rows
        if single:
            centre = formula.radial and not rows.sparse
            self._single = centred_in_single(rows) if centre else rows.astype(np.float32)
        self._unit_error = {
            precision: float(np.finfo(precision).eps) * self._error_growth(precision)
            for precision in (self.least_precision, np.float64)
        }

    def block(self, rows: Ints, precision: Precision) -> Reals:
        x, out = self.rows_in(precision), aligned_empty(len(rows), len(rows), precision)
        out[:, len(rows) :] = 0

        def fill(start: int, stop: int) -> None:
            kernel_block(self.formula, x, rows, x, rows[start:stop], out, start, True)

        self.team.split(fill, len(rows), len(rows) ** 2 * x.cost / 2)
        return out

    def fill(self, sources: Ints, targets: Ints, out: Reals) -> None:
        """out = K[sources][:, targets] in its own precision, for an `aligned_empty` matrix."""
        x = self.rows_in(out.dtype.type)

        def fill(start: int, stop: int) -> None:
            for at in range(0, len(sources), x.batch):
                some, part = sources[at : at + x.batch], out[at : at + x.batch]
                kernel_block(self.formula, x, some, x, targets[start:stop], part, start, False)

        self.team.split(fill, len(targets), len(targets) * len(sources) * x.cost)

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        x, out = self.rows_in(precision), np.zeros(len(targets))
        batch = x.batch
        if x.sparse:
            order = self._by_length(sources)
            sources, weights = sources[order], weights[order]

        def add(start: int, stop: int) -> None:
            for at in range(0, len(sources), batch):
                some, theirs = sources[at : at + batch], weights[at : at + batch]
                kernel_product(self.formula, x, some, theirs, targets[start:stop], out[start:stop])

        self.team.split(add, len(targets), len(targets) * len(sources) * x.cost)
        return out

    def own_product(self, rows: Ints, weights: Floats) -> Floats:
        """K[rows][:, rows] @ weights in float64, from one side of the diagonal."""
        order = self._by_length(rows)
        rows, weights = rows[order], np.concatenate((weights[order], np.zeros(padded(1))))

        def strip(start: int) -> Floats:
            own = rows[start : start + _STRIP]
            sums = mutual_product(self.formula, self.rows, rows[start:], weights[start:], len(own))
            kernel_product(self.formula, self.rows, own, weights[start:], own, sums[: len(own)])
            return sums

        # A few strips at a time bound the memory. They are added in order, whatever the threads.
        starts, wave, out = range(0, len(rows), _STRIP), 16 * self.team.size, np.zeros(len(rows))
        for at in range(0, len(starts), wave):
            for sums in self.team.map(strip, starts[at : at + wave]):
                out[order[-len(sums) :]] += sums
        return out

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        size = _root_sum_square(self._bounds, sources, weights) * math.sqrt(self._largest_bound)
        return self._unit_error[precision] * size

    def unit_rounding(self, precision: Precision) -> float:
        """The most that `rounding` gives for weights of length 1."""
        return self._unit_error[precision] * self._largest_bound

    def rows_in(self, precision: Precision) -> Rows:
        return self._single if precision is np.float32 else self.rows

    def _by_length(self, rows: Ints) -> Ints:
        """With sparse rows of one length together, the processor predicts where each loop ends."""
        return np.argsort(self.rows.starts[rows + 1] - self.rows.starts[rows], kind="stable")

    def _error_growth(self, precision: Precision) -> float:
        if not self.formula.radial:
            return self.formula.degree
        spread = abs(self.formula.factor) * self.rows_in(precision).norms
        if self.rows.sparse:
            return max(1.0, float(spread.max()))
        # The quick form of a distance errs by eps·‖row‖², and a row rounded to float32 has moved by
        # eps·‖row‖. Both are counted in kernel widths.
        quick = spread[spread < abs(self.formula.factor) * self.formula.near_origin]
        moved = math.sqrt(spread.mean()) if precision is np.float32 else 0.0
        return max(1.0, moved, math.sqrt(np.square(quick).sum() / max(1, len(quick))))


@brief
def _root_sum_square(bounds: Floats, rows: Ints, weights: Floats) -> float:
    # The terms' errors are independent, so their squares add up.
    squares = 0.0
    for k, row in enumerate(rows):
        squares += weights[k] * weights[k] * bounds[row]
    return math.sqrt(squares)
