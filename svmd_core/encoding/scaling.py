"""Column statistics in which a row of weight 3 counts as that row three times."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from solver.arrays import Floats, Matrix
from svmd_core.encoding.transposing import TILE_ROWS, columns_of

Scale: TypeAlias = Literal["standard", "minmax", "unit", "maxabs", "none"]


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps x to (x − center)·factor, column by column.

    A constant column gets the factor 0, since training learnt nothing about changes in it.
    """

    center: Floats
    factor: Floats


def fit_scaler(scale: Scale, x: Matrix, weights: Floats) -> Scaler:
    """The absent entries of a sparse matrix count as zeros, as they do for svm-scale."""
    zeros = np.zeros(x.shape[1])
    if scale == "none":
        return Scaler(zeros, zeros + 1)
    if isinstance(x, np.ndarray):
        low, high = x.min(axis=0), x.max(axis=0)
    else:
        low, high = x.min(axis=0).toarray(), x.max(axis=0).toarray()
    largest = np.maximum(-low, high)
    # Halved first, so that values near the largest float do not overflow.
    half_range = high / 2 - low / 2
    match scale:
        case "maxabs":
            return Scaler(zeros, _reciprocal(largest))
        case "minmax":
            return Scaler(low + half_range, _reciprocal(half_range))
        case "unit":
            return Scaler(low, _reciprocal(half_range) / 2)
        case "standard":
            mean, deviation = _moments(x, weights / weights.sum(), largest)
            varies = high > low
            return Scaler(np.where(varies, mean, low), _reciprocal(deviation * varies))


def weighted_median(values: Floats, weights: Floats) -> float:
    """The median of the values that are not NaN, or 0 if there are none."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return 0.0
    below = np.cumsum(weights[order])
    lower = order[np.searchsorted(below, below[-1] / 2, side="left")]
    upper = order[np.searchsorted(below, below[-1] / 2, side="right")]
    return float(values[lower] / 2 + values[upper] / 2)


def weighted_medians(x: Floats, weights: Floats) -> Floats:
    """`weighted_median` of each column."""
    if np.ptp(weights) > 0 or weights[0] % 1:
        return np.array([weighted_median(column, weights) for column in columns_of(x)])
    # Equal whole weights need no running sums, so a tall table needs no sorting.
    if len(x) > TILE_ROWS:
        return np.array([_median_in_place(column) for column in columns_of(x)])
    ordered, columns = np.sort(x, axis=0), np.arange(x.shape[1])
    counts = len(x) - np.isnan(x).sum(axis=0)
    medians = ordered[(counts - 1) // 2, columns] / 2 + ordered[counts // 2, columns] / 2
    return np.where(counts > 0, medians, 0.0)


def _median_in_place(values: Floats) -> float:
    if not (count := len(values) - np.count_nonzero(np.isnan(values))):
        return 0.0
    values.partition(middle := count // 2)
    lower = values[middle] if count % 2 else values[:middle].max()
    return float(lower / 2 + values[middle] / 2)


def _moments(x: Matrix, shares: Floats, largest: Floats) -> tuple[Floats, Floats]:
    """Mean and population deviation, worked out in units that keep the squares in range."""
    exponent = np.frexp(largest)[1]
    z = np.ldexp(x if isinstance(x, np.ndarray) else x.toarray(), -exponent)
    # einsum rather than BLAS, whose sums depend on its thread count.
    mean = np.einsum("i,ij->j", shares, z)
    z -= mean
    deviation = np.sqrt(np.einsum("i,ij,ij->j", shares, z, z))
    return np.ldexp(mean, exponent), np.ldexp(deviation, exponent)


def _reciprocal(spread: Floats) -> Floats:
    usable = spread >= np.finfo(np.float64).tiny
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=usable)
