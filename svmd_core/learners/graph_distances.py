"""Squared distances to a model's vectors, as a graph."""

import numpy as np

from solver.arrays import Floats, Matrix, Sparse
from svmd_core.graph import Tensor

_MOST_MAGNIFICATION = 1e5
"""Of float64's rounding error, which leaves a decision value within about 1e-10."""


def gaussian_distances(x: Tensor, vectors: Matrix, gamma: float, coefficients: Sparse) -> Tensor:
    """‖x − v‖² for Σ coefficient·exp(−gamma ‖x − v‖²): (rows, vectors).

    ‖x‖² + ‖v‖² − 2x·v is one matrix product, but it cancels where the vectors spread far
    beyond the Gaussian's width, as unscaled ones do.
    """
    dense = x.graph.dense(vectors)
    with np.errstate(over="ignore", invalid="ignore"):
        center: Floats = dense.mean(axis=0)
        centered: Floats = dense - center
        norms: Floats = np.einsum("ij,ij->i", centered, centered)
        weight = np.sqrt(coefficients.multiply(coefficients).sum(axis=1).max())
        if not gamma * norms.max() * weight < _MOST_MAGNIFICATION:
            return exact_distances(x, dense)
    x = x - center
    centered *= -2
    return (x @ centered.T + norms + (x * x).sum()).op("Max", 0)


def exact_distances(x: Tensor, vectors: Matrix) -> Tensor:
    """Σ (x − v)², a column at a time, so that it takes no more memory than its result."""
    columns = x.graph.tensor(x.graph.dense(vectors).T)

    def add_column(at: Tensor, total: Tensor) -> list[Tensor]:
        apart = x.take(at) - columns.take(at, axis=0)
        return [total + apart * apart]

    zeros = x.take([0]) * np.zeros(vectors.shape[0])
    return x.graph.repeat(vectors.shape[1], add_column, zeros)[0]
