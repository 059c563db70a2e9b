"""ε-SVR and ν-SVR."""

from abc import ABCMeta, abstractmethod
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

import solver
from solver.arrays import Floats
from svmd.sklearn._base import BaseSVM
from svmd.sklearn._kernels import KernelArgument


class _Regressor(RegressorMixin, BaseSVM, metaclass=ABCMeta):
    @abstractmethod
    def _learner(self, kernel: solver.Kernel) -> solver.Learner: ...

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the rows of `X`. A row's weight multiplies its C."""
        x, y, weights = self._training_data(X, y, sample_weight)
        self._store(self._solve(self._learner(self._solver_kernel(x)), x, y, weights))
        return self

    def predict(self, X: Any) -> Floats:
        """The fitted function's value at each row."""
        return self._decision(X)[:, 0]


class SVR(_Regressor):
    """ε-support vector regression, with the arguments and attributes of `sklearn.svm.SVR`.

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
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        super().__init__(
            kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        )
        self.C = C
        self.epsilon = epsilon

    def _learner(self, kernel: solver.Kernel) -> solver.Learner:
        return solver.EpsilonSVR(
            kernel=kernel, C=float(self.C), epsilon=float(self.epsilon), tol=float(self.tol)
        )


class NuSVR(_Regressor):
    """ν-support vector regression, with the arguments and attributes of `sklearn.svm.NuSVR`.

    `shrinking` and `cache_size` have no effect, and `max_iter` counts this solver's steps.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        super().__init__(
            kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        )
        self.nu = nu
        self.C = C

    def _learner(self, kernel: solver.Kernel) -> solver.Learner:
        return solver.NuSVR(kernel=kernel, C=float(self.C), nu=float(self.nu), tol=float(self.tol))
