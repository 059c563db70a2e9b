"""All that the optimiser knows about the kernel matrix K of the training rows."""

from typing import Protocol

from solver.arrays import Floats, Ints, Precision, Reals


class Tiles(Protocol):
    """Parts of K on demand. Implementations are safe to call from several threads."""

    least_precision: Precision
    """The narrowest type whose range holds the rows and their kernel values."""

    def block(self, rows: Ints, precision: Precision) -> Reals:
        """K[rows][:, rows], each row filled up to whole `Lanes` with finite numbers."""

    def product(
        self, targets: Ints, sources: Ints, weights: Floats, precision: Precision
    ) -> Floats:
        """K[targets][:, sources] @ weights, from kernel values in at least `precision`."""

    def rounding(self, sources: Ints, weights: Floats, precision: Precision) -> float:
        """The error to expect in the worst entry of such a product."""
