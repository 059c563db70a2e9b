"""Kernel values, one tile at a time, used while the tile is still in the first-level cache.

One `Lanes` of *target* rows is transposed into a panel, feature by feature. *Source* rows then
stream past it: each of their entries is broadcast against one line of the panel. A kernel value
never leaves its lane, so there are no horizontal sums, and it does not depend on its neighbours.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Reals
from solver.jit import compiled, inlined
from solver.simd import aligned_zeros, load, splat, store, width
from solver.tiles.formulas import Formula, evaluate
from solver.tiles.rows import Rows

_TILE_ROWS = 32


class _Scratch(NamedTuple):
    panel: Reals
    norms: Reals
    line_of: NDArray[np.uint32]
    """For sparse rows, each feature's line in the panel. Absent features get line 0: zeros."""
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
        aligned_zeros((_TILE_ROWS + 1) * lanes, targets.values),
    )


@compiled
def _pack(targets: Rows, rows: Ints, first: int, scratch: _Scratch) -> None:
    """Make `rows[first:first + lanes]` the panel, in place of the rows just before them."""
    values, starts, columns = targets.values, targets.starts, targets.columns
    panel, line_of, lanes = scratch.panel, scratch.line_of, width(values)
    if targets.sparse:
        for row in rows[max(0, first - lanes) : first]:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                line_of[columns[entry]] = 0
    n_lines = 1
    for lane, row in enumerate(rows[first : first + lanes]):
        scratch.norms[lane] = targets.norms[row]
        if not targets.sparse:
            for feature in range(targets.n_features):
                panel[np.uint64(feature * lanes + lane)] = values[np.uint64(starts[row] + feature)]
            continue
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if line_of[columns[entry]] == 0:
                line_of[columns[entry]] = n_lines
                store(panel, n_lines * lanes, splat(panel, 0.0))
                n_lines += 1
            panel[np.uint64(line_of[columns[entry]] * lanes + lane)] = values[entry]


@compiled
def _fill_dense(formula: Formula, sources: Rows, rows: Ints, scratch: _Scratch) -> None:
    # Two sources at a time share each load of the panel. Distances come from differences:
    # ‖p‖² + ‖q‖² − 2p·q cancels badly far from the origin.
    values, panel, lanes = sources.values, scratch.panel, width(sources.values)
    for r in range(0, len(rows), 2):
        p, q = sources.starts[rows[r]], sources.starts[rows[min(r + 1, len(rows) - 1)]]
        with_p = with_q = splat(values, 0.0)
        if formula.radial:
            for feature in range(sources.n_features):
                line = load(panel, feature * lanes)
                from_p = line - values[np.uint64(p + feature)]
                from_q = line - values[np.uint64(q + feature)]
                with_p, with_q = with_p + from_p * from_p, with_q + from_q * from_q
        else:
            for feature in range(sources.n_features):
                line = load(panel, feature * lanes)
                with_p = with_p + line * values[np.uint64(p + feature)]
                with_q = with_q + line * values[np.uint64(q + feature)]
        store(scratch.tile, r * lanes, with_p)
        store(scratch.tile, (r + 1) * lanes, with_q)


@compiled
def _fill_sparse(formula: Formula, sources: Rows, rows: Ints, scratch: _Scratch) -> None:
    values, starts, columns = sources.values, sources.starts, sources.columns
    panel, line_of, lanes = scratch.panel, scratch.line_of, width(values)
    for r, row in enumerate(rows):
        t = splat(values, 0.0)
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            t = t + load(panel, line_of[columns[entry]] * lanes) * values[entry]
        if formula.radial:
            t = np.maximum(load(scratch.norms, 0) + sources.norms[row] - 2.0 * t, 0.0)
        store(scratch.tile, r * lanes, t)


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
) -> None:
    """out[i, column + j] = k(source_rows[i], target_rows[j]), in whole `Lanes`."""
    scratch, lanes = _scratch_for(targets, target_rows), width(out)
    for first in range(0, len(target_rows), lanes):
        _pack(targets, target_rows, first, scratch)
        for top in range(0, len(source_rows), _TILE_ROWS):
            rows = source_rows[top : top + _TILE_ROWS]
            _fill(formula, sources, rows, scratch)
            for r in range(len(rows)):
                k = evaluate(formula, load(scratch.tile, r * lanes))
                store(out, (top + r) * out.shape[1] + column + first, k)


@compiled
def kernel_product(
    formula: Formula, x: Rows, source_rows: Ints, weights: Floats, target_rows: Ints, out: Floats
) -> None:
    """out[j] += Σ weights[i]·k(source_rows[i], target_rows[j]), summed over tiles in float64."""
    scratch, lanes = _scratch_for(x, target_rows), width(x.values)
    for first in range(0, len(target_rows), lanes):
        _pack(x, target_rows, first, scratch)
        sums = out[first : first + lanes]
        for top in range(0, len(source_rows), _TILE_ROWS):
            rows = source_rows[top : top + _TILE_ROWS]
            _fill(formula, x, rows, scratch)
            total = splat(x.values, 0.0)
            for r in range(len(rows)):
                total = total + evaluate(formula, load(scratch.tile, r * lanes)) * weights[top + r]
            store(scratch.tile, 0, total)
            for lane in range(len(sums)):
                sums[lane] += scratch.tile[lane]


@compiled
def kernel_products(
    formula: Formula, sources: Rows, weights: Rows, targets: Rows, target_rows: Ints, out: Floats
) -> None:
    """out[j, m] = Σ weights[i, m]·k(source i, target_rows[j]), for sparse `weights`."""
    scratch, lanes = _scratch_for(targets, target_rows), width(out)
    source_rows = np.arange(len(sources.norms))
    sums = aligned_zeros(weights.n_features * lanes, out)
    for first in range(0, len(target_rows), lanes):
        _pack(targets, target_rows, first, scratch)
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
                out[first + lane, m] = sums[m * lanes + lane]
