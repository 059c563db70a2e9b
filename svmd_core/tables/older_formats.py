"""Tables as earlier releases stored them: one archive, which can only be read whole.

Format 1 has every column as a line of the float64 array `columns`. Format 2 adds dates, and has the
packed columns as lines of the arrays `columns.<dtype>`, in order.
"""

from typing import Any

import numpy as np

from solver.arrays import Floats
from svmd_core.archive import Archive, Arrays, unpack_sparse
from svmd_core.tables.packing import unpack
from svmd_core.tables.table import Column, SparseFeatures, Table


def load_older_table(data: bytes) -> Table:
    archive = Archive.from_bytes(data)
    arrays, entries = archive.arrays, archive.manifest["columns"]
    all_values = arrays["columns"] if archive.manifest["format"] == 1 else _unpack(entries, arrays)
    columns = tuple(
        Column(
            entry["name"],
            entry["type"],
            values,
            tuple(entry.get("categories", ())),
            entry.get("missing_marker"),
            entry.get("date_order"),
        )
        for entry, values in zip(entries, all_values, strict=True)
    )
    if "indices" not in arrays:
        return Table(len(columns[0].values), columns)
    matrix = unpack_sparse("sparse", arrays)
    return Table(matrix.shape[0], columns, SparseFeatures(arrays["indices"], matrix))


def _unpack(entries: list[dict[str, Any]], arrays: Arrays) -> list[Floats]:
    lines = {}
    for dtype in {entry["dtype"] for entry in entries}:
        divisors = np.array([entry["divisor"] for entry in entries if entry["dtype"] == dtype])
        lines[dtype] = iter(unpack(arrays[f"columns.{dtype}"], divisors[:, None]))
    return [next(lines[entry["dtype"]]) for entry in entries]
