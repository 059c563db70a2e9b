"""Which support vectors can matter to a row, when the Gaussian is narrow."""

from dataclasses import dataclass

from solver.arrays import Ints, Sparse
from solver.tiles.formulas import Formula
from solver.tiles.regions import (
    Regions,
    looks_local,
    neighbourhoods,
    partition,
    reach,
    regions_of,
    skipping_pays,
)
from solver.tiles.rows import Rows

_SKIPPED = 1e-11
"""The most that the vectors left out add to a decision value; less for tiny coefficients."""
_LEAST_GROUP_ROWS, _GROUPS = 16, 256


@dataclass(frozen=True, eq=False)
class Nearby:
    regions: Regions
    reach: float

    @property
    def nbytes(self) -> int:
        return self.regions.nbytes

    def groups(self, rows: Rows) -> list[tuple[Ints, Ints]]:
        """Groups of rows, each with the vectors within reach. A row with none is in no group."""
        own = regions_of(rows, max(_LEAST_GROUP_ROWS, len(rows.norms) // _GROUPS))
        near = own.gaps(self.regions) < self.reach
        return list(neighbourhoods(near, own.of_row, self.regions.of_row))


def nearby_vectors(formula: Formula, vectors: Rows, coefficients: Sparse) -> Nearby | None:
    """None if too few vectors could be left out."""
    if not looks_local(formula, vectors):
        return None
    regions = partition(vectors)
    if not skipping_pays(formula, regions, regions.gaps(regions)):
        return None
    mass = float(abs(coefficients).sum(axis=1).max())
    return Nearby(regions, reach(formula, mass, _SKIPPED * min(1.0, mass)))
