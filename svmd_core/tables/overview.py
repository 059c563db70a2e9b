"""Columns at a glance: each one's range or its commonest values, and a small histogram."""

from dataclasses import dataclass, field

import numpy as np

from solver.arrays import Floats
from svmd_core.schemas import Label
from svmd_core.tables.table import Column, Table

_MOST_COLUMNS = 100
_BINS = 16
_MOST_BINNED = 5000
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
    return list(map(_overview, table.columns[:_MOST_COLUMNS]))


def _overview(column: Column) -> Overview:
    if column.vectors is not None:
        return _of_numbers(np.asarray(column.vectors).ravel())
    if column.type not in ("category", "boolean"):
        return _of_numbers(column.values)
    sizes = np.bincount(column.values[~column.missing].astype(np.int64))
    codes = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    labels = (column.label(float(code)) for code in codes[:_COMMONEST])
    commonest = [each[:_LONGEST_LABEL] if isinstance(each, str) else each for each in labels]
    return Overview(sizes[codes[:_BINS]].tolist(), commonest=commonest, n_distinct=len(codes))


def _of_numbers(values: Floats) -> Overview:
    low, high = (float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax))
    if np.isnan(low):
        return Overview([])
    spaced = values[:: len(values) // _MOST_BINNED + 1]
    if np.isnan(spaced).mean() > 0.5:
        spaced = values
    # Halved, so that the difference of two very large numbers cannot overflow.
    shares = (spaced[~np.isnan(spaced)] / 2 - low / 2) / (high / 2 - low / 2 or 1)
    bins = np.minimum(shares * _BINS, _BINS - 1).astype(np.int64)
    return Overview(np.bincount(bins, minlength=_BINS).tolist(), [low, high])
