"""scikit-learn's SVM estimators on svmd's solver: `from svmd.sklearn import SVC`."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "svmd.sklearn needs scikit-learn: pip install 'svmd[sklearn]'", name="sklearn"
    )

from svmd.sklearn._classifiers import SVC, NuSVC
from svmd.sklearn._one_class import OneClassSVM
from svmd.sklearn._regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
