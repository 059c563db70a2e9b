"""Tiles read from the whole kernel matrix, computed once and shared by every machine."""

from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.jit import compiled
from solver.simd import aligned_empty, padded
from solver.tiles.direct import DirectTiles
from solver.tiles.loops import kernel_block

_STRIP = padded(64)


class GramTiles:
    def __init__(self, gram: Reals, direct: DirectTiles) -> None:
        self._gram, self._direct = gram, direct
        self.least_precision = direct.least_precision

    def block(self, rows: Ints, precision: Precision) -> Reals:
        out = aligned_empty(len(rows), len(rows), precision)
        _gather(self._gram, rows, out)
        return out

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        out = np.zeros(len(targets))

        def add(start: int, stop: int) -> None:
            _add_rows(self._gram, sources, weights, targets[start:stop], out[start:stop])

        self._direct.team.split(add, len(targets), len(targets) * len(sources) * 32)
        return out

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        return self._direct.rounding(sources, weights, precision)


def gram_tiles(direct: DirectTiles, expired: Callable[[], bool]) -> GramTiles | None:
    """Compute the matrix in float64, or give up with None once `expired()`."""
    x, rows = direct.rows, np.arange(len(direct.rows.norms))
    gram = aligned_empty(len(rows), len(rows), np.float64)

    def fill(start: int) -> None:
        if not expired():
            strip = rows[start : start + _STRIP]
            kernel_block(direct.formula, x, rows[start:], x, strip, gram[start:], start)
            _mirror(gram, start, start + len(strip))

    direct.team.map(fill, range(0, len(rows), _STRIP))
    return None if expired() else GramTiles(gram, direct)


@compiled
def _mirror(gram: Reals, start: int, stop: int) -> None:
    """Copy columns `start:stop` from below the diagonal to above it, a square at a time."""
    for corner in range(stop, len(gram), _STRIP):
        for i in range(np.uint64(start), np.uint64(stop)):
            for j in range(np.uint64(corner), np.uint64(min(corner + _STRIP, len(gram)))):
                gram[i, j] = gram[j, i]


@compiled
def _gather(gram: Reals, rows: Ints, out: Reals) -> None:
    for i, row in enumerate(rows):
        line = gram[row]
        for j in range(len(rows)):
            out[i, j] = line[np.uint64(rows[j])]
        out[i, len(rows) :] = 0


@compiled
def _add_rows(gram: Reals, sources: Ints, weights: Floats, targets: Ints, out: Floats) -> None:
    for i, row in enumerate(sources):
        line, weight = gram[row], weights[i]
        for j in range(len(targets)):
            out[j] += weight * line[np.uint64(targets[j])]
