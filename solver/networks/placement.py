"""Where the centres go, and how wide they are by default. None of this looks at the targets."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from solver.arrays import Floats, Ints, Matrix, csr_array
from solver.duplicates import merge_duplicates
from solver.networks.hidden import SQUARED_DISTANCE, Points
from solver.networks.learner import SIGMA_RANGE, Placement
from solver.pairwise import pairwise
from solver.qp.optimiser import Watch
from solver.tiles.rows import rows_of

_LEAST_SAMPLE, _SAMPLE_PER_CENTER = 10_000, 40
_ROUNDS = 20
_LAST_REACH = 0.3
"""The map's last neighbourhood width, in grid steps. A neighbour then has a weight of 0.4%."""
_WIDTH = 1.5
"""The default sigma, in spacings. Narrower Gaussians leave gaps, or steps if normalised."""


@dataclass(frozen=True, eq=False)
class Centers:
    at: Floats
    spacing: float
    """The mean distance between neighbouring centres or, if longer, from a row to its centre."""

    @property
    def default_sigma(self) -> float:
        return float(np.clip(self.spacing * _WIDTH or 1.0, *SIGMA_RANGE))


def place_centers(
    how: Placement, count: int, points: Points, weights: Floats, seed: int, watch: Watch
) -> Centers:
    rng = np.random.default_rng(seed)
    sample, weights = _distinct_sample(points, weights, count, rng)
    count = min(count, len(weights))
    if how == "kmeans":
        centers = _dense(sample.x[_spread_out(sample, weights, count, rng, watch)])
    else:
        centers = _dense(sample.x[_draw(weights, count, rng)])
    if how != "sample":
        centers = _quantise(sample, weights, centers, how == "som", watch)
    return Centers(centers, _spacing(sample, weights, centers))


def _distinct_sample(
    points: Points, weights: Floats, count: int, rng: np.random.Generator
) -> tuple[Points, Floats]:
    """Equal rows become one with their summed weight, so no two centres start in one place."""
    distinct = merge_duplicates(points.rows, np.zeros(len(weights)), weights, by_class=False)
    firsts = distinct.members[distinct.starts[:-1]]
    chosen = np.argsort(firsts)
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_CENTER * count)
    if len(chosen) > size:
        chosen = rng.choice(chosen, size, replace=False)
    shares = distinct.weights[chosen]
    return Points.of(points.x[firsts[chosen]], points.team), shares / shares.sum()


def _draw(odds: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw without replacement, by taking the smallest exponential variates with rates `odds`."""
    with np.errstate(divide="ignore", over="ignore"):
        times = rng.exponential(size=len(odds)) / odds
    return np.argpartition(times, count - 1)[:count]


def _spread_out(
    sample: Points, weights: Floats, count: int, rng: np.random.Generator, watch: Watch
) -> list[int]:
    """k-means++: a row's odds grow with its squared distance to the centres drawn so far."""
    chosen: list[int] = []
    nearest = np.full(len(weights), np.inf)
    while len(chosen) < count:
        odds = weights * nearest if chosen else weights
        chosen += _draw(odds, count - len(chosen) if watch.expired() else 1, rng).tolist()
        distances = pairwise(SQUARED_DISTANCE, sample.rows, np.array(chosen[-1:]), sample.rows)
        np.minimum(nearest, distances[0], out=nearest)
    return chosen


def _quantise(
    sample: Points, weights: Floats, centers: Floats, on_grid: bool, watch: Watch
) -> Floats:
    """Lloyd's rounds move each centre to the mean of the rows that it wins.

    Kohonen's batch map puts the centres on a square grid, where each also follows its neighbours'
    rows, within a reach that shrinks from round to round.
    """
    side = math.ceil(math.sqrt(len(centers)))
    places = np.column_stack(np.divmod(np.arange(len(centers)), side))
    apart = np.square(places[:, None] - places).sum(axis=2) if on_grid else None
    rows, last = np.arange(len(weights)), None
    for done, reach in enumerate(np.geomspace(side / 3, _LAST_REACH, _ROUNDS)):
        if watch.expired():
            break
        winners, _ = _nearest(sample, centers)
        if apart is None and last is not None and np.array_equal(winners, last):
            break
        won = csr_array((weights, (winners, rows)), shape=(len(centers), len(rows)))
        sums = _dense(cast(Matrix, won @ sample.x))
        masses = np.bincount(winners, weights, len(centers))
        if apart is not None:
            influence = np.exp(np.maximum(apart / (-2 * reach**2), -300))
            sums, masses = influence @ sums, influence @ masses
        centers = np.divide(sums, masses[:, None], out=centers, where=masses[:, None] > 0)
        last = winners
        watch.progress((done + 1) / _ROUNDS)
    return centers


def _nearest(sample: Points, centers: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and the squared distance to it."""

    def closest(some: Ints, distances: Floats) -> tuple[Ints, Floats]:
        winners = distances.argmin(axis=1)
        return winners, distances[np.arange(len(some)), winners]

    winners, gaps = np.empty(sample.x.shape[0], np.int64), np.empty(sample.x.shape[0])
    for some, found in sample.map(centers, closest):
        winners[some], gaps[some] = found
    return winners, gaps


def _spacing(sample: Points, weights: Floats, centers: Floats) -> float:
    winners, gaps = _nearest(sample, centers)
    rows = rows_of(centers, sparse=False)
    between = pairwise(SQUARED_DISTANCE, rows, np.arange(len(centers)), rows)
    np.fill_diagonal(between, np.inf if len(centers) > 1 else 0)
    # Average over the rows, so that a centre on an outlier counts for little.
    return float(max(weights @ np.sqrt(between.min(axis=1))[winners], weights @ np.sqrt(gaps)))


def _dense(x: Matrix) -> Floats:
    return x if isinstance(x, np.ndarray) else x.toarray()
