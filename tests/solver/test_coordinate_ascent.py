from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, hstack, random_array
from sklearn.svm import SVC

from solver import CSVC, Linear, Predictor, fit, sweep
from solver.qp import optimiser
from tests.solver import truth


@pytest.fixture(scope="module")
def rows():
    """Like text: sparse, of unit length, and wider than long. The classes are unbalanced."""
    rng = np.random.default_rng(0)
    x = random_array((300, 1500), density=0.02, rng=rng).toarray()
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return csr_array(x), 1 * (x @ rng.normal(size=1500) > 0.6), rng.uniform(0.5, 2, 300)


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("large_column", [False, True])
def test_the_optimum_is_libsvms(rows, C, large_column):
    x, y, weights = rows
    if large_column:  # Coordinate ascent gives up, and the optimiser takes over.
        x = csr_array(hstack([x, np.linspace(-9, 20, 300)[:, None]]))
    found = fit(CSVC(kernel=Linear(), C=C, tol=1e-6), x, y, weights)
    peer = SVC(kernel="precomputed", C=C, tol=1e-6).fit(gram := (x @ x.T).toarray(), y, weights)
    [machine] = found.model.machines
    assert found.report.converged and abs(machine.alphas @ machine.signs) < 1e-10 * C
    decision = Predictor(found.model).decision(x)[:, 0]
    assert_allclose(decision, peer.decision_function(gram), atol=1e-3)


def test_it_needs_no_kernel_block_cold_or_along_a_path(rows, monkeypatch):
    x, y, weights = rows
    monkeypatch.delattr(optimiser, "smo")
    learners = [CSVC(kernel=Linear(), C=C, probability=True) for C in (1, 4)]
    trials = sweep(learners, x, y, weights, held_out=x)
    assert [trial.stop for trial in trials] == ["converged"] * 2


def test_threads_change_nothing_and_a_solved_start_takes_no_step(rows):
    x, y, learner = rows[0], np.arange(300) % 3, CSVC(kernel=Linear(), multiclass="ovr")
    one, two = (fit(learner, x, y, threads=threads) for threads in (1, 2))
    assert one.report.objective == two.report.objective and one.report.iterations > 0
    start = [
        replace(each, support=one.model.support_rows[each.support]) for each in one.model.machines
    ]
    assert fit(learner, x, y, start=start).report.iterations == 0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("scale", [1, 1000])
def test_tall_problems_end_optimal_whether_or_not_the_passes_help(form, scale):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4500, 30)) * (rng.random((4500, 30)) < (1 if form is np.asarray else 0.3))
    y = 1 * (x @ rng.normal(size=30) + 0.3 * rng.normal(size=4500) > 0.5)
    x[:, 0] *= scale
    learner = CSVC(kernel=Linear(), C=0.5)
    found = fit(learner, form(x), y)
    assert found.report.converged and truth.kkt_violation(learner, found.model, x, y) <= 1e-3
