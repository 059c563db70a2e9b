"""A kernel matrix from the caller gives the model that the kernel itself would."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from solver import (
    CSVC,
    EpsilonSVR,
    FeatureMap,
    Gaussian,
    Geometry,
    HardMargin,
    NuSVC,
    NuSVR,
    OneClass,
    Precomputed,
    Predictor,
    SolverError,
    fit,
    shatter,
    sweep,
)
from tests.solver import truth

KERNEL = Gaussian(0.7)
ROWS = np.random.default_rng(0).normal(size=(120, 3))
X, NEW, Y = ROWS[:90], ROWS[90:], np.digitize(ROWS[:90, 0], [-0.4, 0.4])
K, K_NEW = truth.kernel_matrix(KERNEL, X, X), truth.kernel_matrix(KERNEL, NEW, X)
GIVEN = CSVC(kernel=Precomputed(), tol=1e-8)


@pytest.mark.parametrize("kind", [CSVC, NuSVC, HardMargin, EpsilonSVR, NuSVR, OneClass])
@pytest.mark.parametrize("form", [np.asfortranarray, csr_array])
def test_the_model_is_that_of_the_kernel(kind, form):
    weights = np.arange(90) % 4
    wanted = fit(kind(kernel=KERNEL, tol=1e-8), X, Y, weights).model
    found = fit(kind(kernel=Precomputed(), tol=1e-8), form(K), Y, weights)
    assert found.report.converged
    np.testing.assert_array_equal(found.model.support_rows, wanted.support_rows)
    decision = Predictor(found.model).decision(form(K_NEW))
    np.testing.assert_allclose(decision, truth.decision(wanted, NEW), atol=1e-6)


@pytest.mark.parametrize(("new", "k_new"), [(NEW, K_NEW), (None, None)])
def test_a_sweep_is_that_of_the_kernel(new, k_new):
    learners = [replace(GIVEN, C=C) for C in (0.5, 8)]
    wanted = sweep([replace(each, kernel=KERNEL) for each in learners], X, Y, held_out=new)
    for ours, theirs in zip(sweep(learners, K, Y, held_out=k_new), wanted, strict=True):
        np.testing.assert_allclose(ours.decision, theirs.decision, atol=1e-6)


def test_rounding_is_not_taken_for_asymmetry():
    rounded = K * (1 + 1e-7 * np.random.default_rng(1).normal(size=K.shape))
    assert fit(replace(GIVEN, tol=1e-3), rounded, Y).report.converged


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(GIVEN, K[:, :80], Y), "square, not 90 × 80"),
        (lambda: fit(GIVEN, np.triu(K), Y), "symmetric"),
        (lambda: fit(GIVEN, K * 1e200, Y), "too large"),
        (lambda: sweep([GIVEN, CSVC(kernel=KERNEL)], K, Y, held_out=K), "all learners or for none"),
        (lambda: Predictor(fit(GIVEN, K, Y).model).decision(K[:, :80]), "takes 90"),
        (lambda: Geometry(fit(GIVEN, K, Y).model), "cannot be evaluated"),
        (lambda: FeatureMap(Precomputed(), K), "cannot be evaluated"),
        (lambda: shatter(Precomputed(), K[:3, :3]), "cannot be evaluated"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(SolverError, match=message):
        call()
