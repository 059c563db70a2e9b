"""A screened audit reports what a full one in plain float64 does."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from solver import CSVC, EpsilonSVR, Gaussian, Polynomial, fit
from solver.qp.audit import Screen
from solver.qp.program import Point, optimality, signed_program
from solver.threads import Team
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.rows import rows_of
from tests.solver import truth

N = 4400


def problem(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(N, 5))
    y = (x[:, 0] * x[:, 1] + 0.2 * rng.normal(size=N) > 0).astype(int)
    if name == "one-hot":
        # Few distinct kernel values, whose rounding errors do not cancel.
        x = csr_array((rng.random((N, 60)) < 0.15).astype(float))
        y = (x[:, :6].sum(axis=1) + 0.3 * rng.normal(size=N) > 1.5).astype(int)
        return CSVC(kernel=Gaussian(0.05)), x, y
    if name == "regression":
        return EpsilonSVR(kernel=Gaussian(0.2), epsilon=0.2), x, np.sin(x[:, 0]) + 0.3 * y
    kernel = Polynomial(0.2, 2, 1) if name == "polynomial" else Gaussian(0.2)
    return CSVC(kernel=kernel, C=300 if name == "large C" else 3), x, y


@pytest.mark.parametrize(
    ("name", "max_steps"),
    [(name, None) for name in ("gaussian", "polynomial", "large C", "one-hot", "regression")]
    + [("gaussian", 700)],
)
def test_the_report_is_true_of_the_model(name, max_steps, monkeypatch):
    exact_shares, audit = [], Screen.audit

    def watched(screen, *arguments):
        point = audit(screen, *arguments)
        exact_shares.append(screen._exact.mean())
        return point

    monkeypatch.setattr(Screen, "audit", watched)
    learner, x, y = problem(name)
    found = fit(learner, x, y, max_steps=max_steps)
    model, report, [machine] = found.model, found.report, found.model.machines
    assert report.converged == (max_steps is None) and exact_shares[-1] < 1
    violation = truth.kkt_violation(learner, model, x, y)
    assert report.kkt_violation == pytest.approx(violation, abs=1e-9)

    beta, vectors = machine.alphas * machine.signs, model.support_vectors
    gain = machine.alphas.sum()
    if name == "regression":
        gain = beta @ y[model.support_rows] - learner.epsilon * gain
    w_squared = beta @ truth.kernel_matrix(model.kernel, vectors, vectors) @ beta
    assert report.objective == pytest.approx(gain - w_squared / 2, rel=1e-11)


def test_an_estimate_that_is_worse_than_it_claims_misleads_nothing():
    learner, x, y = problem("gaussian")
    x, signs = x[:600], 2.0 * y[:600] - 1
    model, beta = fit(learner, x, y[:600]).model, np.zeros(600)
    beta[model.support_rows] = model.machines[0].alphas * model.machines[0].signs
    program = signed_program(np.arange(600), signs, signs, np.full(600, learner.C))
    tiles = DirectTiles(formula_of(learner.kernel), rows_of(x, sparse=False), Team())
    k_beta = truth.kernel_matrix(learner.kernel, x, x) @ beta
    estimate = k_beta + np.random.default_rng(0).uniform(-0.03, 0.03, 600)

    zero = Point(np.zeros(600), np.zeros(600))
    found = optimality(program, Screen(program, tiles).audit(zero, beta, estimate, drift=1e-9))
    right = optimality(program, Point(beta, k_beta))
    assert found.violation == pytest.approx(right.violation, abs=1e-10)
    assert found.duality_gap == pytest.approx(right.duality_gap, abs=1e-8)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("n", [0, 1, 383, 385, 900])
def test_a_product_from_one_side_of_the_diagonal(n, sparse):
    rng, kernel = np.random.default_rng(n), Gaussian(0.1)
    x = rng.normal(size=(1000, 30)) * (rng.random((1000, 30)) < 0.2)
    rows, weights = rng.permutation(1000)[:n], rng.normal(size=n)
    found = []
    for threads in (1, 3):
        with Team(threads) as team:
            tiles = DirectTiles(formula_of(kernel), rows_of(x, sparse), team)
            found.append(tiles.own_product(rows, weights))
    np.testing.assert_array_equal(*found)
    right = truth.kernel_matrix(kernel, x[rows], x[rows]) @ weights
    np.testing.assert_allclose(found[0], right, atol=1e-12)
