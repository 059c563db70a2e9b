"""How a table is stored. Released formats stay readable; a change takes a new number.

Format 1 has every column as a row of the float64 array `columns`. Format 2 adds dates, and stores
a column as integers over a power of ten where that is exact, since writing to the database is most
of what an upload costs. Its columns are rows of the arrays `columns.<dtype>`, in order.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats
from svmd_core.archive import Archive, Arrays, pack_matrix, unpack_sparse
from svmd_core.tables.table import Column, SparseFeatures, Table
from svmd_core.tables.threads import map_columns

FORMAT = 2

_INTEGERS = (np.int8, np.int16, np.int32)
"""The lowest value of each stands for a missing one."""
_DIVISORS = 10.0 ** np.arange(10)


def dump_table(table: Table) -> bytes:
    entries = []
    by_dtype = defaultdict(list)
    packed = map_columns(lambda column: _pack(column.values), table.columns, table.n_rows)
    for column, (values, divisor) in zip(table.columns, packed, strict=True):
        by_dtype[values.dtype.name].append(values)
        entries.append(
            {
                "name": column.name,
                "type": column.type,
                "categories": column.categories,
                "missing_marker": column.missing_marker,
                "date_order": column.date_order,
                "dtype": values.dtype.name,
                "divisor": divisor,
            }
        )
    arrays = {f"columns.{dtype}": np.stack(rows) for dtype, rows in by_dtype.items()}
    if table.sparse is not None:
        arrays |= {"indices": table.sparse.indices, **pack_matrix("sparse", table.sparse.matrix)}
    return Archive({"format": FORMAT, "columns": entries}, arrays).to_bytes()


def load_table(data: bytes) -> Table:
    archive = Archive.from_bytes(data)
    arrays, entries = archive.arrays, archive.manifest["columns"]
    all_values = arrays["columns"] if archive.manifest["format"] == 1 else _unpack(entries, arrays)
    columns = tuple(
        Column(
            entry["name"],
            entry["type"],
            values,
            tuple(entry["categories"]),
            entry["missing_marker"],
            entry.get("date_order"),
        )
        for entry, values in zip(entries, all_values, strict=True)
    )
    sparse = None
    if "indices" in arrays:
        sparse = SparseFeatures(arrays["indices"], unpack_sparse("sparse", arrays))
    return Table(len(columns[0].values), columns, sparse)


def _pack(values: Floats) -> tuple[NDArray[Any], float]:
    """The narrowest array that gives `values` back exactly, and what to divide it by."""
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    divisors = _DIVISORS[np.iinfo(np.int32).max / _DIVISORS > largest]
    head = np.nan_to_num(values[:: len(values) // 1000 + 1, None])
    exact = (np.rint(head * divisors) / divisors == head).all(axis=0)
    if not exact.any():
        return values, 1.0
    divisor = float(divisors[exact.argmax()])
    missing = np.isnan(values)
    scaled = values * divisor
    np.rint(scaled, out=scaled)
    dtype = next(t for t in _INTEGERS if np.rint(largest * divisor) <= np.iinfo(t).max)
    scaled[missing] = np.iinfo(dtype).min
    packed = scaled.astype(dtype)
    scaled /= divisor
    return (packed, divisor) if ((scaled == values) | missing).all() else (values, 1.0)


def _unpack(entries: list[dict[str, Any]], arrays: Arrays) -> list[Floats]:
    rows = {name: iter(array) for name, array in arrays.items()}
    columns = []
    for entry in entries:
        values = packed = next(rows[f"columns.{entry['dtype']}"])
        if packed.dtype.kind == "i":
            values = packed / entry["divisor"]
            values[packed == np.iinfo(packed.dtype).min] = np.nan
        columns.append(values)
    return columns
