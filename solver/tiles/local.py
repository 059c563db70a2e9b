"""Tiles of a Gaussian so narrow that most of K is negligible. Products skip that part."""

import numpy as np

from solver.arrays import Bools, Floats, Ints, Precision, Reals
from solver.tiles.direct import DirectTiles
from solver.tiles.regions import Regions, neighbourhoods, reach

_SKIPPED = 1 / 16
"""What a product may leave out of any entry, as a share of its rounding error."""


class LocalTiles:
    def __init__(self, direct: DirectTiles, regions: Regions, gaps: Floats) -> None:
        self._direct, self._regions, self._gaps = direct, regions, gaps
        self.least_precision = direct.least_precision

    def block(self, rows: Ints, precision: Precision) -> Reals:
        return self._direct.block(rows, precision)

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        direct, of_row, out = self._direct, self._regions.of_row, np.zeros(len(targets))
        allowed = _SKIPPED * direct.rounding(sources, weights, precision)
        near = self._gaps < reach(direct.formula, float(np.abs(weights).sum()), allowed)

        def fill(group: tuple[Ints, Ints]) -> None:
            some, theirs = group
            out[some] = direct.product(targets[some], sources[theirs], weights[theirs], precision)

        direct.team.map(fill, list(neighbourhoods(near, of_row[targets], of_row[sources])))
        return out

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        return (1 + _SKIPPED) * self._direct.rounding(sources, weights, precision)

    def around(self, rows: Ints, centres: list[int], count: int) -> Bools:
        """Which of `rows` are in the regions nearest to `rows[centres]`: about `count` for each."""
        regions = self._regions
        of_row, middles = regions.of_row[rows], regions.low / 2 + regions.high / 2
        counts, chosen = np.bincount(of_row, minlength=len(middles)), np.zeros(len(middles), bool)
        for centre in of_row[centres]:
            order = np.argsort(np.square(middles - middles[centre]).sum(axis=1), kind="stable")
            chosen[order[: np.searchsorted(np.cumsum(counts[order]), count) + 1]] = True
            chosen[centre] = True
        return chosen[of_row]
