"""A fitted estimator as one of svmd's models, in which the later class of a pair is positive."""

import math
from itertools import combinations
from typing import Any

import numpy as np

import solver
from solver.arrays import Floats, Ints, Matrix, csr_array
from svmd._from_sklearn.encoders import Preprocessing
from svmd._from_sklearn.refusal import kind_of, option_refusal, refusal, require_fitted
from svmd_core.learners.kernels import KERNELS, Kernel, parse_kernel
from svmd_core.learners.model import FittedModel
from svmd_core.learners.svm.sklearn_model import (
    SklearnLearner,
    SklearnModel,
    SklearnRules,
    WeightsModel,
)
from svmd_core.pipeline.target import OUTLIER_AND_INLIER, Target
from svmd_core.tables.table import as_number

_TYPES = {
    "SVC": ("c_svc", "C"),
    "NuSVC": ("nu_svc", "nu"),
    "SVR": ("epsilon_svr", "C", "epsilon"),
    "NuSVR": ("nu_svr", "C", "nu"),
    "OneClassSVM": ("one_class", "nu"),
    "LinearSVC": ("linear_svc", "C"),
    "LinearSVR": ("linear_svr", "C", "epsilon"),
}
"""Each estimator's type of learner, and its arguments."""


def learner_of(estimator: Any) -> SklearnLearner:
    if (kind := kind_of(estimator)) not in _TYPES:
        raise refusal(f"the estimator {kind}", f"end the model in one of {', '.join(_TYPES)}")
    require_fitted(estimator, "intercept_")
    learner_type, *names = _TYPES[kind]
    arguments = {name: float(getattr(estimator, name)) for name in ("tol", *names)}
    return SklearnLearner.model_validate(
        {
            "type": learner_type,
            "estimator": kind,
            "kernel": _kernel(estimator),
            "probability": learner_type in ("c_svc", "nu_svc") and bool(_sigmoids(estimator)),
            **{name: value for name, value in arguments.items() if math.isfinite(value)},
        }
    )


