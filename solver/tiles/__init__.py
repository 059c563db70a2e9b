"""The kernel matrix, served in parts. `tiles_for` picks the way by the data's shape."""

from collections.abc import Callable

from solver.kernels import Kernel, Linear
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.gram import gram_tiles
from solver.tiles.interface import Tiles
from solver.tiles.linear import LinearTiles
from solver.tiles.rows import Rows

__all__ = ["Tiles", "tiles_for"]

CACHE_BYTES = 512 << 20
"""The largest kernel matrix that is kept whole: 8,192 distinct rows."""
_CACHE_FROM_COST = 96
"""Cheaper kernel values are computed again about as fast as they are read from memory."""


def tiles_for(kernel: Kernel, rows: Rows, team: Team, expired: Callable[[], bool]) -> Tiles:
    if isinstance(kernel, Linear):
        return LinearTiles(formula_of(kernel), rows, team)
    direct = DirectTiles(formula_of(kernel), rows, team)
    if rows.cost >= _CACHE_FROM_COST and 8 * len(rows.norms) ** 2 <= CACHE_BYTES:
        return gram_tiles(direct, expired) or direct
    return direct
