"""The counts and the tests on them, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from svmd_core.drift.histograms import N_EDGES, Quantiles
from svmd_core.drift.significance import p_of_ranks, p_of_shares


def test_shares_follow_fishers_test_into_the_tails():
    rng, n_compared = np.random.default_rng(0), 0
    for _ in range(300):
        m, n = rng.choice([30, 200, 5000], 2)
        share = rng.choice([0.001, 0.02, 0.5])
        a, b = rng.binomial(m, share), rng.binomial(n, min(1, share + rng.uniform(0, 0.25)))
        one_sided = (
            stats.hypergeom(m + n, a + b, n).sf(b - 1),
            stats.hypergeom(m + n, a + b, n).cdf(b),
        )
        if 1e-9 < (exact := 2 * min(one_sided)) < 1e-2:
            [ours] = p_of_shares(*np.array([[a / m], [m], [b / n], [n]]))
            assert 0.5 < ours / exact < 5, (a, m, b, n)
            n_compared += 1
    assert n_compared > 50


def test_ranks_give_wilcoxons_p():
    rng = np.random.default_rng(0)
    before, after = rng.integers(0, 8, (90, 5)), rng.integers(0, 9, (400, 5))
    counts = (np.apply_along_axis(np.bincount, 0, x, minlength=9) * 1.0 for x in (before, after))
    expected = stats.mannwhitneyu(before, after, use_continuity=False, method="asymptotic").pvalue
    assert_allclose(p_of_ranks(*counts), expected)


def test_the_score_of_a_number_is_kolmogorovs_distance_at_the_edges():
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=(3000, 1)), rng.normal(0.5, 1.2, (2000, 1))
    histogram = Quantiles.of(before)
    score = histogram.compare(histogram.count(before), histogram.count(after)).differences.max()
    distance = stats.ks_2samp(before[:, 0], after[:, 0]).statistic
    assert distance - 0.015 < score <= distance


@pytest.mark.parametrize("shape", [(300, 4), (4, 300)])
def test_counts_are_those_of_the_plain_formula(shape):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(shape) < 0.3, np.nan, rng.choice([-1e308, 0, 0.1, 1e308], shape))
    values[:, 0] = np.nan
    histogram = Quantiles.of(values)
    assert np.isfinite(histogram.edges).all()
    counts = histogram.count(values).reshape(N_EDGES + 2, -1)
    assert_array_equal(counts[:-2], (values <= histogram.edges[:, np.newaxis]).sum(axis=1))
    assert_array_equal(counts[-2], np.isfinite(values).sum(axis=0))


def test_float32_moves_no_value_across_an_edge():
    values = np.random.default_rng(0).choice([0, 0.1, 0.7, 19.99], (500, 3)) * [1, -1, 0] + [
        0,
        0,
        0.3,
    ]
    histogram = Quantiles.of(values)
    assert_array_equal(histogram.count(values.astype(np.float32) * 1.0), histogram.count(values))
