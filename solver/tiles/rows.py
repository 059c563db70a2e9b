"""A matrix as the compiled loops read it: dense or sparse, whichever is quicker."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Matrix, Precision, Reals
from solver.jit import compiled
from solver.tiles.formulas import Formula

_SPARSE_BELOW = 0.35
"""A stored entry of a sparse row costs about twice one of a dense row."""
_SPARSE_FROM_WIDTH = 24
"""In narrower rows the kernel function costs more than the zeros do."""
_CANCELLATION_LIMIT = 1e4
"""Past this gamma·‖row‖², the sparse ‖p‖² + ‖q‖² − 2p·q keeps under twelve digits."""
_BATCH_VALUES, _LEAST_BATCH = 1 << 16, 1024
DENSE_CELL_LIMIT = 1 << 25
"""The most cells that a sparse matrix is ever converted to at once."""


class Rows(NamedTuple):
    """Row i is `values[starts[i]:starts[i + 1]]`, at `columns` of the same range if sparse."""

    values: Reals
    starts: Ints
    columns: NDArray[np.uint32]
    norms: Reals
    """‖row‖²"""
    n_features: int
    sparse: bool

    @property
    def cost(self) -> float:
        """Multiply-adds for one kernel value, counting 12 for the kernel function."""
        return 12 + len(self.values) / max(1, len(self.norms)) * (2 if self.sparse else 1)

    @property
    def batch(self) -> int:
        """Sources are read once per panel, so they come in batches that stay in the CPU's cache."""
        return max(_LEAST_BATCH, int(_BATCH_VALUES / self.cost))

    def astype(self, precision: Precision) -> "Rows":
        return self._replace(
            values=self.values.astype(precision), norms=self.norms.astype(precision)
        )

    def take(self, rows: Ints) -> "Rows":
        return taken(self, rows)


def rows_for(formula: Formula, x: Matrix) -> Rows:
    """`x` in the layout that suits its shape, its density and the kernel."""
    n_rows, n_features = x.shape
    stored = np.count_nonzero(x != 0) if isinstance(x, np.ndarray) else x.nnz
    if n_features < _SPARSE_FROM_WIDTH or stored >= _SPARSE_BELOW * n_rows * n_features:
        return rows_of(x, sparse=False)
    rows = rows_of(x, sparse=True)
    cancels = formula.radial and rows.norms.max() > _CANCELLATION_LIMIT / abs(formula.factor)
    if cancels and (isinstance(x, np.ndarray) or n_rows * n_features <= DENSE_CELL_LIMIT):
        return rows_of(x, sparse=False)
    return rows


def rows_of(x: Matrix, sparse: bool) -> Rows:
    """`x` in float64, in the wanted layout whichever it came in."""
    n_rows, n_features = x.shape
    if not sparse:
        values = _plain(x if isinstance(x, np.ndarray) else x.toarray()).ravel()
        starts, columns = np.arange(n_rows + 1) * n_features, np.empty(0, np.uint32)
    elif isinstance(x, np.ndarray):
        values, starts, columns = _compress(_plain(x), int(np.count_nonzero(x != 0)))
    else:
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
        values, starts = _plain(x.data), x.indptr.astype(np.int64)
        columns = x.indices.astype(np.uint32)
    return Rows(values, starts, columns, _norms(values, starts), n_features, sparse)


def _plain(array: Floats) -> Floats:
    # Numba would compile anew for a read-only or strided array.
    return np.require(array, np.float64, ["C", "W", "A"])


@compiled
def _compress(x: Floats, n_stored: int) -> tuple[Floats, Ints, NDArray[np.uint32]]:
    # Every cell is written but only a non-zero advances `entry`, which avoids a branch.
    values, columns = np.empty(n_stored + 1), np.empty(n_stored + 1, np.uint32)
    starts = np.zeros(len(x) + 1, np.int64)
    entry = np.uint64(0)
    for row in range(len(x)):
        for column in range(x.shape[1]):
            values[entry], columns[entry] = x[row, column], column
            entry += np.uint64(x[row, column] != 0)
        starts[row + 1] = entry
    return values[:n_stored], starts, columns[:n_stored]


@compiled
def _norms(values: Floats, starts: Ints) -> Floats:
    norms = np.empty(len(starts) - 1)
    for row in range(len(norms)):
        total = 0.0
        for value in values[starts[row] : starts[row + 1]]:
            total += value * value
        norms[row] = total
    return norms


@compiled
def taken(x: Rows, rows: Ints) -> Rows:
    """A copy of these rows, side by side in memory."""
    starts, norms = np.empty(len(rows) + 1, np.int64), np.empty(len(rows), x.norms.dtype)
    starts[0] = 0
    for i, row in enumerate(rows):
        starts[i + 1], norms[i] = starts[i] + x.starts[row + 1] - x.starts[row], x.norms[row]
    values = np.empty(starts[-1], x.values.dtype)
    columns = np.empty(starts[-1] * x.sparse, np.uint32)
    for i, row in enumerate(rows):
        origin, destination = np.uint64(x.starts[row]), np.uint64(starts[i])
        for k in range(np.uint64(starts[i + 1] - starts[i])):
            values[destination + k] = x.values[origin + k]
            if x.sparse:
                columns[destination + k] = x.columns[origin + k]
    return Rows(values, starts, columns, norms, x.n_features, x.sparse)
