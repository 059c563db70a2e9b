"""A binary tree of hyperplanes whose leaves, the cells, hold nearby rows.

Each hyperplane lies halfway between the two means that 2-means finds in a sample of its node's
rows. Growing the tree takes O(rows × depth) dot products, and routing a row takes O(depth).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import vstack

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from solver.blas import serial_blas
from solver.cells.overlap import Region
from solver.jit import compiled, inlined
from solver.threads import Team
from solver.tiles.rows import Rows, rows_of

_SAMPLE_ROWS = 1024
_LLOYD_STEPS = 8
_BLOCK_ROWS = 32
_LEAST_SHARE = 1 / 16
"""Of a node's rows, on either side. Otherwise 2-means would peel off one outlier at a time."""
_MOST_ENTRIES = 4096
"""Of a normal, so that the tree of very wide rows stays small."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A row goes to `children[node, 1]` if normals[node]·row > offsets[node], else to the other.

    The root is node 0, and a node comes before its children. A child below 0 is the cell
    `~child`. A tree without nodes has one cell.
    """

    normals: Sparse
    """(nodes, features), each of unit length."""
    offsets: Floats
    children: Ints

    @property
    def n_cells(self) -> int:
        return len(self.offsets) + 1

    def route(self, x: Matrix) -> Ints:
        """Each row's cell. It does not depend on the other rows, or on whether `x` is sparse."""
        return _route(as_rows(x), self.planes, self.offsets, self.children)

    @cached_property
    def planes(self) -> Rows:
        return rows_of(self.normals, sparse=True)


def as_rows(x: Matrix) -> Rows:
    return rows_of(x, sparse=not isinstance(x, np.ndarray))


def grow(x: Matrix, max_rows: int, seed: int = 0, threads: int = 1) -> tuple[Tree, list[Ints]]:
    """The tree, and each cell's rows in ascending order. They do not depend on `threads`.

    A cell has more than `max_rows` rows only if they are all equal, as far as float64 can tell.
    """
    tree, cells = grow_regions(x, max_rows, None, seed, threads)
    return tree, [cell.own for cell in cells]


def grow_regions(
    x: Matrix, max_rows: int, least_outside: int | None, seed: int = 0, threads: int = 1
) -> tuple[Tree, list[Region]]:
    """As `grow`, and each cell also has that many of the nearest outside rows, or more."""
    rows = as_rows(x)

    def split(
        node: tuple[Region, np.random.Generator],
    ) -> tuple[Sparse, float, list[Region]] | None:
        region, rng = node
        with np.errstate(all="ignore"):
            if len(region.own) <= max_rows or not (found := _split(x, rows, region.own, rng)):
                return None
            normal, offset, along = found
            outside = project(rows, region.outside, rows_of(normal, sparse=True), 0)
            return normal, offset, region.halves(along - offset, outside - offset, least_outside)

    normals: list[Sparse] = [csr_array((0, x.shape[1]))]
    offsets: list[float] = []
    cells: list[Region] = []
    # Level by level, the nodes and cells come in the order in which their parents list them.
    links: list[int] = []
    level = [(Region(np.arange(x.shape[0])), np.random.default_rng(seed))]
    with serial_blas(), Team(threads) as team:
        while level:
            parents, splits, level = level, team.map(split, level), []
            for (region, rng), found in zip(parents, splits, strict=True):
                links.append(~len(cells) if found is None else len(offsets))
                if found is None:
                    cells.append(region)
                    continue
                normal, offset, halves = found
                level += zip(halves, rng.spawn(2), strict=True)
                normals.append(normal)
                offsets.append(offset)
    children = np.array(links[1:], np.int64).reshape(-1, 2)
    return Tree(csr_array(vstack(normals)), np.array(offsets, np.float64), children), cells


def _split(
    x: Matrix, rows: Rows, members: Ints, rng: np.random.Generator
) -> tuple[Sparse, float, Floats] | None:
    """A hyperplane with some of these rows on each side, and how far along its normal each is."""
    drawn = rng.choice(members, min(len(members), _SAMPLE_ROWS), replace=False)
    # If the sample's rows are all equal, look through the others for one that differs.
    batches = (members[at : at + _SAMPLE_ROWS] for at in range(0, len(members), _SAMPLE_ROWS))
    for sample in chain([drawn], (np.append(batch, drawn[0]) for batch in batches)):
        if (found := _two_means(x[sample], rng)) is None:
            continue
        normal, middle = found
        along = project(rows, members, rows_of(normal, sparse=True), 0)
        if (offset := _balanced(along, middle)) is not None:
            return normal, offset, along
    return None


