"""Whether two samples differ by more than chance, and by enough to matter."""

import numpy as np
from scipy.special import ndtr, xlogy

from solver.arrays import Bools, Floats

FEWEST_ROWS = 30
"""In either sample. With fewer, nothing is found."""

_LEAST_DIFFERENCE, _LEAST_EFFECT = 0.02, 0.15


def matters(before: Floats, after: Floats) -> Bools:
    """Whether two shares differ by 2 points, and by 0.15 in Cohen's h = 2·asin √p − 2·asin √q.

    So 50% must become 57.5%, and 0% must become 2%. Without a floor, enough rows would make any
    difference significant.
    """
    effect = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    return np.asarray((np.abs(after - before) >= _LEAST_DIFFERENCE) & (effect >= _LEAST_EFFECT))


def p_of_shares(before: Floats, m: Floats, after: Floats, n: Floats) -> Floats:
    """The two-sided p of a G-test that a share of `m` rows and one of `n` rows have one source.

    G = 2·Σ observed·ln(observed / expected), with each count moved half a row towards its
    expectation. That stays within a small factor of Fisher's exact p, even for a share of 0.
    """
    pooled = (m * before + n * after) / (m + n)
    excess = m * (before - pooled)
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    g = np.zeros_like(excess)
    for size, share, sign in (
        (m, pooled, 1),
        (m, 1 - pooled, -1),
        (n, pooled, -1),
        (n, 1 - pooled, 1),
    ):
        expected = np.maximum(size * share, 1e-300)
        observed = np.maximum(expected + sign * excess, 0)
        g += 2 * xlogy(observed, observed / expected)
    return np.asarray(2 * ndtr(-np.sqrt(np.maximum(g, 0))))


def p_of_ranks(before: Floats, after: Floats) -> Floats:
    """The two-sided p of Wilcoxon's rank-sum test, for each column of counts in ascending bins.

    It is 1 where one bin holds most rows, since the sum is then too skewed to be taken as normal.
    """
    m, n, pooled = before.sum(axis=0), after.sum(axis=0), before + after
    total = np.maximum(m + n, 2)
    ranks = pooled.cumsum(axis=0) - (pooled + total) / 2
    variance = m * n / (total * (total - 1)) * (pooled * ranks**2).sum(axis=0)
    z = np.abs((after * ranks).sum(axis=0)) / np.sqrt(np.maximum(variance, 1e-300))
    return np.where(pooled.max(axis=0) <= total / 2, 2 * ndtr(-z), 1.0)
