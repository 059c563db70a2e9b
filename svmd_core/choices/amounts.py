"""Skewed amounts, whose few large values would set the scale for all the others."""

from collections.abc import Sequence

import numpy as np

from solver.arrays import Floats
from svmd_core.choices.draft import ENCODE, Draft, choice
from svmd_core.tables.table import Column

_MOST_COLUMNS = 200
"""Beyond that the columns are measurements of one kind, and are best treated alike."""
_SAMPLE_ROWS, _FEWEST_VALUES = 5000, 20
_SKEWED, _LEAST_RANGE = 1.5, 5


def choose_logarithms(draft: Draft, columns: Sequence[Column]) -> Draft:
    numbers = [column for column in columns if column.type == "number"]
    if len(numbers) > _MOST_COLUMNS:
        return draft
    names = [column.name for column in numbers if _is_skewed(column)]
    reason = "The amounts are skewed, and far less so on a logarithmic scale."
    draft = draft.choosing(*(choice(ENCODE + name, "log", reason) for name in names))
    reason = "The amounts are skewed, but do better without a logarithm"
    plain = (choice(ENCODE + name, "number", reason) for name in names)
    return draft.or_else({"encode": dict.fromkeys(names, "number")}, *plain)


def _is_skewed(column: Column) -> bool:
    values = column.values[:: len(column.values) // _SAMPLE_ROWS + 1]
    values = values[~np.isnan(values)]
    if len(np.unique(values)) < _FEWEST_VALUES or np.quantile(values, 0.25) < 0:
        return False
    if not (values > 0).any() or values.max() / _LEAST_RANGE < np.median(values[values > 0]):
        return False
    before, after = _skewness(values), _skewness(np.copysign(np.log1p(np.abs(values)), values))
    return before > _SKEWED and abs(after) < before / 2


def _skewness(values: Floats) -> float:
    scaled = values / np.abs(values).max()
    return float(np.mean(((scaled - scaled.mean()) / (scaled.std() or 1.0)) ** 3))