def _two_means(sample: Matrix, rng: np.random.Generator) -> tuple[Sparse, float] | None:
    """The unit vector from one mean to the other, and how far along it their midpoint is."""
    width, used = sample.shape[1], np.arange(sample.shape[1])
    if not isinstance(sample, np.ndarray):
        used, compact = np.unique(sample.indices, return_inverse=True)
        sample = csr_array((sample.data, compact, sample.indptr), (sample.shape[0], len(used)))
    scale = np.abs(sample if isinstance(sample, np.ndarray) else sample.data).max(initial=0)
    if scale == 0:
        return None
    sample = sample / scale
    # Start as k-means++ does: from one row, and another drawn by its squared distance from it.
    n_rows = sample.shape[0]
    first = sample[np.full(n_rows, rng.integers(n_rows))]
    apart = sample - first
    distances = np.asarray((apart * apart).sum(axis=1))
    if not distances.any():
        return None
    second = rng.choice(n_rows, p=distances / distances.sum())
    shares = np.array([distances == 0, np.arange(n_rows) == second], np.float64)
    for _ in range(_LLOYD_STEPS):
        low, high = shares @ sample / shares.sum(axis=1, keepdims=True)
        right = sample @ (high - low) > (high - low) @ (high + low) / 2
        if right.all() or not right.any() or np.array_equal(right, shares[1]):
            break
        shares = np.array([~right, right], np.float64)
    direction = high - low
    if len(direction) > _MOST_ENTRIES:
        direction[np.argsort(np.abs(direction), kind="stable")[:-_MOST_ENTRIES]] = 0
    if not (length := np.linalg.norm(direction)):
        return None
    direction /= length
    kept = np.flatnonzero(direction)
    normal = csr_array((direction[kept], used[kept], [0, len(kept)]), (1, width))
    return normal, float(direction @ (high + low) / 2 * scale)


def _balanced(along: Floats, middle: float) -> float | None:
    """An offset near `middle` that leaves enough rows on each side, if any offset divides them."""
    few = int(len(along) * _LEAST_SHARE)
    if min((along > middle).sum(), (along <= middle).sum()) > few:
        return middle
    values, counts = np.unique(along, return_counts=True)
    if len(values) < 2 or not np.isfinite(values).all():
        return None
    wanted = few + 1 if (along <= middle).sum() <= few else len(along) - few - 1
    cut = np.abs(np.cumsum(counts)[:-1] - wanted).argmin()
    halfway = values[cut] / 2 + values[cut + 1] / 2
    return float(halfway if halfway < values[cut + 1] else values[cut])


@inlined
def dot(rows: Rows, row: int, planes: Rows, node: int) -> float:
    # Both layouts add the same products in the same order, so they agree bit for bit.
    total, start = 0.0, rows.starts[row]
    entry, stop = planes.starts[node], planes.starts[node + 1]
    if not rows.sparse:
        for k in range(np.uint64(entry), np.uint64(stop)):
            total += planes.values[k] * rows.values[np.uint64(start) + planes.columns[k]]
        return total
    for k in range(start, rows.starts[row + 1]):
        column = rows.columns[k]
        # A normal's columns ascend, so this one is at most its distance in columns further on.
        high = min(stop, entry + 1 + max(0, np.int64(column) - np.int64(planes.columns[entry])))
        if planes.columns[high - 1] == column:
            entry = high - 1
        else:
            entry += np.searchsorted(planes.columns[entry:high], column)
        if entry == stop:
            break
        if planes.columns[entry] == column:
            total += planes.values[entry] * rows.values[k]
    return total


@compiled
def project(rows: Rows, members: Ints, planes: Rows, node: int) -> Floats:
    """normals[node]·row for each of these rows."""
    along = np.zeros(len(members))
    if rows.sparse:
        for i, row in enumerate(members):
            along[i] = dot(rows, row, planes, node)
        return along
    # The rows are scattered in memory. Taking a column of many at once overlaps their loads, and
    # adds each row's products in the order that `dot` does.
    for first in range(0, len(members), _BLOCK_ROWS):
        block, totals = members[first : first + _BLOCK_ROWS], along[first : first + _BLOCK_ROWS]
        for k in range(planes.starts[node], planes.starts[node + 1]):
            value, column = planes.values[k], planes.columns[k]
            for i in range(len(block)):
                totals[i] += value * rows.values[np.uint64(block[i] * rows.n_features) + column]
    return along


@compiled
def _route(rows: Rows, planes: Rows, offsets: Floats, children: Ints) -> Ints:
    cells = np.zeros(len(rows.norms), np.int64)
    for row in range(len(cells) if len(offsets) else 0):
        node = 0
        while node >= 0:
            node = children[node, int(dot(rows, row, planes, node) > offsets[node])]
        cells[row] = ~node
    return cells
