"""The memory that the exact solver is sure to take. A test holds it against measured peaks."""

from solver.tiles import CACHE_BYTES
from svmd_core.learners.data import FitSize

_BYTES_PER_ROW, _BYTES_PER_VARIABLE = 32, 64
_WIDE_ROW = 96
"""From so many entries on, the solver stores all the distances if they fit its cache."""


def least_exact_bytes(size: FitSize, is_linear: bool) -> int:
    """It copies the distinct rows, in the smaller of its two layouts at best."""
    row_bytes = min(8 * size.width, 12 * size.entries_per_row) + _BYTES_PER_VARIABLE
    # A large fit of many classes holds one pair of them at a time.
    share = 2 / max(2, size.n_classes)
    n_bytes = int(share * (size.n_distinct * row_bytes + size.n_rows * _BYTES_PER_ROW))
    has_distances = size.entries_per_row >= _WIDE_ROW and 8 * size.n_rows**2 <= CACHE_BYTES
    if has_distances and not (is_linear or size.may_stop_early):
        n_bytes += 8 * size.n_distinct**2
    return n_bytes
