from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.sparse import csr_array

from solver import (
    FeatureMap,
    Gaussian,
    Linear,
    Polynomial,
    Sigmoid,
    SolverError,
    shatter,
    vc_confidence,
    vc_dimension,
)
from solver.theory.bounds import feature_dimension
from solver.theory.mercer import is_semidefinite, spectrum
from solver.theory.radius import enclosing_radius
from solver.threads import Team
from tests.solver.truth import kernel_matrix

XOR = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]])
MERCER_KERNELS = [Linear(), Polynomial(0.5, 3, 1), Polynomial(1, 2, 0), Gaussian(0.3)]


def radius(kernel, x):
    with Team(2) as team:
        return enclosing_radius(kernel, x, team)


def test_the_confidence_term():
    assert vc_confidence(3, 1000, 0.05) == pytest.approx(0.16398, abs=5e-6)
    with pytest.raises(SolverError, match="h < m"):
        vc_confidence(10, 10, 0.05)


def test_the_vc_dimension_is_capped_by_the_feature_space():
    # 1, x, y, x², xy, y²; and without the first three.
    assert feature_dimension(Polynomial(1, 2, 1), 2) == 6
    assert feature_dimension(Polynomial(1, 2, 0), 2) == 3
    assert vc_dimension(2, 10, feature_dimension(Linear(), 5)) == 6
    assert vc_dimension(2, 1.1, feature_dimension(Gaussian(1), 5)) == 6
    assert vc_dimension(6**0.5, 0.5**0.5, np.inf) == 4
    assert vc_dimension(1e200, 1e200, feature_dimension(Polynomial(1, 1000), 10**6)) < 2**53


def test_lines_shatter_three_points_but_not_xor():
    assert shatter(Linear(), XOR[:3]).counterexample is None
    found = shatter(Linear(), XOR)
    assert (found.n_separable, found.counterexample.tolist()) == (14, [1, 1, -1, -1])
    assert shatter(Gaussian(1), XOR).counterexample is None
    assert shatter(Polynomial(1, 2), XOR).counterexample is None


def test_shattering_is_exact():
    on_a_line = np.array([[0.1, 0.7], [0.2, 0.8], [0.3, 0.9]])
    assert shatter(Linear(), on_a_line).counterexample.tolist() == [-1, 1, -1]
    assert shatter(Linear(), on_a_line + np.array([[0, 0], [0, 1e-13], [0, 0]])).n_separable == 8
    # Both need more than 15 digits.
    assert shatter(Linear(), np.array([[0, 0], [1 / 3, 1], [2 / 3, 2]])).n_separable == 6
    assert shatter(Linear(), 1.76e15 + np.array([[1], [2]])).n_separable == 4
    twelve = np.arange(12.0)[:, None]
    assert shatter(Gaussian(1e-9), twelve).n_separable == 4096
    assert shatter(Polynomial(1, 11), twelve).n_separable == 4096
    assert shatter(Polynomial(1, 10), twelve).n_separable == 4094
    assert shatter(Gaussian(1), twelve[[0, 1, 1]]).n_separable == 4
    # Cover's count for 12 points in general position in 5 dimensions: 2·Σ C(11, k ≤ 5).
    assert shatter(Linear(), np.random.default_rng(0).normal(size=(12, 5))).n_separable == 2048


@pytest.mark.parametrize("kernel", [*MERCER_KERNELS, Sigmoid(0.5)], ids=str)
def test_shattering_agrees_with_one_linear_program_per_labelling(kernel):
    def separable(labels):
        rows = -np.array(labels)[:, None] * np.hstack((k, np.ones((len(k), 1))))
        return linprog(np.zeros(len(k) + 1), rows, -np.ones(len(k)), bounds=(None, None)).success

    for seed in range(3):
        # A coarse lattice, so that points coincide, oppose each other and line up.
        points = np.random.default_rng(seed).integers(-1, 2, (6, 2)).astype(float)
        k, found = kernel_matrix(kernel, points, points), shatter(kernel, points)
        assert found.n_separable == 2 * sum(separable((1, *y)) for y in product((-1, 1), repeat=5))
        assert found.counterexample is None or not separable(found.counterexample)


def test_tanh_is_no_mercer_kernel():
    x, kernel = np.array([[1.0], [3.0]]), Sigmoid(1)
    assert spectrum(kernel, x)[-1] == pytest.approx(-0.1214, abs=5e-5)
    assert not is_semidefinite(kernel, spectrum(kernel, x))
    with pytest.raises(SolverError, match=r"-0\.1214"):
        FeatureMap(kernel, x)
    assert FeatureMap(kernel, x, n_features=2)(x).shape == (2, 1)


@pytest.mark.parametrize("kernel", MERCER_KERNELS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_feature_map_gives_the_kernel_back(kernel, form):
    x, new = np.split(np.random.default_rng(0).normal(size=(40, 3)), [30])
    phi = FeatureMap(kernel, form(x))
    for points in (x, new):
        expected = kernel_matrix(kernel, points, x)
        np.testing.assert_allclose(phi(form(points)) @ phi(x).T, expected, atol=1e-8)
    np.testing.assert_allclose(np.square(phi(x)).sum(axis=0), phi.eigenvalues, atol=1e-9)
    np.testing.assert_allclose(FeatureMap(kernel, form(x), 2)(new), phi(new)[:, :2])
    if not isinstance(kernel, Gaussian):  # The sample spans the whole feature space.
        assert len(phi.eigenvalues) == feature_dimension(kernel, 3)
        np.testing.assert_allclose(phi(new) @ phi(new).T, kernel_matrix(kernel, new, new), 1e-6)


@pytest.mark.parametrize("kernel", MERCER_KERNELS, ids=str)
def test_the_radius_is_that_of_the_smallest_ball(kernel):
    x = np.random.default_rng(1).normal(size=(25, 2))
    k = kernel_matrix(kernel, x, x)
    best = minimize(
        lambda beta: (beta @ k @ beta - beta @ k.diagonal(), 2 * k @ beta - k.diagonal()),
        np.full(25, 1 / 25),
        jac=True,
        bounds=[(0, 1)] * 25,
        constraints={"type": "eq", "fun": lambda beta: beta.sum() - 1},
        tol=1e-12,
    )
    assert radius(kernel, x) == pytest.approx((-best.fun) ** 0.5, rel=1e-6)
    # Among many rows the ball may be a little larger, but never leaves one out.
    many = x[np.random.default_rng(0).permutation(np.r_[np.zeros(3000, int), np.arange(25)])]
    assert 1 - 1e-6 <= radius(kernel, many) / (-best.fun) ** 0.5 <= 1.01


def test_the_radius_far_from_the_origin_and_of_one_point():
    assert radius(Linear(), 1.76e9 + np.array([[0.0], [10], [30]])) == pytest.approx(15)
    assert radius(Linear(), np.ones((3, 2))) == radius(Gaussian(1), np.ones((600, 2))) == 0
