"""The rows that a cell borrows from its neighbours, so that its machines see past its borders."""

from collections.abc import Iterator

import numpy as np

from solver.arrays import Ints, Matrix
from solver.cells.tree import Tree, as_rows, project


def neighbours(tree: Tree, x: Matrix, least: int) -> Iterator[Ints]:
    """For each cell in turn, other cells' rows from the nearest on.

    A row's squared distance from a cell is taken as the sum, over the hyperplanes that part them,
    of its squared distance from each. A node hands down as many outside rows as it has rows of
    its own, or `least` if that is more, so the work stays O(rows × depth).
    """
    rows = as_rows(x)
    pending = [(0 if len(tree.offsets) else ~0, np.arange(x.shape[0]), np.arange(0), np.zeros(0))]
    while pending:
        node, own, outside, distances = pending.pop()
        if node < 0:
            yield outside[np.argsort(distances, kind="stable")]
            continue
        both = np.concatenate((own, outside))
        along, is_own = project(rows, both, tree.planes, node), np.arange(len(both)) < len(own)
        distances = np.concatenate((np.zeros(len(own)), distances))
        is_right = along > tree.offsets[node]
        with np.errstate(all="ignore"):
            across = distances + np.square(along - tree.offsets[node])
        for side in (1, 0):
            on_side = is_right == side
            stays = is_own & on_side
            others, apart = both[~stays], np.where(on_side, distances, across)[~stays]
            if (n_kept := max(least, int(stays.sum()))) < len(others):
                # Rows that tie are taken in order, which `argpartition` does not promise.
                farthest = np.partition(apart, n_kept - 1)[n_kept - 1]
                kept = apart < farthest
                kept[np.flatnonzero(apart == farthest)[: n_kept - kept.sum()]] = True
                others, apart = others[kept], apart[kept]
            pending.append((tree.children[node, side], both[stays], others, apart))
