"""The rows that a cell borrows from its neighbours, so that its machines see past its borders."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints, Matrix
from solver.cells.tree import Tree, as_rows, project
from solver.threads import Team


class _Region(NamedTuple):
    child: int
    """A node, or below 0 a cell."""
    own: Ints
    outside: Ints
    distances: Floats
    """Squared, of the rows outside."""


def neighbours(tree: Tree, x: Matrix, least: int, threads: int = 1) -> list[Ints]:
    """For each cell, other cells' rows from the nearest on.

    A row's squared distance from a cell is taken as the sum, over the hyperplanes that part them,
    of its squared distance from each. A node keeps half as many outside rows as it has rows of
    its own, or `least` if that is more, so the work stays O(rows × depth).
    """
    rows, planes = as_rows(x), tree.planes

    def halves(region: _Region) -> list[_Region]:
        node, both = region.child, np.concatenate((region.own, region.outside))
        along, is_own = project(rows, both, planes, node), np.arange(len(both)) < len(region.own)
        distances = np.concatenate((np.zeros(len(region.own)), region.distances))
        with np.errstate(all="ignore"):
            across = distances + np.square(along - tree.offsets[node])
        is_right, found = along > tree.offsets[node], []
        for child, on_side in zip(tree.children[node].tolist(), (~is_right, is_right), strict=True):
            own, others = both[is_own & on_side], np.flatnonzero(~(is_own & on_side))
            apart = np.where(on_side, distances, across)[others]
            kept = _smallest(apart, max(least, len(own) // 2))
            found.append(_Region(child, own, both[others[kept]], apart[kept]))
        return found

    near = [np.arange(0)] * tree.n_cells
    root = _Region(0, np.arange(x.shape[0]), np.arange(0), np.zeros(0))
    level = [root] if len(tree.offsets) else []
    with Team(threads) as team:
        while level:
            regions = list(chain.from_iterable(team.map(halves, level)))
            level = [region for region in regions if region.child >= 0]
            for cell in (region for region in regions if region.child < 0):
                near[~cell.child] = cell.outside[np.argsort(cell.distances, kind="stable")]
    return near


def _smallest(values: Floats, n: int) -> Ints:
    """The positions of the n smallest. Ties go to the earlier, unlike in `argpartition`."""
    if n >= len(values):
        return np.arange(len(values))
    largest = np.partition(values, n)[n]
    below = np.flatnonzero(values < largest)
    return np.concatenate((below, np.flatnonzero(values == largest)[: n - len(below)]))
