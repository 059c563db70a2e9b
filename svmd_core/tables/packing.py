"""Numbers as the narrowest arrays that give them back exactly.

Most are integers over a power of ten, and writing to the database is most of what an upload costs.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats
from svmd_core.tables.threads import in_blocks, map_columns

_DTYPES = ("int8", "int16", "int32", "float64")
"""The lowest value of each integer stands for a missing one."""
_LARGEST = [np.iinfo(dtype).max for dtype in _DTYPES[:-1]]
_DIVISORS = 10.0 ** np.arange(10)
_PROBED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Packed:
    lines: dict[str, list[NDArray[Any]]]
    """By dtype: matrices whose lines are the columns of that dtype, in order."""
    dtypes: list[str]
    divisors: list[float]


def pack(columns: Sequence[Floats]) -> Packed:
    packed, n_rows = Packed(defaultdict(list), [], []), len(columns[0]) if columns else 0
    for lines, dtypes, divisors in map_columns(_pack, in_blocks(columns, n_rows), n_rows):
        for dtype, matrix in lines.items():
            packed.lines[dtype].append(matrix)
        packed.dtypes.extend(dtypes)
        packed.divisors.extend(divisors)
    return packed


def unpack(packed: NDArray[Any], divisor: float | Floats) -> Floats:
    if packed.dtype.kind == "f":
        return packed
    values: Floats = np.divide(packed, divisor, dtype=np.float64)
    values[packed == -(2 ** (8 * packed.itemsize - 1))] = np.nan
    return values


def narrowed(vectors: Floats) -> NDArray[Any]:
    """Most embeddings were float32 to begin with."""
    with np.errstate(over="ignore"):
        singles = vectors.astype(np.float32)
    return singles if np.array_equal(singles, vectors) else vectors


def _pack(columns: Sequence[Floats]) -> tuple[dict[str, NDArray[Any]], list[str], list[float]]:
    values = columns[0][None] if len(columns) == 1 else np.array(columns)
    largest = np.fmax(np.fmax.reduce(values, 1, initial=0), -np.fmin.reduce(values, 1, initial=0))
    divisors = _divisors(values[:, :: values.shape[1] // _PROBED_ROWS + 1], largest)
    kinds = np.full(len(values), len(_LARGEST))
    if divisors.any():
        missing, scale = np.isnan(values), np.maximum(divisors, 1)[:, None]
        scaled = np.rint(values * scale)
        is_exact = (divisors > 0) & ((scaled / scale == values) | missing).all(axis=1)
        kinds[is_exact] = np.searchsorted(_LARGEST, np.rint(largest * divisors)[is_exact])
        divisors *= is_exact
    rows = {}
    for kind in np.unique(kinds):
        dtype, at = _DTYPES[kind], kinds == kind if len(values) > 1 else slice(None)
        if dtype == "float64":
            rows[dtype] = values[at]
        else:
            rows[dtype] = np.fmax(scaled[at], np.iinfo(dtype).min).astype(dtype)
    return rows, [_DTYPES[kind] for kind in kinds.tolist()], np.maximum(divisors, 1).tolist()


def _divisors(sample: Floats, largest: Floats) -> Floats:
    """For each column, the least power of ten that makes its sample whole; 0 if none does."""
    divisors, sample = np.zeros(len(sample)), np.nan_to_num(sample)
    for divisor in _DIVISORS:
        at = np.flatnonzero((divisors == 0) & (largest < _LARGEST[-1] / divisor))
        if not len(at):
            break
        # Two cells rule out most divisors.
        for cells in (sample[:, :2], sample):
            at = at[(np.rint(cells[at] * divisor) / divisor == cells[at]).all(axis=1)]
        divisors[at] = divisor
    return divisors
