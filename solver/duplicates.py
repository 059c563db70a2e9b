"""Equal rows with equal targets are solved as one row with their summed weight.

Merging them shrinks the problem, and removes pairs of variables whose SMO step has no curvature.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Bools, Floats, Ints
from solver.jit import compiled
from solver.tiles.rows import Rows

_ROUNDING = 1e-14
"""A relative difference below this is rounding error."""


@dataclass(frozen=True, eq=False)
class Distinct:
    """The distinct rows, ordered by class and then by hash, which shuffles them without a seed."""

    rows: Rows
    targets: Floats
    weights: Floats
    members: Ints
    """The original rows, those of distinct row i at `starts[i]:starts[i + 1]`."""
    starts: Ints
    member_weights: Floats
    contradictory: bool
    """Whether some rows are equal but for their targets."""

    def share_out(self, rows: Ints, amounts: Floats, costs: Floats) -> tuple[Ints, Floats]:
        """Split each row's signed amount among its members, filling one after the other.

        A member takes at most its row's cost times its own weight. Returns the members with a
        non-zero share, and their shares.
        """
        full = np.abs(amounts) >= costs * self.weights[rows] * (1 - _ROUNDING)
        wanted = np.where(full, np.copysign(np.inf, amounts), amounts)
        return _share_out(self.members, self.starts, self.member_weights, rows, wanted, costs)


def merge_duplicates(rows: Rows, targets: Floats, weights: Floats, by_class: bool) -> Distinct:
    """Merge equal rows with equal targets, and drop rows of weight 0."""
    hashes = _hashes(rows)
    order = np.flatnonzero(weights > 0)
    order = _sorted(order, hashes, targets)
    same_row = _equals_previous(rows, order, hashes)
    same_target = np.diff(targets[order], prepend=np.nan) == 0
    leads = ~(same_row & same_target)
    if by_class:
        regroup = np.argsort(targets[order], kind="stable")
        order, leads = order[regroup], leads[regroup]
    firsts = np.flatnonzero(leads)
    return Distinct(
        rows=rows.take(order[firsts]),
        targets=targets[order[firsts]],
        weights=np.add.reduceat(weights[order], firsts),
        members=order,
        starts=np.append(firsts, len(order)),
        member_weights=weights[order],
        contradictory=bool((same_row & ~same_target).any()),
    )


def _sorted(rows: Ints, hashes: NDArray[np.uint64], targets: Floats) -> Ints:
    """By hash, target and position. NumPy's unstable sort is far quicker, so only ties get more."""
    rows = rows[np.argsort(hashes[rows])]
    same = np.diff(hashes[rows]) == 0
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    some = rows[tied]
    rows[tied] = some[np.lexsort((some, targets[some], hashes[some]))]
    return rows


@compiled
def _hashes(rows: Rows) -> NDArray[np.uint64]:
    bits, hashes = rows.values.view(np.uint64), np.empty(len(rows.norms), np.uint64)
    for row in range(len(hashes)):
        mixed = np.uint64(1)
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            column = np.uint64(rows.columns[entry] if rows.sparse else 0)
            mixed = ((mixed + column) ^ bits[entry]) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        hashes[row] = mixed
    return hashes


@compiled
def _equals_previous(rows: Rows, order: Ints, hashes: NDArray[np.uint64]) -> Bools:
    equal = np.zeros(len(order), np.bool_)
    for i in range(1, len(order)):
        a, b = rows.starts[order[i - 1]], rows.starts[order[i]]
        length = rows.starts[order[i] + 1] - b
        if hashes[order[i - 1]] != hashes[order[i]] or rows.starts[order[i - 1] + 1] - a != length:
            continue
        equal[i] = True
        for k in range(length):
            equal[i] &= rows.values[a + k] == rows.values[b + k]
            equal[i] &= not rows.sparse or rows.columns[a + k] == rows.columns[b + k]
    return equal


@compiled
def _share_out(
    members: Ints, starts: Ints, weights: Floats, rows: Ints, amounts: Floats, costs: Floats
) -> tuple[Ints, Floats]:
    capacity = 0
    for row in rows:
        capacity += starts[row + 1] - starts[row]
    takers, shares = np.empty(capacity, np.int64), np.empty(capacity)
    count = 0
    for i, row in enumerate(rows):
        left = abs(amounts[i])
        for member in range(starts[row], starts[row + 1]):
            share = min(left, costs[i] * weights[member])
            takers[count], shares[count] = members[member], np.copysign(share, amounts[i])
            count += 1
            left -= share
            if left <= _ROUNDING * share:
                break
    return takers[:count], shares[:count]
