"""The rows that a cell borrows from its neighbours, so that its machines see past its borders.

A row's squared distance from a region is taken as the sum, over the hyperplanes that part them, of
its squared distance from each. A region keeps the nearest outside rows, half as many as it has of
its own, so the work stays O(rows × depth).
"""

from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints


class Region(NamedTuple):
    """What lies under one node of the tree, or in one cell."""

    own: Ints
    """Ascending."""
    outside: Ints = np.arange(0)
    distances: Floats = np.zeros(0)
    """Squared, of the rows outside."""

    def neighbours(self) -> Ints:
        """The rows outside, from the nearest on."""
        return self.outside[np.argsort(self.distances, kind="stable")]

    def halves(self, of_own: Floats, of_outside: Floats, least: int | None) -> list["Region"]:
        """The left and the right one, given how far right of a hyperplane each row lies.

        Each keeps `least` outside rows or more; with None, none.
        """
        sides = [np.flatnonzero(~(of_own > 0)), np.flatnonzero(of_own > 0)]
        members = [self.own[side] for side in sides]
        if least is None:
            return [Region(own) for own in members]
        across, found = self.distances + np.square(of_outside), []
        for right, own in enumerate(members):
            further = np.where((of_outside > 0) == right, self.distances, across)
            apart = np.concatenate((np.square(of_own[sides[1 - right]]), further))
            kept = _smallest(apart, max(least, len(own) // 2))
            rows = np.concatenate((members[1 - right], self.outside))
            found.append(Region(own, rows[kept], apart[kept]))
        return found


def _smallest(values: Floats, n: int) -> Ints:
    """The positions of the n smallest. Ties go to the earlier, unlike in `argpartition`."""
    if n >= len(values):
        return np.arange(len(values))
    largest = np.partition(values, n)[n]
    below = np.flatnonzero(values < largest)
    return np.concatenate((below, np.flatnonzero(values == largest)[: n - len(below)]))
