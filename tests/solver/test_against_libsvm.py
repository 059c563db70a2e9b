"""Every type and kernel reaches LIBSVM's optimum, and its report is true of the model."""

import gzip

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_file
from sklearn.svm import SVC

from solver import (
    CSVC,
    EpsilonSVR,
    Gaussian,
    Linear,
    NuSVC,
    NuSVR,
    OneClass,
    Polynomial,
    Predictor,
    Sigmoid,
    fit,
)
from tests.solver import truth
from tests.solver.libsvm import fit_libsvm, libsvm_objective

LEARNERS = {
    "c_svc": lambda kernel: CSVC(kernel=kernel, C=3),
    "weighted_c_svc": lambda kernel: CSVC(kernel=kernel, class_weight=(0.5, 2.0)),
    # Where ν·n/2 is whole, a side may have no free alpha, and then the margin is not unique.
    "nu_svc": lambda kernel: NuSVC(kernel=kernel, nu=0.6137),
    "epsilon_svr": lambda kernel: EpsilonSVR(kernel=kernel, C=2, epsilon=0.2),
    "nu_svr": lambda kernel: NuSVR(kernel=kernel, C=2, nu=0.4),
    "one_class": lambda kernel: OneClass(kernel=kernel, nu=0.2),
}
KERNELS = {
    "linear": lambda gamma: Linear(),
    "poly": lambda gamma: Polynomial(gamma, 3, 1.0),
    "homogeneous": lambda gamma: Polynomial(gamma, 2, 0.0),
    "gaussian": Gaussian,
}


