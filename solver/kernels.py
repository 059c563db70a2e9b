"""The kernels k(p, q), and the default for their gamma."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from solver.arrays import Floats, Matrix


@dataclass(frozen=True)
class Linear:
    """p·q"""


@dataclass(frozen=True)
class Polynomial:
    """(gamma p·q + coef0)^degree; homogeneous when coef0 is 0."""

    gamma: float
    degree: int = 3
    coef0: float = 1.0


@dataclass(frozen=True)
class Gaussian:
    """exp(−gamma ‖p − q‖²)"""

    gamma: float


@dataclass(frozen=True)
class Sigmoid:
    """tanh(gamma p·q + coef0), which is not positive semi-definite in general."""

    gamma: float
    coef0: float = 0.0


@dataclass(frozen=True)
class Precomputed:
    """Each row holds its kernel values with the training rows, so training takes a square matrix.

    A model's support vectors are the unit vectors that pick their columns out of such a row.
    """


Kernel: TypeAlias = Linear | Polynomial | Gaussian | Sigmoid | Precomputed


def scale_gamma(x: Matrix, weights: Floats | None = None) -> float | None:
    """1 / (features × variance of all entries), or None if no column varies.

    A row of weight 3 counts as that row three times.
    """
    if weights is not None and not (weights > 0).all():
        x, weights = x[weights > 0], weights[weights > 0]
    n_rows, n_features = x.shape
    if n_features == 0 or (x.max(axis=0) - x.min(axis=0)).max() == 0:
        return None
    share = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
    mean = (share @ x).sum() / n_features
    if isinstance(x, np.ndarray):
        blocks = np.array_split(x, min(n_rows, x.size // 2**18 + 1))  # To spare two copies of x.
        squares = share @ np.concatenate([np.square(each - mean).sum(axis=1) for each in blocks])
    else:
        stored = np.diff(x.indptr)
        squares = np.repeat(share, stored) @ np.square(x.data - mean)
        squares += share @ (n_features - stored) * mean**2
    return float(1 / squares)
