"""Fits the same estimator in both libraries, and compares all that a program can see of them."""

import numpy as np
from scipy.sparse import issparse
from sklearn import svm

import svmd.sklearn

CLASSIFIERS = ["SVC", "NuSVC"]
NAMES = [*CLASSIFIERS, "SVR", "NuSVR", "OneClassSVM"]
EXACT = ["classes_", "class_weight_", "support_", "n_support_", "support_vectors_"]
CLOSE = ["dual_coef_", "intercept_", "coef_", "offset_"]
PLAIN = ["fit_status_", "shape_fit_", "n_features_in_"]
METHODS = ["predict", "decision_function", "score_samples"]


def task(name, n_classes=3, n_rows=90):
    """Training rows, their targets, and new rows."""
    rng = np.random.default_rng(0)
    codes = rng.permutation(n_rows + 40) % n_classes
    x = rng.normal(size=(len(codes), 6)) + 1.2 * np.eye(6)[codes] + 0.5
    y = np.sin(x[:, 0]) + x[:, 1] / 2
    if name in CLASSIFIERS:
        y = np.array(["pear", "fig", "plum", "date", "lime"])[codes]
    return x[:n_rows], y[:n_rows], x[n_rows:]


def fit_both(name, x, y, sample_weight=None, **arguments):
    arguments = {"tol": 1e-8} | arguments
    return [
        getattr(library, name)(**arguments).fit(x, y, sample_weight=sample_weight)
        for library in (svmd.sklearn, svm)
    ]


def assert_alike(ours, theirs, atol):
    assert type(ours) is type(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    if issparse(ours):
        ours, theirs = ours.toarray(), theirs.toarray()
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=atol, atol=atol)
    else:
        np.testing.assert_array_equal(ours, theirs)


def assert_same_answers(ours, theirs, new):
    for method in METHODS:
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            # LIBSVM keeps kernel values in float32, which limits the agreement.
            assert_alike(getattr(ours, method)(new), getattr(theirs, method)(new), 2e-4)


def assert_same_model(ours, theirs, new, but=()):
    assert_same_answers(ours, theirs, new)
    for name in {*EXACT, *CLOSE, *PLAIN} - {*but}:
        assert hasattr(ours, name) == hasattr(theirs, name), name
        if name in PLAIN:
            assert getattr(ours, name, None) == getattr(theirs, name, None)
        elif hasattr(theirs, name):
            assert_alike(getattr(ours, name), getattr(theirs, name), 2e-3 * (name in CLOSE))
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
