"""Small inputs with known answers, of the kinds that break SVM solvers."""

import numpy as np
import pytest
from scipy.sparse import csr_array, hstack

from solver import (
    CSVC,
    EpsilonSVR,
    Gaussian,
    HardMargin,
    InfeasibleNuError,
    KernelOverflowError,
    Linear,
    NotSeparableError,
    NuSVC,
    OneClass,
    Polynomial,
    Predictor,
    Sigmoid,
    SolverError,
    fit,
    scale_gamma,
)
from tests.solver import truth

XOR = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]])
AABB = [0, 0, 1, 1]


def column(*values):
    return np.array(values, float)[:, None]


def f(found, x):
    return Predictor(found.model).decision(x)[:, 0]


def predict(found, x):
    predictor = Predictor(found.model)
    return predictor.predict(predictor.decision(x)).tolist()


def test_linear_hard_margin():
    x = np.array([[1.0, 1], [3, 2], [-1, -1], [-2, -4]])
    model = fit(HardMargin(kernel=Linear()), x, [1, 1, 0, 0]).model
    machine = model.machines[0]
    assert machine.alphas == pytest.approx([0.25, 0.25])
    assert (machine.alphas * machine.signs) @ model.support_vectors == pytest.approx([0.5, 0.5])
    assert machine.b == pytest.approx(0, abs=1e-9)


def test_xor_with_the_quadratic_kernel():
    found = fit(HardMargin(kernel=Polynomial(1, 2, 1), tol=1e-8), XOR, AABB)
    assert found.model.machines[0].alphas == pytest.approx([1 / 8] * 4)
    assert f(found, np.array([[2.0, 3], [0, 0]])) == pytest.approx([-6, 0], abs=1e-6)


def overlapping(n):
    x = np.random.default_rng(0).normal(size=(n, 4))
    return x, (x[:, 0] > 0) ^ (np.arange(n) % 50 == 0)


@pytest.mark.parametrize(
    ("kernel", "x", "y"),
    [
        (Linear(), XOR, AABB),
        (Gaussian(1), column(1, 2, 2, 3), AABB),
        (Linear(), *overlapping(5000)),
        (Polynomial(0.5, 2), *overlapping(5000)),
    ],
)
def test_hard_margin_refuses_overlapping_classes(kernel, x, y):
    with pytest.raises(NotSeparableError, match="use c_svc"):
        fit(HardMargin(kernel=kernel), x, y)


def test_hard_margin_finds_a_narrow_margin():
    x, _ = overlapping(5000)
    y, learner = (x.sum(axis=1) > 0.3) * 1, HardMargin(kernel=Linear())
    found = fit(learner, x, y)
    assert found.report.converged
    assert truth.kkt_violation(learner, found.model, x, y) <= learner.tol
    assert predict(found, x) == y.tolist()


@pytest.mark.parametrize("empty_columns", [0, 100])
def test_gaussian_far_from_the_origin(empty_columns):
    x = 1760000000 + column(0, 10, 20, 30)
    if empty_columns:
        x = hstack([csr_array(x), csr_array((4, empty_columns))]).tocsr()
    found = fit(CSVC(kernel=Gaussian(0.01)), x, AABB)
    assert f(found, x) == pytest.approx([-1, -0.8595, 0.8595, 1], abs=1e-3)


def test_polynomial_beside_a_huge_constant():
    x = np.array([[value, 70000.0] for value in (3, 4, 5, 6)])
    found = fit(CSVC(kernel=Polynomial(1, 2, 0)), x, AABB)
    assert found.report.converged
    assert predict(found, x) == AABB


def test_one_huge_outlier_does_not_stop_the_rest():
    x, y = overlapping(500)
    x[0] *= 300
    learner = CSVC(kernel=Polynomial(0.25, 4))
    found = fit(learner, x, y)
    assert found.report.converged
    assert truth.kkt_violation(learner, found.model, x, y * 1) <= learner.tol


def test_huge_c_on_alternating_labels():
    x = column(0, 1, 2, 3)
    found = fit(CSVC(kernel=Linear(), C=1e10), x, [0, 1, 0, 1])
    assert found.report.converged
    assert f(found, x) == pytest.approx([-1, -1 / 3, 1 / 3, 1], abs=1e-3)


def test_equal_rows_with_opposite_labels():
    found = fit(CSVC(kernel=Gaussian(1), C=5), column(2, 2), [0, 1])
    assert found.model.machines[0].alphas.tolist() == [5, 5]
    assert f(found, column(2)) == pytest.approx([0])


def test_negative_curvature():
    found = fit(CSVC(kernel=Sigmoid(1)), column(1, 3), [0, 1])
    assert found.model.machines[0].alphas.tolist() == [1, 1]