def _is_svmds(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("svmd.")


def _kernel(estimator: Any) -> Kernel:
    name = getattr(estimator, "kernel", "linear")
    if name not in ("linear", "poly", "rbf", "sigmoid"):
        raise option_refusal(estimator, "kernel", "fit it on the features, with a named kernel")
    if name == "linear":
        return parse_kernel({"type": name})
    # The number that gamma="scale" came to is kept only privately.
    gamma = (
        estimator._decision_function.model.kernel.gamma
        if _is_svmds(estimator)
        else estimator._gamma
    )
    given = {
        "gamma": float(gamma),
        "degree": int(estimator.degree),
        "coef0": float(estimator.coef0),
    }
    given = {field: value for field, value in given.items() if field in KERNELS[name].model_fields}
    for field in ("gamma", "degree"):
        if given.get(field) == 0:
            raise option_refusal(estimator, field, "that kernel is a constant")
    return parse_kernel({"type": name, **given})


def _sigmoids(estimator: Any) -> list[solver.Calibration]:
    """LIBSVM's P(earlier) is 1 / (1 + exp(A·d + B)), where d is our −f."""
    names = ("probA_", "probB_") if _is_svmds(estimator) else ("_probA", "_probB")
    a, b = (getattr(estimator, name).tolist() for name in names)
    return [solver.Calibration(-slope, intercept) for slope, intercept in zip(a, b, strict=True)]


def target_of(estimator: Any, learner: SklearnLearner, name: str | None) -> Target:
    if learner.task == "regression":
        return Target(learner.task, name)
    if learner.task == "one_class":
        return Target(learner.task, name, OUTLIER_AND_INLIER, positive=1)
    labels = [each.item() if isinstance(each, np.generic) else each for each in estimator.classes_]
    if estimator.classes_.dtype.kind in "mM" or not isinstance(labels[0], str | int | float):
        raise refusal(f"classes of the type {type(estimator.classes_[0]).__name__}", "use strings")
    classes = tuple(as_number(each) if isinstance(each, float) else each for each in labels)
    return Target(learner.task, name, classes, 1 if len(classes) == 2 else None)


def model_of(estimator: Any, learner: SklearnLearner, before: Preprocessing) -> FittedModel:
    n_classes = len(estimator.classes_) if learner.task == "classification" else 0
    scheme: solver.Scheme = "ovo" if learner.task == "classification" else learner.task
    if is_weights := learner.type.startswith("linear"):
        vectors = _matrix(estimator.coef_.reshape(-1, estimator.coef_.shape[-1]))
        machines = _of_weights(estimator, n_classes)
        scheme = "ovr" if n_classes > 2 else scheme
    else:
        vectors, machines = _matrix(estimator.support_vectors_), _of_duals(estimator, n_classes)
    expansion = solver.Model(
        kernel=learner.kernel.build(),
        scheme=scheme,
        n_classes=n_classes,
        support_vectors=before.placed(vectors),
        support_rows=np.arange(vectors.shape[0]),
        machines=tuple(machines),
        libsvm=None if is_weights else solver.LibsvmRules(tuple(range(n_classes))),
    )
    if is_weights:
        return WeightsModel(expansion, None)
    break_ties = bool(n_classes and estimator.break_ties)
    if break_ties and estimator.decision_function_shape == "ovo":
        raise option_refusal(estimator, "break_ties", "it needs decision_function_shape='ovr'")
    rules = SklearnRules(
        break_ties=break_ties and n_classes > 2,
        iterates_two_classes=learner.probability and n_classes == 2 and not _is_svmds(estimator),
    )
    return SklearnModel(expansion, None, rules)


def _matrix(values: Any) -> Matrix:
    if isinstance(values, np.ndarray):
        return np.array(values, np.float64, order="C")
    return csr_array(values.astype(np.float64)).sorted_indices()


def _of_weights(estimator: Any, n_classes: int) -> list[solver.Machine]:
    sides: list[tuple[int | None, int | None]] = [(1, 0) if n_classes else (None, None)]
    if n_classes > 2:
        sides = [(code, None) for code in range(n_classes)]
    intercepts = np.broadcast_to(estimator.intercept_, len(sides)).tolist()
    return [_machine(sides[at], np.array([at]), np.ones(1), b) for at, b in enumerate(intercepts)]


def _of_duals(estimator: Any, n_classes: int) -> list[solver.Machine]:
    """`dual_coef_` has a row for each opponent of a support vector's class."""
    duals, intercepts = estimator.dual_coef_, estimator.intercept_
    duals = duals if isinstance(duals, np.ndarray) else duals.toarray()
    if not n_classes:
        return [_machine((None, None), np.arange(duals.shape[1]), duals[0], intercepts[0])]
    pairs = list(combinations(range(n_classes), 2))
    if len(pairs) != len(intercepts):
        raise refusal(
            f"{kind_of(estimator)} with a class of no weight", "fit it without that class"
        )
    rows = np.split(np.arange(duals.shape[1]), np.cumsum(estimator.n_support_)[:-1])
    # With three classes or more, scikit-learn's positive side is the earlier class.
    sign, sigmoids = 1 if n_classes == 2 else -1, _sigmoids(estimator)
    return [
        _machine(
            (later, earlier),
            np.append(rows[earlier], rows[later]),
            sign * np.append(duals[later - 1, rows[earlier]], duals[earlier, rows[later]]),
            sign * intercepts[at],
            sigmoids[at] if sigmoids else None,
        )
        for at, (earlier, later) in enumerate(pairs)
    ]


def _machine(
    sides: tuple[int | None, int | None],
    rows: Ints,
    coefficients: Floats,
    b: float,
    sigmoid: solver.Calibration | None = None,
) -> solver.Machine:
    used = coefficients != 0
    alphas, signs = np.abs(coefficients[used]), np.sign(coefficients[used]).astype(np.int64)
    return solver.Machine(*sides, rows[used], alphas, signs, float(b), sigmoid)
