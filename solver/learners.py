"""What to fit: the six kinds of SVM, with their parameters as LIBSVM defines them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from solver.kernels import Kernel

Multiclass: TypeAlias = Literal["ovo", "ovr"]


@dataclass(frozen=True, kw_only=True)
class _Svm:
    kernel: Kernel
    tol: float = 1e-3
    """The largest KKT violation that counts as converged."""


@dataclass(frozen=True, kw_only=True)
class _SoftClassifier(_Svm):
    multiclass: Multiclass = "ovo"
    class_weight: tuple[float, ...] | None = None
    """One positive factor per class on its rows' weights."""
    probability: bool = False


@dataclass(frozen=True, kw_only=True)
class CSVC(_SoftClassifier):
    C: float = 1.0


@dataclass(frozen=True, kw_only=True)
class NuSVC(_SoftClassifier):
    nu: float = 0.5


@dataclass(frozen=True, kw_only=True)
class HardMargin(_Svm):
    multiclass: Multiclass = "ovo"


@dataclass(frozen=True, kw_only=True)
class EpsilonSVR(_Svm):
    C: float = 1.0
    epsilon: float = 0.1


@dataclass(frozen=True, kw_only=True)
class NuSVR(_Svm):
    C: float = 1.0
    nu: float = 0.5


@dataclass(frozen=True, kw_only=True)
class OneClass(_Svm):
    nu: float = 0.5


Classifier: TypeAlias = CSVC | NuSVC | HardMargin
Learner: TypeAlias = Classifier | EpsilonSVR | NuSVR | OneClass


def wants_probability(learner: Learner) -> bool:
    return isinstance(learner, _SoftClassifier) and learner.probability
