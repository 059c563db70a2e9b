"""Columns that only count the rows. As features they would leak the order of a sorted file."""

import numpy as np

from solver.arrays import Floats

_LARGEST_COUNT = 2**53
_FEWEST_ROWS = 20
_SHARE_OF_SINGLE_STEPS = 0.9
"""Some rows may have been deleted since they were numbered."""
_YEARS = (1500, 2200)


def is_counter(values: Floats) -> bool:
    if len(values) < _FEWEST_ROWS:
        return False
    # Run the cheap check first: it rules out most columns by their first cells.
    first, second, third = values[:3].tolist()
    if not (first % 1 == second % 1 == 0 and (first < second < third or first > second > third)):
        return False
    if max(abs(values.min()), abs(values.max())) > _LARGEST_COUNT:
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if not ((steps >= 1) & (steps % 1 == 0)).all() or np.mean(steps == 1) < _SHARE_OF_SINGLE_STEPS:
        return False
    return not _YEARS[0] <= values.min() < values.max() <= _YEARS[1]
