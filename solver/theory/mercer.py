"""Mercer's theorem on a sample: K = Σ λ_l·e_l·e_lᵀ, so φ_l = √λ_l·e_l if no λ_l is negative."""

import numpy as np

from solver.arrays import Floats, Matrix, submatrix
from solver.blas import serial_blas
from solver.errors import SolverError
from solver.inputs import checked_matrix
from solver.kernels import Kernel, Polynomial, Precomputed, Sigmoid
from solver.pairwise import kernel_matrix

SAMPLE_ROWS = 200
_ROUNDING = 1e-12
"""An eigenvalue within this share of the largest magnitude cannot be told from 0."""
_PRECOMPUTED_ROUNDING = 1e-4
"""The caller's values may have been computed in float32, or written with a few decimals."""


def can_be_indefinite(kernel: Kernel) -> bool:
    """Whether the kernel's matrix may have a negative eigenvalue on some rows."""
    if isinstance(kernel, Polynomial):
        return kernel.coef0 < 0
    return isinstance(kernel, Sigmoid | Precomputed)


def spectrum(kernel: Kernel, x: Matrix) -> Floats:
    """The kernel matrix's eigenvalues, largest first, on up to `SAMPLE_ROWS` rows of `x`."""
    n_rows = x.shape[0]
    if n_rows == 0:
        return np.empty(0)
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS), replace=False)
    if isinstance(kernel, Precomputed):
        matrix = submatrix(x, rows, rows)
    else:
        matrix = kernel_matrix(kernel, x[rows], x[rows])
    with serial_blas():
        return np.linalg.eigvalsh(matrix)[::-1].astype(np.float64)


def is_semidefinite(kernel: Kernel, eigenvalues: Floats) -> bool:
    share = _PRECOMPUTED_ROUNDING if isinstance(kernel, Precomputed) else _ROUNDING
    has_negative = (eigenvalues < -_rounding_error(eigenvalues, share)).any()
    return not (can_be_indefinite(kernel) and has_negative)


def _rounding_error(eigenvalues: Floats, share: float = _ROUNDING) -> float:
    return share * float(np.abs(eigenvalues).max(initial=0))


class FeatureMap:
    """Coordinates in the kernel's feature space, along the eigenvectors of its matrix on `x`.

    φ(p)·φ(q) = k(p, q) whenever p or q is a row of `x`; two new points get the product of their
    projections onto the span of those rows. It takes rows² memory and rows³ time.

    `n_features` keeps only the leading features, which approximate the kernel. Only then is an
    indefinite kernel accepted, whose negative part is left out.
    """

    def __init__(self, kernel: Kernel, x: Matrix, n_features: int | None = None) -> None:
        self._kernel, self._x = kernel, checked_matrix(x)
        if self._x.shape[0] == 0 or (n_features is not None and n_features < 1):
            raise SolverError("A feature map needs at least one row and one feature.")
        with serial_blas():
            values, vectors = np.linalg.eigh(kernel_matrix(kernel, self._x, self._x))
        if n_features is None and not is_semidefinite(kernel, values):
            raise SolverError(
                f"The kernel matrix has the eigenvalue {values[0]:.4g}, so no feature map gives "
                "it back: use another kernel, or ask for the leading `n_features`."
            )
        kept = np.flatnonzero(values > _rounding_error(values))[::-1][:n_features]
        self.eigenvalues: Floats = values[kept]
        """One per feature, largest first."""
        self._projection: Floats = vectors[:, kept] / np.sqrt(self.eigenvalues)

    def __call__(self, points: Matrix) -> Floats:
        """φ_l(p) = Σ_i e_l[i]·k(x_i, p) / √λ_l, which is √λ_l·e_l[i] at p = x_i."""
        points = checked_matrix(points, self._x.shape[1])
        return kernel_matrix(self._kernel, points, self._x) @ self._projection
