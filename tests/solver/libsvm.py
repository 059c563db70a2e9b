"""LIBSVM, through scikit-learn, as the oracle."""

from dataclasses import asdict

import numpy as np
from sklearn import svm

from solver import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from tests.solver.truth import dense, kernel_matrix

_KERNELS = {"Linear": "linear", "Polynomial": "poly", "Gaussian": "rbf", "Sigmoid": "sigmoid"}
_TYPES = {
    CSVC: svm.SVC,
    NuSVC: svm.NuSVC,
    EpsilonSVR: svm.SVR,
    NuSVR: svm.NuSVR,
    OneClass: svm.OneClassSVM,
}


def fit_libsvm(learner, x, y, weights=None, tol=1e-5):
    options = {k: v for k, v in vars(learner).items() if k in ("C", "nu", "epsilon")}
    options |= asdict(learner.kernel) | {"kernel": _KERNELS[type(learner.kernel).__name__]}
    if getattr(learner, "class_weight", None):
        weights = np.array(learner.class_weight)[y] * (1 if weights is None else weights)
    if isinstance(learner, CSVC | NuSVC):
        options["decision_function_shape"] = "ovo"
    return _TYPES[type(learner)](tol=tol, max_iter=10**7, **options).fit(
        dense(x), y, sample_weight=weights
    )


def libsvm_objective(learner, fitted, y):
    """The negated `obj` that LIBSVM prints, for a model of one machine."""
    beta, vectors = fitted.dual_coef_[0], fitted.support_vectors_
    value = -beta @ kernel_matrix(learner.kernel, vectors, vectors) @ beta / 2
    if isinstance(learner, CSVC):
        value += np.abs(beta).sum()
    if isinstance(learner, EpsilonSVR | NuSVR):
        value += beta @ y[fitted.support_] - getattr(learner, "epsilon", 0) * np.abs(beta).sum()
    return value
