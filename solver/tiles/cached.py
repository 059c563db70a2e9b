"""Tiles of wide rows, with a bounded cache of the kernel rows that one descent has computed.

Within a descent the targets only ever shrink, so a kernel row over today's targets serves every
later round. The budget is fixed, so that the result does not depend on other threads.
"""

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.jit import compiled
from solver.simd import aligned_empty, padded
from solver.tiles.direct import DirectTiles

BUDGET_BYTES = 256 << 20
_COMPACT_BELOW = 0.7
"""Once only this share of the targets is left, the others' entries make way for more rows."""


class CachedTiles:
    """Unlike other tiles, these belong to one thread."""

    def __init__(self, direct: DirectTiles) -> None:
        self._direct, self.least_precision = direct, direct.least_precision
        self._targets: Ints = np.empty(0, np.int64)
        self._sources: Ints = np.empty(0, np.int64)
        self._values: Reals = np.empty((0, 0), direct.least_precision)
        """Starts with K[_sources][:, _targets]."""
        self._line_of, self._column_of = np.full((2, len(direct.rows.norms)), -1)

    def block(self, rows: Ints, precision: Precision) -> Reals:
        lines, columns = self._line_of[rows], self._column_of[rows]
        if self._values.dtype != precision or (columns < 0).any() or (lines < 0).all():
            return self._direct.block(rows, precision)
        out = aligned_empty(len(rows), len(rows), precision)
        _gather(self._values, lines, columns, out)
        _complete(lines, self._direct.block(rows[lines < 0], precision), out)
        return out

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        if self._values.dtype != precision or (self._column_of[targets] < 0).any():
            self._lay_out(targets, self._sources[:0], precision)
        elif len(targets) < _COMPACT_BELOW * len(self._targets):
            self._lay_out(targets, self._sources[np.isin(self._sources, targets)], precision)
        self._admit(np.unique(sources[self._line_of[sources] < 0]))
        lines = self._line_of[sources]
        out: Floats = _weighted_sum(self._values, lines, weights)[self._column_of[targets]]
        if (left := lines < 0).any():
            out += self._direct.product(targets, sources[left], weights[left], precision)
        return out

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        return self._direct.rounding(sources, weights, precision)

    def _lay_out(self, targets: Ints, kept: Ints, precision: Precision) -> None:
        """Start again with these targets, and the lines of the sources `kept`."""
        room = BUDGET_BYTES // (padded(max(1, len(targets))) * np.dtype(precision).itemsize)
        values = aligned_empty(min(room, len(self._line_of)), len(targets), precision)
        if len(kept):
            _gather(self._values, self._line_of[kept], self._column_of[targets], values)
        self._line_of[self._sources], self._column_of[self._targets] = -1, -1
        self._line_of[kept], self._column_of[targets] = range(len(kept)), np.arange(len(targets))
        self._sources, self._targets, self._values = kept, targets, values

    def _admit(self, sources: Ints) -> None:
        """Compute the lines of as many of `sources` as there is room for."""
        first = len(self._sources)
        sources = sources[: len(self._values) - first]
        self._direct.fill(sources, self._targets, self._values[first : first + len(sources)])
        self._line_of[sources] = first + np.arange(len(sources))
        self._sources = np.concatenate((self._sources, sources))


@compiled
def _gather(values: Reals, lines: Ints, columns: Ints, out: Reals) -> None:
    """out[i, j] = values[lines[i], columns[j]] where there is such a line, and 0 in the padding."""
    for i, line in enumerate(lines):
        for j in range(len(columns) if line >= 0 else 0):
            out[i, j] = values[line, np.uint64(columns[j])]
        for j in range(len(columns), out.shape[1]):
            out[i, j] = 0


@compiled
def _complete(lines: Ints, rest: Reals, out: Reals) -> None:
    """Fill a block's rows that have no line: by symmetry, and from `rest`, their own block."""
    done = 0
    for i, line in enumerate(lines):
        if line < 0:
            k = 0
            for j, other in enumerate(lines):
                out[i, j] = rest[done, k] if other < 0 else out[j, i]
                k += other < 0
            done += 1


@compiled
def _weighted_sum(values: Reals, lines: Ints, weights: Floats) -> Floats:
    out = np.zeros(values.shape[1])
    for i, line in enumerate(lines):
        if line >= 0:
            own, weight = values[line], weights[i]
            for j in range(len(out)):
                out[j] += weight * own[j]
    return out
