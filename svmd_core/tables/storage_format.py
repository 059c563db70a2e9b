"""How a table is stored: in small numbered chunks, so that columns and rows can be read alone.

Chunk 0 is the manifest, in JSON, with a summary of each column. Chunk 1 has the overviews. The rest
are runs (`runs.py`):

- *Bands* are neighbouring columns of one packed dtype. A table of n chunks has about √n bands of √n
  chunks each, so a column and a page of rows each cost about √n chunks, whatever the table's shape.
- Vectors and sparse features are in the order of the rows.
- So are categories that are too many for the manifest, each where it first occurs. The column's
  band then holds positions in that order, and another run has each one's code in sorted order.

Released formats stay readable (`older_formats.py`); a change takes a new number.
"""

import math
from collections import Counter
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Floats, Ints
from svmd_core.tables.overview import overviews
from svmd_core.tables.packing import narrowed, pack
from svmd_core.tables.runs import Codec, DenseRows, Run, SparseRows, Texts
from svmd_core.tables.table import Column, SparseFeatures, Table

Items = TypeVar("Items")

FORMAT = 3
MANIFEST, OVERVIEWS = 0, 1

_CHUNK_BYTES = 2**16
_TEXT_CHUNK_BYTES = 2**14
"""Smaller, since the texts that a check samples lie all over their run."""
_MANIFEST_CHARACTERS, _FEW_CHARACTERS = 2**17, 512
"""The manifest holds so much of all columns' categories, and those of any column with few."""
_SAMPLE_ROWS, _SAMPLED_FROM_ROWS = 600, 8192
_NONE = np.arange(0)


def dump_table(table: Table) -> list[bytes]:
    writer, sample = _Writer(), _sample(table.n_rows)
    n_texts = sum(column.type == "category" for column in table.columns)
    room = max(_FEW_CHARACTERS, _MANIFEST_CHARACTERS // max(1, n_texts))
    details, values = {}, []
    for at, column in enumerate(table.columns):
        own, stored = _details(column), column.values
        if column.type == "category":
            of_categories, stored = _write_categories(writer, column, sample, room)
            own |= of_categories
        elif isinstance(column.vectors, np.ndarray):
            vectors = narrowed(column.vectors)
            own["vectors"] = writer.matrix(vectors, "C", _positions(stored[sample]))
        if own:
            details[str(at)] = own
        values.append(stored)
    manifest = {
        "format": FORMAT,
        "n_rows": table.n_rows,
        "n_cells": table.n_cells,
        "sample": sample,
        "names": [column.name for column in table.columns],
        "types": [column.type for column in table.columns],
        "missing": table.missing_counts,
        "details": details,
        **_write_bands(writer, values, sample),
        "sparse": table.sparse and _write_sparse(writer, table.sparse, sample),
    }
    head = orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY), orjson.dumps(overviews(table))
    return [*head, *writer.chunks]


class _Writer:
    """Collects the chunks of runs, and gives each run's entry in the manifest."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def run(
        self, codec: Codec[Items], items: Items, starts: Ints, repeated: Ints
    ) -> dict[str, Any]:
        run = Run(codec, OVERVIEWS + 1 + len(self.chunks), starts, repeated)
        self.chunks += run.write(items)
        return {"codec": vars(codec), "first": run.first, "starts": starts, "repeated": repeated}

    def matrix(self, matrix: NDArray[Any], order: Any, repeated: Ints = _NONE) -> dict[str, Any]:
        n_rows, width = matrix.shape
        step = max(1, _CHUNK_BYTES // (width * matrix.itemsize))
        codec = DenseRows(matrix.dtype.newbyteorder("<").str, width, order)
        return self.run(codec, matrix, np.append(np.arange(0, n_rows, step), n_rows), repeated)


def _sample(n_rows: int) -> Ints:
    """The rows that every run repeats, for the charts that show some from all over the table."""
    if n_rows < _SAMPLED_FROM_ROWS:
        return _NONE
    return np.sort(np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS, replace=False))


def _details(column: Column) -> dict[str, Any]:
    """Most columns of a wide table have none of these."""
    details: dict[str, Any] = {"counts_rows": True} if column.counts_rows else {}
    if column.missing_marker is not None:
        details["missing_marker"] = column.missing_marker
    if column.date_order or column.unit:
        details |= {"date_order": column.date_order, "unit": column.unit}
    return details


def _write_categories(
    writer: _Writer, column: Column, sample: Ints, room: int
) -> tuple[dict[str, Any], Floats]:
    """The column's details, and the values for its band."""
    categories, rows = column.categories, np.flatnonzero(~column.missing)
    lengths = np.fromiter(map(len, categories), np.int64, len(categories))
    first_rows = np.full(len(categories), column.n_rows)
    np.minimum.at(first_rows, column.values[rows].astype(np.int64), rows)
    details: dict[str, Any] = {
        "longest_text": int(lengths.max(initial=0)),
        "n_categories": len(categories),
        "all_occur": bool((first_rows < column.n_rows).all()),
    }
    if lengths.sum() <= room:
        return details | {"categories": categories}, column.values
    codes = np.argsort(first_rows, kind="stable")
    places = np.empty(len(codes))
    places[codes] = np.arange(len(codes))
    values, texts = column.translate(places), [categories[code] for code in codes.tolist()]
    starts = _starts(np.append(0, lengths[codes].cumsum()), _TEXT_CHUNK_BYTES)
    details["texts"] = writer.run(Texts(), texts, starts, _positions(values[sample]))
    details["codes"] = writer.matrix(codes.astype(np.int32)[:, np.newaxis], "C")
    return details, values


def _write_bands(writer: _Writer, columns: list[Floats], sample: Ints) -> dict[str, Any]:
    packed, bands = pack(columns), []
    row_bytes = sum(np.dtype(dtype).itemsize * n for dtype, n in Counter(packed.dtypes).items())
    n_bands = math.sqrt(max(1, sum(map(len, columns[:1])) * row_bytes / _CHUNK_BYTES))
    for dtype in list(packed.lines):
        lines = np.concatenate(packed.lines.pop(dtype))
        positions = [at for at, own in enumerate(packed.dtypes) if own == dtype]
        step = max(1, round(row_bytes / n_bands / lines.itemsize))
        for start in range(0, len(lines), step):
            band = writer.matrix(lines[start : start + step].T, "F", sample)
            del band["repeated"]
            bands.append(band | {"columns": positions[start : start + step]})
    return {"bands": bands, "divisors": packed.divisors}


def _write_sparse(writer: _Writer, sparse: SparseFeatures, sample: Ints) -> dict[str, Any]:
    codec, matrix = SparseRows.packed(sparse.matrix)
    ends = matrix.indptr.astype(np.int64) * (4 + matrix.data.itemsize)
    starts = _starts(ends + 4 * np.arange(len(ends)), _CHUNK_BYTES)
    return {
        "rows": writer.run(codec, matrix, starts, sample),
        "indices": writer.matrix(sparse.indices[:, np.newaxis], "C"),
    }


def _starts(offsets: Ints, chunk_bytes: int) -> Ints:
    """`offsets` has the bytes before each item, and then their total."""
    firsts = np.searchsorted(offsets, np.arange(0, offsets[-1], chunk_bytes))
    return np.union1d(firsts, [0, len(offsets) - 1])


def _positions(values: Floats) -> Ints:
    return np.unique(values[~np.isnan(values)]).astype(np.int64)
