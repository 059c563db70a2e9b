"""A narrow Gaussian's negligible values are left out, and nothing that is reported changes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from solver import CSVC, EpsilonSVR, Gaussian, NuSVC, OneClass, Predictor, fit
from solver.qp import optimiser, windows
from solver.threads import Team
from solver.tiles import direct, regions
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.local import LocalTiles
from solver.tiles.rows import rows_of
from tests.solver import truth

KERNEL = Gaussian(25)


@pytest.fixture(autouse=True)
def small_rows_count_as_many(monkeypatch):
    monkeypatch.setattr(regions, "_LEAST_ROWS", 64)
    monkeypatch.setattr(regions, "_LEAST_REGION_ROWS", 24)
    for module in (optimiser, windows):
        monkeypatch.setattr(module, "WINDOW_SIZE", 200)


def rows(layout, n=900, seed=0):
    """Along a strip, where the kernel fades gradually; or in the groups of a one-hot column."""
    rng = np.random.default_rng(seed)
    x = rng.random((n, 2))
    target = np.sin(9 * x[:, 0]) + x[:, 1] - 0.7 + 0.2 * rng.normal(size=n)
    if layout == "strip":
        return x * [20, 0.5] - 7, target
    return np.hstack((x, np.eye(24)[rng.integers(8, size=n) * 3])), target


@pytest.mark.parametrize("sparse", [False, True])
def test_no_two_rows_are_nearer_than_their_regions(sparse):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4)) * (rng.random((300, 4)) < 0.5)
    x[:50] = 1
    found = regions.regions_of(rows_of(x, sparse), 10)
    distances = np.square(x[:, None] - x).sum(axis=2)
    bounds = found.gaps(found)[found.of_row][:, found.of_row]
    assert (bounds <= distances + 1e-12).all() and (bounds > 0).mean() > 0.8


@pytest.mark.parametrize("layout", ["strip", "groups"])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_products_skip_most_values_and_stay_within_their_error(layout, precision, monkeypatch):
    x, rng = rows(layout)[0], np.random.default_rng(1)
    plain = DirectTiles(formula_of(KERNEL), rows_of(x, layout == "groups"), Team())
    parts = regions.partition(plain.rows)
    tiles = LocalTiles(plain, parts, parts.gaps(parts))
    computed, product = [], direct.kernel_product

    def counted(formula, x, sources, weights, targets, out):
        computed.append(len(sources) * len(targets))
        product(formula, x, sources, weights, targets, out)

    monkeypatch.setattr(direct, "kernel_product", counted)
    targets, sources = rng.permutation(900)[:700], rng.integers(900, size=300)
    weights = 1e6 * rng.random(300)
    expected = truth.kernel_matrix(KERNEL, x[targets], x[sources]) @ weights
    error = tiles.product(targets, sources, weights, precision) - expected
    assert np.abs(error).max() <= 8 * tiles.rounding(sources, weights, precision)
    assert sum(computed) < 0.3 * 700 * 300


@pytest.mark.parametrize("layout", ["strip", "groups"])
@pytest.mark.parametrize(
    "learner",
    [
        CSVC(kernel=KERNEL, C=30, tol=1e-6),
        NuSVC(kernel=KERNEL, nu=0.4),
        EpsilonSVR(kernel=KERNEL, C=3),
        OneClass(kernel=KERNEL, nu=0.3),
    ],
)
def test_the_report_holds_in_plain_float64(layout, learner, monkeypatch):
    x, target = rows(layout)
    y = {OneClass: None, EpsilonSVR: target}.get(type(learner), 1 * (target > 0))
    visited, window = [], optimiser.window
    monkeypatch.setattr(optimiser, "window", lambda *given: visited.append(1) or window(*given))
    found = fit(learner, x, y)
    assert visited and found.report.converged
    violation = truth.kkt_violation(learner, found.model, x, y)
    assert violation == pytest.approx(found.report.kkt_violation, abs=1e-9)


def test_threads_change_nothing():
    x, target = rows("strip")
    one, two = (fit(CSVC(kernel=KERNEL), x, 1 * (target > 0), threads=n).model for n in (1, 3))
    assert_array_equal(one.machines[0].alphas, two.machines[0].alphas)


@pytest.mark.parametrize("layout", ["strip", "groups"])
def test_predictions_skip_within_a_billionth(layout):
    x, target = rows(layout)
    model = fit(CSVC(kernel=KERNEL, C=100), x, np.digitize(target, [-0.5, 0.5])).model
    predictor, queries = Predictor(model, threads=2), rows(layout, 300, seed=1)[0]
    queries[:5] += [[1], [3], [50], [1e9], [-1e150]]
    assert predictor._expansion._nearby is not None
    expected = truth.decision(model, queries)
    for some in (slice(None), slice(2, 3), slice(7, 8), slice(0, 0)):
        for form in (np.asarray, csr_array):
            found = predictor.decision(form(queries[some]))
            assert_allclose(found, expected[some], atol=1e-9, rtol=0)
