"""The one-class SVM."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

import solver
from solver.arrays import Floats, Ints
from solver.theory.record import at_bound
from svmd.sklearn._base import BaseSVM
from svmd.sklearn._kernels import KernelArgument
from svmd.sklearn._solver import DecisionFunction


class OneClassSVM(OutlierMixin, BaseSVM):
    """Outlier detection, with the arguments and attributes of `sklearn.svm.OneClassSVM`.

    `shrinking` and `cache_size` have no effect, and `max_iter` counts this solver's steps.
    """

    def __init__(
        self,
        *,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        super().__init__(
            kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        )
        self.nu = nu

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find a region that holds all but a share `nu` of the rows. `y` is ignored."""
        x, _, weights = self._training_data(X, None, sample_weight)
        kernel = self._solver_kernel(x)
        learner = solver.OneClass(kernel=kernel, nu=float(self.nu), tol=float(self.tol))
        found = self._solve(learner, x, None, weights)
        self._store(replace(found, model=_with_central_offset(found.model, x, weights)))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Floats:
        """Positive for an inlier and negative for an outlier."""
        return self._decision(X)[:, 0]

    def score_samples(self, X: Any) -> Floats:
        """The decision value before `offset_` is taken from it."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Ints:
        """1 for an inlier and −1 for an outlier."""
        return np.where(self.decision_function(X) > 0, 1, -1)


def _with_central_offset(
    model: solver.Model, x: solver.Matrix, weights: Floats | None
) -> solver.Model:
    """Move the boundary to the middle of the gap between inliers and outliers, as LIBSVM does.

    There is a gap only if every alpha is at a bound. Any b within it is optimal, and the solver
    puts the boundary on the inliers' edge.
    """
    [machine] = model.machines
    bounds = 1.0 if weights is None else weights[model.support_rows]
    if not at_bound(machine.alphas, bounds).all():
        return model
    nearest_outlier = DecisionFunction(model)(x[model.support_rows]).max()
    b = machine.b - min(0.0, float(nearest_outlier)) / 2
    return replace(model, machines=(replace(machine, b=b),))
