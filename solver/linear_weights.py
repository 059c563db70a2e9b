"""Linear machines' w = Σ coefficient·vector, laid out so that a row reads only its own features."""

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from solver.jit import compiled


class LinearWeights:
    """One row per feature and one column per machine; sparse if the vectors are."""

    def __init__(self, vectors: Matrix, coefficients: Sparse) -> None:
        self._w: Matrix
        if isinstance(vectors, np.ndarray):
            self._w = np.asarray(coefficients @ vectors).T
        else:
            self._w = csr_array(vectors.T.tocsr() @ coefficients.T.tocsr())
            self._parts = _parts(self._w)

    def times(self, x: Matrix) -> Floats:
        """x @ w"""
        if isinstance(x, np.ndarray) or isinstance(self._w, np.ndarray):
            return np.asarray(x @ self._w)
        return _product(*_parts(x), *self._parts, self._w.shape[1])

    @property
    def nbytes(self) -> int:
        if isinstance(self._w, np.ndarray):
            return self._w.nbytes
        return sum(part.nbytes for part in self._parts) + self._w.indptr.nbytes


def _parts(matrix: Sparse) -> tuple[Floats, NDArray[np.int32], Ints]:
    """In the one set of types that `_product` is compiled for."""
    return (
        np.require(matrix.data, np.float64, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        matrix.indptr.astype(np.int64),
    )


@compiled
def _product(
    values: Floats,
    features: NDArray[np.int32],
    starts: Ints,
    weights: Floats,
    machines: NDArray[np.int32],
    weight_starts: Ints,
    n_machines: int,
) -> Floats:
    """SciPy would build a sparse result first, which takes longer than all else for one row."""
    out = np.zeros((len(starts) - 1, n_machines))
    for row, sums in enumerate(out):
        for entry in range(starts[row], starts[row + 1]):
            feature, value = features[entry], values[entry]
            first, last = np.uint64(weight_starts[feature]), np.uint64(weight_starts[feature + 1])
            for at in range(first, last):
                sums[np.uint32(machines[at])] += value * weights[at]
    return out
