"""Names for the array types that cross the solver's boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Reals: TypeAlias = NDArray[Any]
"""float32 or float64, whichever precision the caller works in."""
Precision: TypeAlias = type[np.float32] | type[np.float64]
Sparse: TypeAlias = csr_array[np.float64, tuple[int, int]]
Matrix: TypeAlias = Floats | Sparse
"""One row per example. Sparse matrices stay sparse."""

__all__ = ["Bools", "Floats", "Ints", "Matrix", "Precision", "Reals", "Sparse", "csr_array"]


def submatrix(x: Matrix, rows: Ints, columns: Ints) -> Floats:
    """A dense copy of the cells in these rows and columns."""
    return x[np.ix_(rows, columns)] if isinstance(x, np.ndarray) else x[rows][:, columns].toarray()
