"""How a table is stored. Released formats stay readable; a change takes a new number.

Format 1 has every column as a row of the float64 array `columns`. Format 2 adds dates, and stores
a column as integers over a power of ten where that is exact, since writing to the database is most
of what an upload costs. Its columns are rows of the arrays `columns.<dtype>`, in order. Format 3
adds units, sparse data without labels and the arrays `vectors.<position>`.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.arrays import Floats
from svmd_core.archive import Archive, Arrays, pack_matrix, unpack_sparse
from svmd_core.tables.table import Column, SparseFeatures, Table
from svmd_core.tables.threads import in_blocks, map_columns

FORMAT = 3

_DTYPES = ("int8", "int16", "int32", "float64")
"""The lowest value of each integer stands for a missing one."""
_LARGEST = [np.iinfo(dtype).max for dtype in _DTYPES[:-1]]
_DIVISORS = 10.0 ** np.arange(10)
_PROBED_ROWS = 200


def format_of(table: Table) -> int:
    """The oldest that holds the table, so that the last release can read it during an upgrade."""
    is_plain = table.columns and not any(each.unit or each.width for each in table.columns)
    return 2 if is_plain else FORMAT


def dump_table(table: Table) -> bytes:
    entries = list(map(_entry, table.columns))
    by_dtype, unpacked = defaultdict(list), iter(entries)
    blocks = in_blocks(table.columns, table.n_rows)
    for rows, dtypes, divisors in map_columns(_pack, blocks, table.n_rows):
        for dtype, packed in rows.items():
            by_dtype[dtype].append(packed)
        for dtype, divisor, entry in zip(dtypes, divisors, unpacked, strict=False):
            entry["dtype"], entry["divisor"] = dtype, divisor
    arrays = {f"columns.{dtype}": np.concatenate(parts) for dtype, parts in by_dtype.items()}
    for at, column in enumerate(table.columns):
        if isinstance(column.vectors, np.ndarray):
            arrays[f"vectors.{at}"] = _narrowed(column.vectors)
    if table.sparse is not None:
        arrays |= {"indices": table.sparse.indices, **pack_matrix("sparse", table.sparse.matrix)}
    return Archive({"format": format_of(table), "columns": entries}, arrays).to_bytes()


def load_table(data: bytes) -> Table:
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
            entry.get("unit"),
            np.asarray(arrays[f"vectors.{at}"], np.float64) if entry["type"] == "vector" else None,
        )
        for at, (entry, values) in enumerate(zip(entries, all_values, strict=True))
    )
    if "indices" not in arrays:
        return Table(len(columns[0].values), columns)
    matrix = unpack_sparse("sparse", arrays)
    return Table(matrix.shape[0], columns, SparseFeatures(arrays["indices"], matrix))


def _entry(column: Column) -> dict[str, Any]:
    entry = {
        "name": column.name,
        "type": column.type,
        "categories": column.categories,
        "missing_marker": column.missing_marker,
    }
    if column.date_order or column.unit:
        entry |= {"date_order": column.date_order, "unit": column.unit}
    return entry


def _pack(columns: Sequence[Column]) -> tuple[dict[str, NDArray[Any]], list[str], list[float]]:
    """The narrowest arrays that give the values back exactly; each column's dtype and divisor."""
    values = columns[0].values[None] if len(columns) == 1 else np.array([c.values for c in columns])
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


def _narrowed(vectors: Floats) -> NDArray[Any]:
    """Most embeddings were float32 to begin with."""
    with np.errstate(over="ignore"):
        singles = vectors.astype(np.float32)
    return singles if np.array_equal(singles, vectors) else vectors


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


def _unpack(entries: list[dict[str, Any]], arrays: Arrays) -> list[Floats]:
    rows = {}
    for dtype in {entry["dtype"] for entry in entries}:
        values = packed = arrays[f"columns.{dtype}"]
        if packed.dtype.kind == "i":
            values = (
                packed / np.array([e["divisor"] for e in entries if e["dtype"] == dtype])[:, None]
            )
            values[packed == np.iinfo(packed.dtype).min] = np.nan
        rows[dtype] = iter(values)
    return [next(rows[entry["dtype"]]) for entry in entries]
