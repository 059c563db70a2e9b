"""Kernel values, one tile at a time, used while the tile is still in the first-level cache.

One `Lanes` of *target* rows is transposed into a panel, feature by feature. *Source* rows then
stream past it: each of their entries is broadcast against one line of the panel. A kernel value
never leaves its lane, so there are no horizontal sums, and it does not depend on its neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Reals
from solver.jit import compiled, inlined, leaf
from solver.simd import HAS_32_REGISTERS, Lanes, aligned_zeros, load, splat, store, width
from solver.tiles.formulas import Formula, evaluate
from solver.tiles.rows import Rows, taken

_TILE_ROWS = 32


class _Scratch(NamedTuple):
    panel: Reals
    norms: Reals
    line_of: NDArray[np.uint32]
    """For sparse rows, each feature's line in the panel. Absent features get line 0: zeros."""
    feature_of: NDArray[np.uint32]
    """The number of those lines, and then the feature of each from line 1."""
    tile: Reals


@inlined
def _scratch_for(targets: Rows, rows: Ints) -> _Scratch:
    lanes, lines = width(targets.values), targets.n_features
    if targets.sparse:
        longest = 0
        for row in rows:
            longest = max(longest, targets.starts[row + 1] - targets.starts[row])
        lines = min(lines, longest * lanes) + 1
    return _Scratch(
        aligned_zeros(lines * lanes, targets.values),
        aligned_zeros(lanes, targets.values),
        np.zeros(targets.n_features if targets.sparse else 0, np.uint32),
        np.zeros(lines + 1 if targets.sparse else 1, np.uint32),
        aligned_zeros((_TILE_ROWS + 1) * lanes, targets.values),
    )


@leaf
def _pack(formula: Formula, targets: Rows, rows: Ints, first: int, scratch: _Scratch) -> None:
    """Make `rows[first:first + lanes]` the panel."""
    values, starts, lanes = targets.values, targets.starts, width(targets.values)
    panel, line_of, feature_of = scratch.panel, scratch.line_of, scratch.feature_of
    for line in range(1, feature_of[0]):
        line_of[feature_of[line]] = 0
        store(panel, line * lanes, splat(panel, 0.0))
    end, scale = np.uint32(1), values.dtype.type(-2 if formula.radial else 1)
    for lane, row in enumerate(rows[first : first + lanes]):
        scratch.norms[lane], start = targets.norms[row], starts[row]
        if not targets.sparse:
            for feature in range(targets.n_features):
                value = values[np.uint64(start + feature)]
                panel[np.uint64(feature * lanes + lane)] = scale * value
            continue
        # Every feature is offered the next line but only a new one takes it, which avoids a branch.
        for entry in range(np.uint64(start), np.uint64(starts[row + 1])):
            column = feature_of[end] = targets.columns[entry]
            known = line_of[column]
            line_of[column] = own = np.uint32(known + end * (known == 0))
            end = np.uint32(end + (known == 0))
            panel[np.uint64(own * lanes + lane)] = scale * values[entry]
    feature_of[0] = end


@leaf
def _fill_dense(formula: Formula, sources: Rows, rows: Ints, scratch: _Scratch) -> None:
    # Several sources at a time share each load of the panel, which keeps the multipliers busy.
    r = 0
    while r < len(rows):
        if (
            HAS_32_REGISTERS
            and r + 4 <= len(rows)
            and not _is_far(formula, sources, rows[r], rows[r + 1])
            and not _is_far(formula, sources, rows[r + 2], rows[r + 3])
        ):
            _fill_four(formula, sources, rows, r, scratch)
            r += 4
        else:
            _fill_two(formula, sources, rows, r, scratch)
            r += 2


@inlined
def _is_far(formula: Formula, sources: Rows, one: int, other: int) -> bool:
    """Far from the origin ‖p‖² + ‖q‖² − 2p·q cancels, so distances must come from differences."""
    farthest = max(sources.norms[np.uint64(one)], sources.norms[np.uint64(other)])
    return bool(formula.radial and farthest >= formula.near_origin)


@inlined
def _begin(formula: Formula, sources: Rows, row: int, scratch: _Scratch) -> tuple[int, Lanes]:
    """Where a source's values start, and what its products with the panel are added to."""
    start = sources.starts[np.uint64(row)]
    if formula.radial:
        return start, load(scratch.norms, 0) + sources.norms[np.uint64(row)]
    return start, splat(sources.values, 0.0)


