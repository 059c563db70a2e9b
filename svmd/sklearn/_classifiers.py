"""C-SVC and ν-SVC."""

import math
from abc import ABCMeta, abstractmethod
from dataclasses import replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

import solver
from solver.arrays import Floats, Ints
from svmd.sklearn._base import BaseSVM
from svmd.sklearn._kernels import KernelArgument
from svmd.sklearn._one_vs_one import (
    class_scores,
    dual_coefficients,
    most_voted,
    sorted_by_class,
    with_all_classes,
)

_ClassWeight: TypeAlias = dict[Any, float] | str | None
_RandomState: TypeAlias = int | np.random.RandomState | None


def _wants_probability(estimator: "_Classifier") -> bool:
    """scikit-learn's default for `probability` is the word "deprecated", which means False."""
    return estimator.probability != "deprecated" and bool(estimator.probability)


def _require_probability(estimator: "_Classifier") -> bool:
    if not _wants_probability(estimator):
        raise AttributeError("predict_proba needs probability=True.")
    return True


class _Classifier(ClassifierMixin, BaseSVM, metaclass=ABCMeta):
    probability: bool | str
    class_weight: _ClassWeight
    decision_function_shape: str
    break_ties: bool
    random_state: _RandomState

    @abstractmethod
    def _learner(
        self, kernel: solver.Kernel, class_weight: tuple[float, ...]
    ) -> solver.Learner: ...

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train one machine for each pair of classes."""
        x, y, weights = self._training_data(X, y, sample_weight)
        codes = self._encode_classes(y)
        n_classes = len(self.classes_)
        trained = np.flatnonzero(np.bincount(codes, weights))
        if len(trained) < 2:
            raise ValueError("Training needs rows of positive weight in more than one class.")

        learner = self._learner(self._solver_kernel(x), tuple(self.class_weight_[trained].tolist()))
        if len(trained) == n_classes:
            found = self._solve(learner, x, codes, weights, self.random_state)
        else:
            renumbered = np.searchsorted(trained, codes)
            found = self._solve(learner, x, renumbered, weights, self.random_state)
            found = with_all_classes(found, trained.tolist(), n_classes)

        model = sorted_by_class(found.model, codes)
        self._store(replace(found, model=model), dual_coefficients(model))
        self.n_support_ = np.bincount(codes[self.support_], minlength=n_classes).astype(np.int32)
        self.n_iter_ = np.array(found.report.machine_iterations, np.int32)
        sigmoids = [machine.calibration for machine in model.machines if machine.calibration]
        self.probA_ = np.array([-sigmoid.slope for sigmoid in sigmoids], np.float64)
        self.probB_ = np.array([sigmoid.intercept for sigmoid in sigmoids], np.float64)
        return self

    def decision_function(self, X: Any) -> Floats:
        """One value a row for two classes; otherwise one a class (`ovr`) or one a pair (`ovo`)."""
        decision = self._decision(X)
        if len(self.classes_) == 2:
            return decision[:, 0]
        if self.decision_function_shape == "ovr":
            return class_scores(decision, len(self.classes_))
        return -decision

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes. A tie goes to the first class, unless `break_ties`."""
        decision = self._decision(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties=True needs decision_function_shape='ovr'.")
        if self.break_ties and len(self.classes_) > 2:
            codes = class_scores(decision, len(self.classes_)).argmax(axis=1)
        else:
            codes = most_voted(decision, len(self.classes_))
        return np.asarray(self.classes_[codes])

    @available_if(_require_probability)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`: (rows, classes)."""
        decision = self._decision(X)
        if not len(self.probA_):
            raise NotFittedError("predict_proba needs a model fitted with probability=True.")
        rules = solver.LibsvmRules(order=tuple(range(len(self.classes_))))
        return rules.couple(expit(self.probB_ - self.probA_ * decision))

    @available_if(_require_probability)
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    def _encode_classes(self, y: Any) -> Ints:
        """Set `classes_` and `class_weight_`, and return each row's index in `classes_`."""
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("Training needs two classes or more, but y has 1 class.")
        self.class_weight_: Floats = np.ones(len(self.classes_))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        return np.asarray(np.searchsorted(self.classes_, y), np.int64)


class SVC(_Classifier):
    """C-support vector classification, with the arguments and attributes of `sklearn.svm.SVC`.

    `shrinking` and `cache_size` have no effect, and `max_iter` counts this solver's steps.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: _ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: _RandomState = None,
    ) -> None:
        super().__init__(
            kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        )
        self.C = C
        self.probability = probability
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _learner(self, kernel: solver.Kernel, class_weight: tuple[float, ...]) -> solver.Learner:
        probability = _wants_probability(self)
        if math.isinf(self.C) and not probability and min(class_weight) > 0:
            return solver.HardMargin(kernel=kernel, tol=float(self.tol))
        return solver.CSVC(
            kernel=kernel,
            C=float(self.C),
            tol=float(self.tol),
            class_weight=class_weight,
            probability=probability,
        )


class NuSVC(_Classifier):
    """ν-support vector classification, with the arguments and attributes of `sklearn.svm.NuSVC`.

    As there, `class_weight` only sets `class_weight_`: weigh classes through `sample_weight`.
    `shrinking` and `cache_size` have no effect, and `max_iter` counts this solver's steps.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelArgument = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: _ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: _RandomState = None,
    ) -> None:
        super().__init__(
            kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter
        )
        self.nu = nu
        self.probability = probability
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _learner(self, kernel: solver.Kernel, class_weight: tuple[float, ...]) -> solver.Learner:
        return solver.NuSVC(
            kernel=kernel,
            nu=float(self.nu),
            tol=float(self.tol),
            probability=_wants_probability(self),
        )
