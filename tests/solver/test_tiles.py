"""The vectorised loops, held against the plain formulas."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from solver import CSVC, Gaussian, Linear, Polynomial, Predictor, Sigmoid, fit
from solver.threads import Team
from solver.tiles import cached
from solver.tiles.cached import CachedTiles
from solver.tiles.centring import thinned
from solver.tiles.direct import DirectTiles
from solver.tiles.formulas import formula_of
from solver.tiles.gram import GramTiles, gram_matrix
from solver.tiles.linear import LinearTiles
from solver.tiles.precomputed import PrecomputedTiles
from solver.tiles.rows import rows_of
from tests.solver import truth

KERNELS = [Linear(), Polynomial(0.1, 5, -0.5), Gaussian(0.1), Gaussian(30), Sigmoid(0.3, 0.2)]


def matrix(n=331, width=41):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, width)) * (rng.random((n, width)) < 0.2)
    x[:, 3] = np.where(rng.random(n) < 0.8, 1, x[:, 3])
    x[::50] = 0
    return x


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("source", ["rows", "gram", "precomputed", "cached"])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_blocks_and_products(kernel, sparse, source, precision):
    x, rng = matrix(), np.random.default_rng(1)
    k = truth.kernel_matrix(kernel, x, x)
    kind = LinearTiles if kernel == Linear() else DirectTiles
    tiles = kind(formula_of(kernel), rows_of(x, sparse), Team())
    if source == "precomputed":
        order = rng.permutation(331)
        tiles = PrecomputedTiles(k[order][:, order], np.argsort(order), Team())
    if source == "gram":
        tiles = GramTiles(gram_matrix(tiles.rows, tiles.formula, Team(), lambda: False), tiles)
    if source == "cached":
        tiles = CachedTiles(tiles)
    targets, sources, weights = (
        rng.permutation(331)[:203],
        rng.integers(331, size=77),
        rng.normal(size=77),
    )

    error = tiles.product(targets, sources, weights, precision) - k[targets][:, sources] @ weights
    assert np.abs(error).max() <= 8 * tiles.rounding(sources, weights, precision)
    block = tiles.block(sources, precision)
    assert np.isfinite(block).all()
    allowed = (2e-4 if precision is np.float32 else 1e-12) * np.abs(k).max()
    np.testing.assert_allclose(block[:, :77], k[sources][:, sources], atol=allowed, rtol=0)


def test_thinning_drops_the_ones_of_a_common_category():
    x = np.array([[1.0, 1, 0], [1, 0, 2], [1, 1, 2], [0, 0, 2], [3, 0, 0]])
    rows = thinned(rows_of(x, sparse=True))
    expected = x - [1, 0, 0]
    assert len(rows.values) == np.count_nonzero(expected)
    assert np.array_equal(csr_array((rows.values, rows.columns, rows.starts)).toarray(), expected)
    assert np.array_equal(rows.norms, np.square(expected).sum(axis=1))


@pytest.mark.parametrize("lines", [0, 20, 1000])
def test_a_cache_of_any_size_follows_shrinking_targets(lines, monkeypatch):
    monkeypatch.setattr(cached, "BUDGET_BYTES", lines * 384 * 8)
    x, rng = matrix(), np.random.default_rng(2)
    k = truth.kernel_matrix(Gaussian(0.1), x, x)
    tiles = CachedTiles(DirectTiles(formula_of(Gaussian(0.1)), rows_of(x, False), Team()))
    everything = rng.permutation(331)
    for size, precision in [(n, np.float64) for n in (331, 300, 150, 60, 200)] + [(60, np.float32)]:
        targets, atol = everything[:size], 1e-12 if precision is np.float64 else 1e-4
        sources, weights, rows = rng.choice(targets, 40), rng.normal(size=40), targets[::2]
        found = tiles.product(targets, sources, weights, precision)
        np.testing.assert_allclose(found, k[targets][:, sources] @ weights, atol=atol)
        block = tiles.block(rows, precision)
        np.testing.assert_allclose(block[:, : len(rows)], k[rows][:, rows], atol=atol)
        assert np.isfinite(block).all() and tiles._values.nbytes <= cached.BUDGET_BYTES


def test_a_fit_through_the_cache_is_optimal(monkeypatch):
    monkeypatch.setattr("solver.tiles.CACHE_BYTES", 0)
    x = np.random.default_rng(0).normal(size=(700, 100))
    learner, y = CSVC(kernel=Gaussian(0.01), C=3), 1 * (x[:, 0] * x[:, 1] > 0)
    found = fit(learner, x, y)
    assert found.report.converged
    assert truth.kkt_violation(learner, found.model, x, y) == pytest.approx(
        found.report.kkt_violation, abs=1e-10
    )


@pytest.mark.parametrize("offset", [0, 3, 1e3, 1e7])
def test_distances_do_not_cancel_far_from_the_origin(offset):
    x = np.random.default_rng(0).normal(size=(99, 5))
    x[::3] += offset
    tiles = DirectTiles(formula_of(Gaussian(0.3)), rows_of(x, sparse=False), Team())
    block = tiles.block(np.arange(99), np.float64)[:, :99]
    np.testing.assert_allclose(block, truth.kernel_matrix(Gaussian(0.3), x, x), atol=3e-14, rtol=0)


def test_the_exponential_is_right_to_the_last_bits():
    x = np.linspace(0, 3, 500)[:, None]
    tiles = DirectTiles(formula_of(Gaussian(1)), rows_of(x, sparse=False), Team())
    row = tiles.block(np.arange(500), np.float64)[0, :500]
    np.testing.assert_allclose(row, np.exp(-np.square(x[:, 0])), rtol=4e-15)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("width", [7, 41])
def test_a_row_alone_or_in_a_batch_dense_or_sparse(kernel, form, width):
    x = matrix(width=width)
    model = fit(CSVC(kernel=kernel), form(x), np.arange(331) % 3).model
    predictor, expected = Predictor(model, threads=2), truth.decision(model, x)
    for rows in (slice(None), slice(7, 8), slice(3, 6), slice(0, 0)):
        for queries in (x[rows], csr_array(x[rows])):
            np.testing.assert_allclose(predictor.decision(queries), expected[rows], atol=1e-9)