@inlined
def _fill_two(formula: Formula, sources: Rows, rows: Ints, r: int, scratch: _Scratch) -> None:
    values, panel, lanes = sources.values, scratch.panel, width(sources.values)
    one, other = rows[r], rows[min(r + 1, len(rows) - 1)]
    p, with_p = _begin(formula, sources, one, scratch)
    q, with_q = _begin(formula, sources, other, scratch)
    if _is_far(formula, sources, one, other):
        with_p = with_q = splat(values, 0.0)
        for feature in range(sources.n_features):
            line = load(panel, feature * lanes)
            from_p = line * 0.5 + values[np.uint64(p + feature)]
            from_q = line * 0.5 + values[np.uint64(q + feature)]
            with_p, with_q = with_p + from_p * from_p, with_q + from_q * from_q
    else:
        for feature in range(sources.n_features):
            line = load(panel, feature * lanes)
            with_p = with_p + line * values[np.uint64(p + feature)]
            with_q = with_q + line * values[np.uint64(q + feature)]
    store(scratch.tile, r * lanes, with_p)
    store(scratch.tile, (r + 1) * lanes, with_q)


@inlined
def _fill_four(formula: Formula, sources: Rows, rows: Ints, r: int, scratch: _Scratch) -> None:
    """Two sources are too few to hide the loads of a panel that outgrows the first-level cache."""
    values, panel, lanes = sources.values, scratch.panel, width(sources.values)
    p, with_p = _begin(formula, sources, rows[r], scratch)
    q, with_q = _begin(formula, sources, rows[r + 1], scratch)
    s, with_s = _begin(formula, sources, rows[r + 2], scratch)
    t, with_t = _begin(formula, sources, rows[r + 3], scratch)
    for feature in range(sources.n_features):
        line = load(panel, feature * lanes)
        with_p = with_p + line * values[np.uint64(p + feature)]
        with_q = with_q + line * values[np.uint64(q + feature)]
        with_s = with_s + line * values[np.uint64(s + feature)]
        with_t = with_t + line * values[np.uint64(t + feature)]
    store(scratch.tile, r * lanes, with_p)
    store(scratch.tile, (r + 1) * lanes, with_q)
    store(scratch.tile, (r + 2) * lanes, with_s)
    store(scratch.tile, (r + 3) * lanes, with_t)


@leaf
def _fill_sparse(formula: Formula, sources: Rows, rows: Ints, scratch: _Scratch) -> None:
    # Two sources at a time, since the sums of one would wait for each other.
    starts, lanes = sources.starts, width(sources.values)
    for r in range(0, len(rows), 2):
        one, other = np.uint64(rows[r]), np.uint64(rows[min(r + 1, len(rows) - 1)])
        p, q = starts[one], starts[other]
        p_end, q_end = starts[one + np.uint64(1)], starts[other + np.uint64(1)]
        both = min(p_end - p, q_end - q)
        with_p = with_q = splat(sources.values, 0.0)
        for k in range(both):
            with_p = with_p + _term(sources, p + k, scratch)
            with_q = with_q + _term(sources, q + k, scratch)
        for entry in range(p + both, p_end):
            with_p = with_p + _term(sources, entry, scratch)
        for entry in range(q + both, q_end):
            with_q = with_q + _term(sources, entry, scratch)
        if formula.radial:
            norms = load(scratch.norms, 0)
            with_p = np.maximum(0.0, norms + sources.norms[one] + with_p)
            with_q = np.maximum(0.0, norms + sources.norms[other] + with_q)
        store(scratch.tile, r * lanes, with_p)
        store(scratch.tile, (r + 1) * lanes, with_q)


@inlined
def _term(sources: Rows, entry: int, scratch: _Scratch) -> Lanes:
    line = scratch.line_of[sources.columns[np.uint64(entry)]]
    return load(scratch.panel, line * width(sources.values)) * sources.values[np.uint64(entry)]


@inlined
def _fill(formula: Formula, sources: Rows, rows: Ints, scratch: _Scratch) -> None:
    """Line r of the tile becomes the products or distances of `rows[r]` with the panel."""
    if sources.sparse:
        _fill_sparse(formula, sources, rows, scratch)
    else:
        _fill_dense(formula, sources, rows, scratch)