def test_overflow_in_training_and_in_prediction():
    with pytest.raises(KernelOverflowError, match="scale the features"):
        fit(CSVC(kernel=Polynomial(1, 60)), column(1000, 2000, 3000, 4000), AABB)
    found = fit(CSVC(kernel=Polynomial(1, 3)), column(1, 2, 3, 4), AABB)
    with pytest.raises(KernelOverflowError, match="row 1"):
        f(found, column(1, 1e200))


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(1)])
@pytest.mark.parametrize("n_rows", [1, 9])
def test_regression_inside_the_tube_has_no_support_vectors(kernel, n_rows):
    found = fit(EpsilonSVR(kernel=kernel, epsilon=0.5), column(0, 1, 2), [2, 2.1, 2.6])
    assert len(found.model.support_rows) == 0
    assert predict(found, np.full((n_rows, 1), 7.0)) == pytest.approx([2.3] * n_rows)


@pytest.mark.parametrize(("x", "nu"), [(column(*range(10)), 1e-5), (column(*[3] * 10), 0.5)])
def test_one_class_keeps_its_training_rows(x, nu):
    found = fit(OneClass(kernel=Gaussian(0.1), nu=nu), x)
    assert predict(found, x) == [1] * 10
    assert predict(found, column(50)) == [-1]


def test_one_class_calls_at_most_nu_of_the_rows_outliers():
    x, _ = overlapping(1000)
    assert 80 <= predict(fit(OneClass(kernel=Gaussian(0.2), nu=0.1), x), x).count(-1) <= 100


def test_infeasible_nu_names_the_largest_feasible():
    x, y = column(*range(9)), [0, 0, 1, 1, 1, 1, 1, 1, 1]
    with pytest.raises(InfeasibleNuError, match=r"largest feasible nu is 0\.4444\."):
        fit(NuSVC(kernel=Gaussian(1), nu=0.5), x, y)
    for nu in (0.4444, 4 / 9):
        assert fit(NuSVC(kernel=Gaussian(1), nu=nu), x, y).report.converged


def test_nu_too_small_for_the_overlap():
    with pytest.raises(InfeasibleNuError, match="raise nu"):
        fit(NuSVC(kernel=Linear(), nu=0.01), *overlapping(2000))


@pytest.mark.parametrize("names", [(0, 1, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)])
def test_tied_vote_ignores_the_class_order(names):
    x = np.array([[5.0, 3], [4, 0], [1, 3], [5, 0], [0, 1], [4, 5]])
    found = fit(CSVC(kernel=Linear()), x, np.repeat(names, 2))
    assert predict(found, np.array([[1.0, 0]])) == [names[1]]


def test_a_weight_is_that_many_copies():
    x, y = overlapping(200)
    weights = np.arange(200) % 4
    copies = np.repeat(np.arange(200), weights)
    assert scale_gamma(x, weights * 1.0) == pytest.approx(1 / (4 * x[copies].var()))
    learner = CSVC(kernel=Gaussian(0.3))
    weighted, copied = fit(learner, x, y, weights), fit(learner, x[copies], y[copies])
    assert f(weighted, x) == pytest.approx(f(copied, x), abs=1e-9)
    assert copied.model.machines[0].alphas.max() == 1


def test_scale_gamma_of_sparse_and_of_constant_columns():
    x = np.array([[0, 3.0, 0], [1, 0, 0], [0, 5, 2]])
    assert scale_gamma(csr_array(x)) == pytest.approx(1 / (3 * x.var()))
    assert scale_gamma(np.array([[1.0, 5], [1, 5]])) is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": column(0, np.nan, 2, 3)}, "NaN"),
        ({"y": [0, 0, 0, 0]}, "two or more"),
        ({"y": [0, 0, 2, 2]}, "coded 0, 1"),
        ({"y": [0, 1]}, "Each of the 4 rows"),
        ({"weights": [1, 1, -1, 1]}, "negative weight"),
        ({"learner": CSVC(kernel=Linear(), C=0)}, "C must be positive"),
        ({"learner": CSVC(kernel=Gaussian(-1))}, "gamma must be positive"),
        ({"learner": CSVC(kernel=Linear(), class_weight=(1,))}, "all 2 classes"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = {"learner": CSVC(kernel=Linear()), "x": column(0, 1, 2, 3), "y": AABB}
    with pytest.raises(SolverError, match=message):
        fit(**arguments | change)


def test_hard_margin_with_an_indefinite_kernel_converges_or_says_why():
    messages = set()
    for seed in range(60):
        x = np.random.default_rng(seed).normal(size=(10, 3))
        try:
            assert fit(
                HardMargin(kernel=Sigmoid(0.5)), x, x[:, 0] > np.median(x[:, 0])
            ).report.converged
        except NotSeparableError as error:
            messages.add(str(error))
    assert any("not positive semi-definite" in message for message in messages)
