"""What the five estimators share: checking input, running the solver, and fitted attributes."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

import solver
from solver.arrays import Floats
from svmd.sklearn._arguments import check_arguments
from svmd.sklearn._kernels import KernelArgument, kernel_values, solver_kernel
from svmd.sklearn._solver import DecisionFunction, as_value_errors, thread_count

_FEATURES: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64}


class BaseSVM(BaseEstimator):
    """A subclass's `fit` calls `_training_data`, `_solve` and `_store`, in that order."""

    _decision_function: DecisionFunction

    def __init__(
        self,
        kernel: KernelArgument,
        degree: int,
        gamma: str | float,
        coef0: float,
        tol: float,
        shrinking: bool,
        cache_size: float,
        verbose: bool | int,
        max_iter: int,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_decision_function")

    @property
    def coef_(self) -> Any:
        """Each machine's w, for the linear kernel: (machines, features). It is read-only."""
        check_is_fitted(self)
        model = self._decision_function.model
        if not isinstance(model.kernel, solver.Linear):
            raise AttributeError("coef_ exists only for the linear kernel.")
        w = _sign(model) * (_machine_coefficients(model) @ model.support_vectors)
        if isinstance(w, np.ndarray):
            w.flags.writeable = False
        else:
            w = _as_sparse(w)
            w.data.flags.writeable = False
        return w

    def _training_data(
        self, X: Any, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[solver.Matrix, Any, Floats | None]:
        """The solver's matrix, the targets as a vector, and the weights."""
        # A fit that fails must not leave the previous model in place with the new `classes_`.
        if self.__sklearn_is_fitted__():
            del self._decision_function
        check_arguments(type(self).__name__, self.get_params(deep=False))
        if self.kernel == "precomputed" and issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported: pass a dense matrix.")
        self._kernel_function = self.kernel if callable(self.kernel) else None
        self._training_rows = X if self._kernel_function else None
        if self._kernel_function:
            # The function may take anything, such as a list of strings, so X is not checked.
            x = kernel_values(self._kernel_function, X, X)
            y = None if y is None else column_or_1d(y, warn=True)
            check_consistent_length(X, x, y)
            self.shape_fit_ = getattr(X, "shape", (len(x),))
        else:
            if self.__sklearn_tags__().target_tags.required:
                x, y = validate_data(self, X, y, **_FEATURES)
            else:
                x = validate_data(self, X, **_FEATURES)
            self.shape_fit_ = x.shape
        return x, y, _checked_weights(sample_weight, x.shape[0])

    def _solver_kernel(self, x: solver.Matrix) -> solver.Kernel:
        return solver_kernel(self.kernel, self.gamma, self.degree, self.coef0, x)

    def _solve(
        self,
        learner: solver.Learner,
        x: solver.Matrix,
        y: ArrayLike | None,
        weights: Floats | None,
        random_state: object = None,
    ) -> solver.Fit:
        # scikit-learn draws one number in every fit. Doing the same leaves the rest of a seeded
        # program with the random numbers that it had.
        seed = int(check_random_state(random_state).randint(np.iinfo(np.int32).max))
        max_steps = None if self.max_iter == -1 else int(self.max_iter)
        with as_value_errors():
            found = solver.fit(
                learner, x, y, weights, max_steps=max_steps, threads=thread_count(), seed=seed
            )
        report = found.report
        if self.verbose:
            print(
                f"[svmd] {report.iterations} iterations, objective {report.objective:.8g}, "
                f"KKT violation {report.kkt_violation:.3g}, "
                f"{len(found.model.support_rows)} support vectors"
            )
        if not report.converged:
            cause = "stalled" if report.stop == "stalled" else f"reached max_iter={self.max_iter}"
            warnings.warn(
                f"Solver terminated early: it {cause} before it met tol={self.tol}. "
                "Scaling the features usually helps.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return found

    def _store(self, found: solver.Fit, coefficients: Floats | None = None) -> None:
        """Set the fitted attributes. With several machines, pass the layout of `dual_coef_`."""
        model = found.model
        if coefficients is None:
            coefficients = _machine_coefficients(model).toarray()
        self.support_ = model.support_rows.astype(np.int32)
        self.support_vectors_: Any = model.support_vectors
        self.dual_coef_: Any = _sign(model) * coefficients
        if isinstance(model.kernel, solver.Precomputed):
            self.support_vectors_ = np.empty((0, 0))
        elif issparse(model.support_vectors):
            self.support_vectors_ = _as_sparse(model.support_vectors)
            self.dual_coef_ = _with_stored_zeros(self.dual_coef_)
        self.intercept_ = _sign(model) * np.array([machine.b for machine in model.machines])
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.n_iter_: Any = found.report.iterations
        self.fit_status_ = 0 if found.report.converged else 1
        self._decision_function = DecisionFunction(model)

    def _decision(self, X: Any) -> Floats:
        """Decision values with the solver's signs: (rows, machines)."""
        check_is_fitted(self)
        if self._kernel_function:
            x = kernel_values(self._kernel_function, X, self._training_rows)
        else:
            x = validate_data(self, X, reset=False, **_FEATURES)
        return self._decision_function(x)


def _checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """scikit-learn leaves out a row of negative weight, just like one of weight 0."""
    if sample_weight is None:
        return None
    if np.asarray(sample_weight).shape != (n_rows,):
        raise ValueError(f"sample_weight needs one number for each of the {n_rows} rows.")
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if not (weights > 0).any():
        raise ValueError("Every sample_weight is zero or negative: at least one must be positive.")
    return np.asarray(np.maximum(weights, 0))


def _sign(model: solver.Model) -> float:
    """With three classes or more, scikit-learn's positive side is the solver's negative one."""
    return -1.0 if model.n_classes > 2 else 1.0


def _machine_coefficients(model: solver.Model) -> Any:
    """Signed alphas as a sparse matrix: (machines, support vectors)."""
    machines = model.machines
    values = np.concatenate([machine.alphas * machine.signs for machine in machines])
    columns = np.concatenate([machine.support for machine in machines])
    starts = np.cumsum([0, *(len(machine.support) for machine in machines)])
    return csr_array((values, columns, starts), shape=(len(machines), len(model.support_rows)))


def _as_sparse(matrix: Any) -> Any:
    """The kind of CSR matrix that scikit-learn is configured to return."""
    as_array = get_config().get("sparse_interface") == "sparray"
    return csr_array(matrix) if as_array else csr_matrix(matrix)


def _with_stored_zeros(dense: Floats) -> Any:
    """scikit-learn stores every entry of a sparse `dual_coef_`, and programs read its `data`."""
    matrix = _as_sparse(np.ones(dense.shape))
    matrix.data = dense.ravel()
    return matrix
