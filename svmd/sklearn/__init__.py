"""scikit-learn's SVM estimators on svmd's solver: `from svmd.sklearn import SVC`."""

# The estimators are imported last, after the checks that say what is missing.
# ruff: noqa: E402

from importlib.util import find_spec

from svmd._installation import require_full

require_full("`svmd.sklearn`")
if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "svmd.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn"
    )

from svmd.sklearn._classifiers import SVC, NuSVC
from svmd.sklearn._one_class import OneClassSVM
from svmd.sklearn._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
