"""A model's rows in two dimensions, for a picture."""

from collections.abc import Callable

import numpy as np

import solver
from solver.arrays import Floats, Matrix
from solver.blas import serial_blas
from svmd_core.learners.model import FittedModel
from svmd_core.learners.outcomes import solver_errors_as_problems

_LANDMARKS = 200


@solver_errors_as_problems()
def projection(model: FittedModel, x: Matrix) -> Callable[[Matrix], Floats]:
    """Kernel PCA: the two directions in feature space along which the rows `x` differ most."""
    # Precomputed kernel values are themselves coordinates: the empirical kernel map.
    kernel = solver.Linear() if model.takes_kernel_values else model.expansion.kernel
    features = solver.FeatureMap(kernel, x[:_LANDMARKS], n_features=_LANDMARKS)
    directions = np.zeros((len(features.eigenvalues), 2))
    with serial_blas():
        mapped = features(x)
        mean = mapped.mean(axis=0)
        leading = np.linalg.svd(mapped - mean, full_matrices=False).Vh[:2]
    directions[:, : len(leading)] = leading.T

    @solver_errors_as_problems()
    def project(rows: Matrix) -> Floats:
        return np.asarray(np.einsum("ij,jk->ik", features(rows) - mean, directions))

    return project
