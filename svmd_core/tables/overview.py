"""Columns at a glance: each one's range or its commonest values, and a small histogram."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from solver.arrays import Floats, Ints
from svmd_core.schemas import Label
from svmd_core.tables.table import Column, Table

MOST_COLUMNS = 100
_BINS = 16
MOST_BINNED = 5000
_COMMONEST, _LONGEST_LABEL = 3, 100


@dataclass(frozen=True)
class Overview:
    bars: list[int]
    """Empty if the column has no values."""
    ends: list[float] = field(default_factory=list)
    """The least and the greatest number, time, or number in a vector."""
    commonest: list[Label] = field(default_factory=list)
    """Of categories or booleans. A long text is cut short."""
    n_distinct: int = 0


def overviews(table: Table) -> list[Overview]:
    """Of the first columns."""
    return list(map(_overview, table.columns[:MOST_COLUMNS]))


def _overview(column: Column) -> Overview:
    if column.vectors is not None:
        return _of_numbers(np.asarray(column.vectors).ravel())
    if column.type not in ("category", "boolean"):
        return _of_numbers(column.values)
    sizes = np.bincount(column.values[~column.missing].astype(np.int64))
    return of_sizes(sizes, lambda code: column.label(float(code)))


def of_sizes(sizes: Ints, label_of: Callable[[int], Label]) -> Overview:
    """From the number of rows that have each code."""
    codes = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    labels = map(label_of, codes[:_COMMONEST].tolist())
    commonest = [each[:_LONGEST_LABEL] if isinstance(each, str) else each for each in labels]
    return Overview(sizes[codes[:_BINS]].tolist(), commonest=commonest, n_distinct=len(codes))


def _of_numbers(values: Floats) -> Overview:
    low, high = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
    spaced = values[:: len(values) // MOST_BINNED + 1]
    is_sparse = 2 * np.count_nonzero(np.isnan(spaced)) > len(spaced)
    return of_spaced(values if is_sparse else spaced, low, high)


def of_spaced(spaced: Floats, low: float, high: float) -> Overview:
    """From some of a column's numbers, and the ends of them all."""
    if np.isnan(low):
        return Overview([])
    # Halved, so that the difference of two very large numbers cannot overflow.
    shares = (spaced[~np.isnan(spaced)] / 2 - low / 2) / (high / 2 - low / 2 or 1)
    bins = np.minimum(shares * _BINS, _BINS - 1).astype(np.int64)
    return Overview(np.bincount(bins, minlength=_BINS).tolist(), [low, high])
