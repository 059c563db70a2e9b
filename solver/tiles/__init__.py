"""The kernel matrix, in parts. `TileSource` picks an implementation by the data's shape."""

import threading
from collections.abc import Callable

from solver.arrays import Floats
from solver.kernels import Kernel, Linear
from solver.threads import Team
from solver.tiles.cached import CachedTiles
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import Formula, formula_of, identity
from solver.tiles.gram import GramTiles, gram_matrix
from solver.tiles.interface import Tiles
from solver.tiles.linear import LinearTiles
from solver.tiles.local import LocalTiles
from solver.tiles.regions import Regions, looks_local, partition, skipping_pays
from solver.tiles.rows import Rows

__all__ = ["TileSource", "Tiles", "for_one_descent"]

CACHE_BYTES = 512 << 20
"""The budget for stored distances or dot products: one matrix of 8,192 distinct rows."""
_CACHE_FROM_COST = 96
"""Below this many multiply-adds, a kernel value is computed about as fast as it is read."""


def for_one_descent(tiles: Tiles) -> Tiles:
    """`tiles`, behind a cache of their own if their values are dear."""
    if type(tiles) is DirectTiles and tiles.rows.cost >= _CACHE_FROM_COST:
        return CachedTiles(tiles)
    return tiles


class TileSource:
    """Tiles of any kernel on the same rows, sharing what the kernels have in common."""

    def __init__(
        self, rows: Rows, narrowest: Formula, team: Team, expired: Callable[[], bool]
    ) -> None:
        """Stored distances are accurate enough for Gaussians as narrow as `narrowest`."""
        self._narrowest = narrowest
        self._rows, self._team, self._expired = rows, team, expired
        self._grams: dict[bool, Floats | None] = {}
        self._regions: tuple[Regions, Floats] | None = None
        self._lock = threading.Lock()

    def tiles(self, kernel: Kernel) -> Tiles:
        formula = formula_of(kernel)
        if isinstance(kernel, Linear):
            return LinearTiles(formula, self._rows, self._team)
        direct = DirectTiles(formula, self._rows, self._team)
        gram = (
            self._gram(direct.rows, formula.radial)
            if direct.rows.cost >= _CACHE_FROM_COST
            else None
        )
        if gram is not None:
            return GramTiles(gram, direct)
        if looks_local(formula, self._rows) and skipping_pays(formula, *self._regions_and_gaps()):
            return LocalTiles(direct, *self._regions_and_gaps())
        return direct

    def _regions_and_gaps(self) -> tuple[Regions, Floats]:
        with self._lock:
            if self._regions is None:
                regions = partition(self._rows)
                self._regions = regions, regions.gaps(regions)
            return self._regions

    def _gram(self, rows: Rows, radial: bool) -> Floats | None:
        with self._lock:
            fits = (len(self._grams) + 1) * 8 * len(rows.norms) ** 2 <= CACHE_BYTES
            if radial not in self._grams and fits:
                formula = self._narrowest if radial else identity(radial=False)
                self._grams[radial] = gram_matrix(rows, formula, self._team, self._expired)
            return self._grams.get(radial)