def generated(shape, n=700):
    """Features off the origin, a fifth of them duplicates, and a noisy smooth score."""
    rng = np.random.default_rng(1)
    width, density = {"narrow": (5, 1), "sparse": (60, 0.15), "wide": (110, 1)}[shape]
    x = (rng.normal(size=(n, width)) + 0.5) * (rng.random((n, width)) < density)
    score = x @ rng.normal(size=width)
    score = np.sin((score - score.mean()) / score.std()) + 0.2 * rng.normal(size=n)
    x[: n // 5], score[: n // 5] = x[-(n // 5) :], score[-(n // 5) :]
    return (csr_array(x) if shape == "sparse" else x), score, 1 / (width * density)


def targets(learner, score):
    if isinstance(learner, OneClass):
        return None
    return (score > np.median(score)) * 1 if isinstance(learner, CSVC | NuSVC) else score


def assert_optimal(learner, x, y, weights=None):
    found = fit(learner, x, y, weights)
    assert found.report.converged
    violation = truth.kkt_violation(learner, found.model, x, y, weights)
    assert violation <= learner.tol
    assert found.report.kkt_violation == pytest.approx(violation, abs=1e-8)
    decision = Predictor(found.model).decision(x)
    np.testing.assert_allclose(decision, truth.decision(found.model, x), atol=1e-8)
    return found, decision


def assert_as_libsvm(learner, x, y, weights=None):
    found, decision = assert_optimal(learner, x, y, weights)
    oracle = fit_libsvm(learner, x, y, weights)
    assert found.report.objective == pytest.approx(libsvm_objective(learner, oracle, y), rel=1e-4)
    expected = getattr(oracle, "decision_function", oracle.predict)(truth.dense(x))
    np.testing.assert_allclose(decision[:, 0], expected, atol=0.02)


@pytest.mark.parametrize("shape", ["narrow", "sparse", "wide"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("weighted", [False, True])
def test_generated_data(kind, kernel, shape, weighted):
    x, score, gamma = generated(shape, n=400)
    if kind == "one_class" and kernel == "linear":
        x = abs(x)  # Around the origin, the optimum is w = 0.
    if kernel == "linear":
        x = x * np.sqrt(gamma)  # LIBSVM needs minutes on the longer rows.
    weights = np.random.default_rng(2).uniform(0.5, 1.5, len(score)) if weighted else None
    learner = LEARNERS[kind](KERNELS[kernel](gamma))
    if kind == "nu_svc" and kernel == "homogeneous":
        learner = NuSVC(kernel=learner.kernel, nu=0.913)  # An even kernel fits this score badly.
    assert_as_libsvm(learner, x, targets(learner, score), weights)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", LEARNERS)
def test_real_data(kind, kernel, data_dir):
    regression = kind.endswith("svr")
    x, y = load_svmlight_file(
        data_dir / "libsvm" / ("housing_scale" if regression else "heart_scale")
    )
    learner = LEARNERS[kind](KERNELS[kernel](1 / 13))
    assert_as_libsvm(learner, x, targets(learner, y))


@pytest.mark.parametrize("kind", LEARNERS)
def test_many_working_sets(kind):
    x, score, gamma = generated("narrow", n=4200)
    learner = LEARNERS[kind](Gaussian(gamma))
    assert_as_libsvm(learner, x, targets(learner, score))


@pytest.mark.parametrize("kind", LEARNERS)
def test_sigmoid_kernel_reaches_a_stationary_point(kind):
    x, score, _ = generated("narrow")
    learner = LEARNERS[kind](Sigmoid(0.02, -0.5))
    assert_optimal(learner, x, targets(learner, score))


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(0.01)])
def test_wide_sparse_text_stays_sparse(kernel, data_dir):
    with gzip.open(data_dir / "sparse" / "sofia_demo.train.gz") as file:
        x, y = load_svmlight_file(file)
    learner, y = CSVC(kernel=kernel), (y > 0) * 1
    found = fit(learner, x, y)
    assert isinstance(found.model.support_vectors, csr_array)
    options = {"kernel": "linear"} if kernel == Linear() else {"gamma": kernel.gamma}
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    oracle = SVC(tol=1e-6, **options).fit(x, y)
    decision = Predictor(found.model).decision(x)
    np.testing.assert_allclose(decision[:, 0], oracle.decision_function(x), atol=0.005)


@pytest.mark.parametrize("shape", ["narrow", "wide"])
def test_one_vs_one_machines_are_libsvms_with_the_later_class_positive(shape):
    x, score, gamma = generated(shape)
    y = np.digitize(score, [-0.5, 0, 0.5])
    learner = CSVC(kernel=Gaussian(gamma), class_weight=(1, 2, 3, 0.5))
    found, decision = assert_optimal(learner, x, y)
    pairs = [(m.negative, m.positive) for m in found.model.machines]
    assert pairs == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    np.testing.assert_allclose(decision, -fit_libsvm(learner, x, y).decision_function(x), atol=0.01)


def test_one_vs_rest_machines_are_binary_fits():
    x, score, gamma = generated("narrow")
    y = np.digitize(score, [-0.3, 0.3])
    learner = CSVC(kernel=Gaussian(gamma), multiclass="ovr")
    found, decision = assert_optimal(learner, x, y)
    expected = np.column_stack(
        [fit_libsvm(learner, x, y == c).decision_function(x) for c in range(3)]
    )
    np.testing.assert_allclose(decision, expected, atol=0.01)
    assert (Predictor(found.model).predict(decision) == decision.argmax(axis=1)).all()


def test_duality_gap_is_primal_minus_dual():
    x, score, gamma = generated("narrow")
    y, learner = (score > 0) * 1, CSVC(kernel=Gaussian(gamma), C=3, tol=0.2)
    found = fit(learner, x, y)
    machine, f = found.model.machines[0], truth.decision(found.model, x)[:, 0]
    w_squared = (machine.alphas * machine.signs) @ (f[found.model.support_rows] - machine.b)
    primal = w_squared / 2 + learner.C * np.maximum(0, 1 - (2 * y - 1) * f).sum()
    assert found.report.objective == pytest.approx(machine.alphas.sum() - w_squared / 2)
    assert found.report.duality_gap == pytest.approx(primal - found.report.objective)
    assert found.report.duality_gap > 0.01


@pytest.mark.parametrize(
    "learner",
    [
        CSVC(kernel=Linear(), C=1e6),
        CSVC(kernel=Gaussian(0.05), C=1e6),
        EpsilonSVR(kernel=Linear(), C=1e4),
        NuSVR(kernel=Polynomial(0.2), C=1e4),
        CSVC(kernel=Gaussian(0.2), tol=1e-9),
    ],
)
def test_ill_conditioned_programs_converge(learner):
    x, score, _ = generated("narrow", n=1500)
    y = targets(learner, score)
    found = fit(learner, x, y)
    assert found.report.converged
    violation = truth.kkt_violation(learner, found.model, x, y)
    assert violation <= learner.tol
    assert found.report.kkt_violation == pytest.approx(violation, abs=learner.tol / 100)
