"""The kernel matrix, in parts. `TileSource` picks an implementation by the data's shape."""

import threading
from collections.abc import Callable

from solver.arrays import Floats
from solver.kernels import Kernel, Linear
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.gram import GramTiles, gram_matrix
from solver.tiles.interface import Tiles
from solver.tiles.linear import LinearTiles
from solver.tiles.rows import Rows

__all__ = ["TileSource", "Tiles"]

CACHE_BYTES = 512 << 20
"""The budget for stored distances or dot products: one matrix of 8,192 distinct rows."""
_CACHE_FROM_COST = 96
"""Below this many multiply-adds, a kernel value is computed about as fast as it is read."""


class TileSource:
    """Tiles of any kernel on the same rows, sharing what the kernels have in common."""

    def __init__(self, rows: Rows, team: Team, expired: Callable[[], bool]) -> None:
        self._rows, self._team, self._expired = rows, team, expired
        self._grams: dict[bool, Floats | None] = {}
        self._lock = threading.Lock()

    def tiles(self, kernel: Kernel) -> Tiles:
        formula = formula_of(kernel)
        if isinstance(kernel, Linear):
            return LinearTiles(formula, self._rows, self._team)
        direct = DirectTiles(formula, self._rows, self._team)
        gram = self._gram(formula.radial) if self._rows.cost >= _CACHE_FROM_COST else None
        return direct if gram is None else GramTiles(gram, direct)

    def _gram(self, radial: bool) -> Floats | None:
        with self._lock:
            fits = (len(self._grams) + 1) * 8 * len(self._rows.norms) ** 2 <= CACHE_BYTES
            if radial not in self._grams and fits:
                self._grams[radial] = gram_matrix(self._rows, radial, self._team, self._expired)
            return self._grams.get(radial)