@compiled
def kernel_block(
    formula: Formula,
    sources: Rows,
    source_rows: Ints,
    targets: Rows,
    target_rows: Ints,
    out: Reals,
    column: int,
    mirror: bool,
) -> None:
    """out[i, column + j] = k(source_rows[i], target_rows[j]), in whole `Lanes`.

    With `mirror`, `target_rows` are `source_rows` from `column` on. Then only the part from the
    diagonal down is computed, and it is copied to the other side.
    """
    scratch, lanes, stride = _scratch_for(targets, target_rows), width(out), out.shape[1]
    for first in range(0, len(target_rows), lanes):
        _pack(formula, targets, target_rows, first, scratch)
        left = column + first
        for top in range(left if mirror else 0, len(source_rows), _TILE_ROWS):
            rows = source_rows[top : top + _TILE_ROWS]
            _fill(formula, sources, rows, scratch)
            for r in range(len(rows)):
                k = evaluate(formula, load(scratch.tile, r * lanes))
                store(scratch.tile, r * lanes, k)
                store(out, (top + r) * stride + left, k)
            for lane in range(min(lanes, len(target_rows) - first) if mirror else 0):
                for r in range(len(rows)):
                    value = scratch.tile[np.uint64(r * lanes + lane)]
                    out[np.uint64(left + lane), np.uint64(top + r)] = value


@compiled
def kernel_product(
    formula: Formula, x: Rows, source_rows: Ints, weights: Floats, target_rows: Ints, out: Floats
) -> None:
    """out[j] += Σ weights[i]·k(source_rows[i], target_rows[j]), summed over tiles in float64."""
    scratch, lanes = _scratch_for(x, target_rows), width(x.values)
    sources, source_rows = taken(x, source_rows), np.arange(len(source_rows))
    for first in range(0, len(target_rows), lanes):
        _pack(formula, x, target_rows, first, scratch)
        sums = out[first : first + lanes]
        for top in range(0, len(source_rows), _TILE_ROWS):
            rows = source_rows[top : top + _TILE_ROWS]
            _fill(formula, sources, rows, scratch)
            total = splat(x.values, 0.0)
            for r in range(len(rows)):
                total = total + evaluate(formula, load(scratch.tile, r * lanes)) * weights[top + r]
            store(scratch.tile, 0, total)
            for lane in range(len(sums)):
                sums[lane] += scratch.tile[lane]


@compiled
def mutual_product(
    formula: Formula, x: Rows, rows: Ints, weights: Floats, n_sources: int
) -> Floats:
    """K·weights over the pairs of one of the first `n_sources` rows with one of the others.

    Each kernel value serves both rows of its pair. `weights` runs on for one `Lanes` of zeros.
    """
    target_rows, out = rows[n_sources:], np.zeros(len(weights))
    scratch, lanes = _scratch_for(x, target_rows), width(weights)
    sources, source_rows = taken(x, rows[:n_sources]), np.arange(n_sources)
    back = aligned_zeros(n_sources * lanes, weights)
    for first in range(0, len(target_rows), lanes):
        _pack(formula, x, target_rows, first, scratch)
        total = splat(weights, 0.0)
        for top in range(0, n_sources, _TILE_ROWS):
            some = source_rows[top : top + _TILE_ROWS]
            _fill(formula, sources, some, scratch)
            for r in range(len(some)):
                k, at = evaluate(formula, load(scratch.tile, r * lanes)), (top + r) * lanes
                total = total + k * weights[np.uint64(top + r)]
                store(back, at, load(back, at) + k * load(weights, n_sources + first))
        store(out, n_sources + first, total)
    for at, value in enumerate(back):
        out[at // lanes] += value
    return out[: len(rows)]


@compiled
def kernel_products(
    formula: Formula,
    sources: Rows,
    source_rows: Ints,
    weights: Rows,
    targets: Rows,
    target_rows: Ints,
    out: Floats,
) -> None:
    """out[j, m] += Σ weights[i, m]·k(source i, target j) for i and j in the two lists of rows."""
    scratch, lanes = _scratch_for(targets, target_rows), width(out)
    sums = aligned_zeros(weights.n_features * lanes, out)
    for first in range(0, len(target_rows), lanes):
        _pack(formula, targets, target_rows, first, scratch)
        sums[:] = 0
        for top in range(0, len(source_rows), _TILE_ROWS):
            rows = source_rows[top : top + _TILE_ROWS]
            _fill(formula, sources, rows, scratch)
            for r, row in enumerate(rows):
                k = evaluate(formula, load(scratch.tile, r * lanes))
                for entry in range(weights.starts[row], weights.starts[row + 1]):
                    at = weights.columns[entry] * lanes
                    store(sums, at, load(sums, at) + k * weights.values[entry])
        for lane in range(min(lanes, len(target_rows) - first)):
            for m in range(weights.n_features):
                out[target_rows[first + lane], m] += sums[m * lanes + lane]
