"""How well each column alone explains the target."""

from typing import Any

import numpy as np

from solver.arrays import Floats, Matrix, Sparse, csr_array
from solver.blas import serial_blas
from svmd_core.encoding.scaling import fit_scaler
from svmd_core.learners.data import TrainingData

_ROUNDING = 1e-13
"""A variance below this share of the column's mean square is taken to be 0."""


def explained_shares(data: TrainingData) -> Floats:
    """R² of each column, from the class means or from a line in the target; −1 if it is constant.

    With n rows and g classes (g = 2 for a line), the F score is R²/(1 − R²)·(n − g)/(g − 1). So R²
    orders the columns as F does, and unlike F it is finite and allows fractional weights.
    """
    shares = data.weights / data.weights.sum()
    z = _in_range(data.x, shares)
    with serial_blas():
        mean, mean_square = z.T @ shares, (z * z).T @ shares
    projections: Any = _basis(data, shares) @ z
    explained = (projections * projections).sum(axis=0) - mean**2
    variance = mean_square - mean**2
    varies = variance > _ROUNDING * mean_square
    return np.where(varies, np.maximum(explained, 0) / np.where(varies, variance, 1), -1.0)


def _in_range(x: Matrix, shares: Floats) -> Matrix:
    """The columns within [−1, 1], where their squares neither overflow nor hide their variance."""
    if isinstance(x, np.ndarray):
        scaler = fit_scaler("minmax", x, shares)
        return (x - scaler.center) * scaler.factor
    largest = np.full(x.shape[1], np.finfo(np.float64).tiny)
    np.maximum.at(largest, x.indices, np.abs(x.data))
    return csr_array((x.data / largest[x.indices], x.indices, x.indptr), shape=x.shape)


def _basis(data: TrainingData, shares: Floats) -> Sparse:
    """Orthonormal functions of the target, one per row, each multiplied by the rows' shares."""
    assert data.y is not None
    if data.classes:
        codes = data.y.astype(np.int64)
        entries = shares / np.sqrt(np.bincount(codes, shares))[codes]
        return csr_array((entries, (codes, np.arange(len(codes)))))
    y = data.y.astype(np.float64)
    scaler = fit_scaler("standard", y[:, np.newaxis], shares)
    return csr_array(np.stack((shares, shares * (y - scaler.center) * scaler.factor)))
