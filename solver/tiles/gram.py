"""Tiles read from one stored matrix of squared distances or dot products.

The matrix does not depend on gamma or on the classes, so every machine and every kernel of a
search shares it. The kernel function is applied to each entry as it is read.
"""

from collections.abc import Callable

import numpy as np

from solver.arrays import Floats, Ints, Precision, Reals
from solver.jit import compiled, inlined
from solver.simd import aligned_empty, aligned_zeros, load, padded, store, width
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import Formula, evaluate, identity
from solver.tiles.loops import kernel_block
from solver.tiles.rows import Rows

_STRIP = padded(64)
_READ_COST = 48
"""Multiply-adds that take as long as one kernel value from the stored matrix."""


class GramTiles:
    def __init__(self, gram: Floats, direct: DirectTiles) -> None:
        self._gram, self._direct = gram, direct
        self.least_precision = direct.least_precision

    def block(self, rows: Ints, precision: Precision) -> Reals:
        return stored_block(self._direct.formula, self._gram, rows, precision)

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        formula, team = self._direct.formula, self._direct.team
        return stored_product(formula, self._gram, targets, sources, weights, team)

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        return self._direct.rounding(sources, weights, precision)


def stored_block(formula: Formula, gram: Floats, rows: Ints, precision: Precision) -> Reals:
    """`Tiles.block` for K = formula(gram)."""
    out = aligned_empty(len(rows), len(rows), precision)
    _block(formula, gram, rows, out)
    return out


def stored_product(
    formula: Formula, gram: Floats, targets: Ints, sources: Ints, weights: Floats, team: Team
) -> Floats:
    """`Tiles.product` for K = formula(gram)."""
    out = np.empty(len(targets))

    def fill(start: int, stop: int) -> None:
        out[start:stop] = _product(formula, gram, targets[start:stop], sources, weights)

    team.split(fill, len(targets), len(targets) * len(sources) * _READ_COST)
    return out


def gram_matrix(
    x: Rows, formula: Formula, team: Team, expired: Callable[[], bool]
) -> Floats | None:
    """The formula's t for all pairs of rows; None if `expired()` came first."""
    rows, plain = np.arange(len(x.norms)), identity(formula.radial, formula.near_origin)
    gram = aligned_empty(len(rows), len(rows), np.float64)

    def fill(start: int) -> None:
        if not expired():
            kernel_block(plain, x, rows, x, rows[start : start + _STRIP], gram, start, True)

    team.map(fill, range(0, len(rows), _STRIP))
    return None if expired() else gram


@inlined
def _gather(line: Floats, columns: Ints, out: Reals) -> None:
    for j in range(len(columns)):
        out[j] = line[np.uint64(columns[j])]


@compiled
def _block(formula: Formula, gram: Floats, rows: Ints, out: Reals) -> None:
    # With nothing between the reads, many of them can wait for memory at once.
    for i, row in enumerate(rows):
        _gather(gram[row], rows, out[i])
        out[i, len(rows) :] = 0
    for at in range(0, out.size, width(out)):
        store(out, at, evaluate(formula, load(out, at)))


@compiled
def _product(
    formula: Formula, gram: Floats, targets: Ints, sources: Ints, weights: Floats
) -> Floats:
    size = len(targets) + -len(targets) % width(gram)
    line, sums = aligned_zeros(size, gram), aligned_zeros(size, gram)
    for i, row in enumerate(sources):
        _gather(gram[row], targets, line)
        for at in range(0, size, width(line)):
            store(sums, at, load(sums, at) + evaluate(formula, load(line, at)) * weights[i])
    return sums[: len(targets)]
