"""Rows grouped into boxes, so that a Gaussian's negligible values are found without computing them.

No row of one box is nearer to a row of another than the gap between the boxes. So the kernel
values between them are at most exp(−gamma·gap²).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from solver.arrays import Bools, Floats, Ints
from solver.jit import compiled
from solver.simd import aligned_empty
from solver.tiles.formulas import Formula
from solver.tiles.loops import kernel_block
from solver.tiles.rows import Rows

_LEAST_ROWS = 4096
_REGIONS, _LEAST_REGION_ROWS = 512, 256
_MOST_FEATURES = 512
"""In more dimensions, boxes take much memory and nearly all of them touch."""
_SAMPLE_ROWS = 64
_NEGLIGIBLE = 1e-16
_MOST_NEAR = 0.5
"""Skipping pays only if it leaves at most this share of the kernel matrix."""
_MOST_DEPTH = 256
"""Bounds the work where each cut takes off only a few outliers."""


@dataclass(frozen=True, eq=False)
class Regions:
    """The leaves of a k-d tree, from left to right, so that close numbers are close in space."""

    of_row: Ints
    low: Floats
    high: Floats
    """The corners of each region's box: (regions, features)."""

    @property
    def nbytes(self) -> int:
        return self.of_row.nbytes + self.low.nbytes + self.high.nbytes

    def gaps(self, other: "Regions") -> Floats:
        """The squared distance from each of these boxes to each of the other's."""
        return _gaps(self.low, self.high, other.low, other.high)


def regions_of(x: Rows, max_rows: int) -> Regions:
    """Halve each box along its longest side, until it holds at most `max_rows` rows.

    A cut in the middle of a side, unlike one at the median, parts the values of a one-hot column.
    """
    of_row, boxes = np.empty(len(x.norms), np.int64), list[Floats]()
    pending = [(np.arange(len(of_row)), 0)]
    while pending:
        members, depth = pending.pop()
        box, right = _cut(x, members)
        if len(members) > max_rows and depth < _MOST_DEPTH and right.any() and not right.all():
            pending += [(members[right], depth + 1), (members[~right], depth + 1)]
        else:
            of_row[members] = len(boxes)
            boxes.append(box)
    low, high = np.stack(boxes, axis=1)
    return Regions(of_row, low, high)


def partition(x: Rows) -> Regions:
    """Regions fine enough to part distant rows, and few enough that their gaps are cheap."""
    return regions_of(x, max(_LEAST_REGION_ROWS, len(x.norms) // _REGIONS))


def reach(formula: Formula, mass: float, allowed: float) -> float:
    """The squared distance beyond which weights of this total size add up to at most `allowed`."""
    if not allowed > 0:
        return math.inf
    return (math.log2(max(mass, 2 * allowed)) - math.log2(allowed)) / abs(formula.factor)


def looks_local(formula: Formula, x: Rows) -> bool:
    """Whether there are many rows, and a sample shows that most kernel values are negligible."""
    if not (formula.radial and len(x.norms) >= _LEAST_ROWS and 0 < x.n_features <= _MOST_FEATURES):
        return False
    sample = np.arange(_SAMPLE_ROWS) * (len(x.norms) // _SAMPLE_ROWS)
    block = aligned_empty(_SAMPLE_ROWS, _SAMPLE_ROWS, np.float64)
    kernel_block(formula, x, sample, x, sample, block, 0, False)
    return bool((block[:, :_SAMPLE_ROWS] > _NEGLIGIBLE).mean() <= _MOST_NEAR)


def skipping_pays(formula: Formula, regions: Regions, gaps: Floats) -> bool:
    """Whether the gaps among these regions prove most kernel values negligible."""
    shares = np.bincount(regions.of_row) / len(regions.of_row)
    near = gaps < reach(formula, 1.0, _NEGLIGIBLE)
    return bool((np.outer(shares, shares) * near).sum() <= _MOST_NEAR)


def neighbourhoods(near: Bools, of_target: Ints, of_source: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Groups of targets, each with the sources that are near it, as positions in the two lists.

    `near` tells for each target region which source regions count. Targets near no source are left
    out.
    """
    counts = np.bincount(of_target, minlength=len(near))
    occupied = np.flatnonzero(counts)
    if len(occupied) == 0:
        return
    order = np.argsort(of_target.astype(np.min_scalar_type(len(near))), kind="stable")
    starts = np.append(0, np.cumsum(counts[occupied]))
    near = near[occupied] & (np.bincount(of_source, minlength=near.shape[1]) > 0)
    # Successive regions with the same neighbours form one group.
    changes = np.flatnonzero((near[1:] != near[:-1]).any(axis=1)) + 1
    for first, last in pairwise([0, *changes.tolist(), len(near)]):
        if len(sources := np.flatnonzero(near[first][of_source])):
            yield order[starts[first] : starts[last]], sources


@compiled
def _cut(x: Rows, members: Ints) -> tuple[Floats, Bools]:
    """These rows' box, and which of them lie past the middle of its longest side."""
    box, stored = np.empty((2, x.n_features)), np.zeros(x.n_features, np.int64)
    for feature in range(x.n_features):
        box[0, feature], box[1, feature] = np.inf, -np.inf
    for row in members:
        first = np.uint64(x.starts[row])
        for entry in range(first, np.uint64(x.starts[row + 1])):
            column = np.uint64(x.columns[entry]) if x.sparse else entry - first
            box[0, column] = min(box[0, column], x.values[entry])
            box[1, column] = max(box[1, column], x.values[entry])
            stored[column] += 1
    longest = 0
    for feature in range(x.n_features):
        if stored[feature] < len(members):
            box[0, feature], box[1, feature] = min(box[0, feature], 0.0), max(box[1, feature], 0.0)
        if box[1, feature] - box[0, feature] >= box[1, longest] - box[0, longest]:
            longest = feature
    middle, right = box[0, longest] / 2 + box[1, longest] / 2, np.empty(len(members), np.bool_)
    for i, row in enumerate(members):
        value = 0.0 if x.sparse else x.values[x.starts[row] + longest]
        for at in range(x.starts[row], x.starts[row + 1] if x.sparse else 0):
            value = x.values[at] if x.columns[at] == longest else value
        right[i] = value > middle
    return box, right


@compiled
def _gaps(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Floats:
    gaps = np.empty((len(low), len(other_low)))
    for a in range(len(low)):
        for b in range(len(other_low)):
            total = 0.0
            for feature in range(low.shape[1]):
                below = other_low[b, feature] - high[a, feature]
                total += max(0.0, below, low[a, feature] - other_high[b, feature]) ** 2
            gaps[a, b] = total
    return gaps
