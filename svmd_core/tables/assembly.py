"""Storing a table that is never in memory: some columns computed in parts, and some copied.

The place of every computed cell is fixed beforehand, so any process can write any part's chunks.
The result is in the format of `storage_format.py`, without the sample of rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import orjson

from solver.arrays import Floats
from svmd_core.tables.overview import MOST_COLUMNS, Overview
from svmd_core.tables.runs import DenseRows, Fetch
from svmd_core.tables.storage_format import FORMAT, MANIFEST, OVERVIEWS
from svmd_core.tables.stored_columns import StoredColumns
from svmd_core.tables.stored_rows import Layout
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import ColumnType

Chunks: TypeAlias = Mapping[int, bytes]
"""By their numbers."""

_CHUNK_CELLS, _FEWEST_CHUNK_ROWS = 2**13, 64
_CELLS_ACROSS = 2**19
"""In one chunk of each band together, which is the least that a part holds."""
_PART_CELLS, _PART_ROWS, _ENOUGH_PARTS = 2**21, 2**17, 32
_CHUNKS_AT_ONCE = 64


@dataclass(frozen=True)
class Heading:
    """A computed column. It has no missing cells."""

    name: str
    type: ColumnType = "number"
    categories: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    """Where the computed columns' cells go. Only the first may be other than numbers."""

    headings: Sequence[Heading]
    n_rows: int

    @cached_property
    def parts(self) -> list[range]:
        """The rows of each. They depend on nothing but the table's shape."""
        most_rows = min(_PART_CELLS // len(self.headings), _PART_ROWS, self.n_rows // _ENOUGH_PARTS)
        step = self._chunk_rows * max(1, most_rows // self._chunk_rows)
        return [range(at, min(at + step, self.n_rows)) for at in range(0, self.n_rows, step)]

    @cached_property
    def bands(self) -> list[dict[str, Any]]:
        """Their entries in the manifest."""
        width, step = len(self.headings), _CHUNK_CELLS // self._chunk_rows
        starts = [*range(0, self.n_rows, self._chunk_rows), self.n_rows]
        groups = [range(1), *(range(at, min(at + step, width)) for at in range(1, width, step))]
        dtypes = ["<f8" if self.headings[own[0]].type == "number" else "<i4" for own in groups]
        return [
            {
                "codec": vars(DenseRows(dtype, len(own), "F")),
                "first": OVERVIEWS + 1 + number * (len(starts) - 1),
                "starts": starts,
                "columns": own,
            }
            for number, (own, dtype) in enumerate(zip(groups, dtypes, strict=True))
        ]

    def chunks(self, part: range, cells: Floats) -> Chunks:
        chunks, step = {}, self._chunk_rows
        for band in self.bands:
            codec, own = DenseRows(**band["codec"]), cells[:, band["columns"]]
            for at in range(0, len(part), step):
                chunks[band["first"] + (part.start + at) // step] = codec.dump(own[at : at + step])
        return chunks

    @cached_property
    def _chunk_rows(self) -> int:
        return min(_CHUNK_CELLS, max(_FEWEST_CHUNK_ROWS, _CELLS_ACROSS // len(self.headings)))


def assemble(
    grid: Grid,
    source: StoredTable,
    copied: Mapping[str, int],
    fetch: Fetch,
    put: Callable[[Chunks], None],
) -> str:
    """Once all parts are stored, put columns of `source` before them. Gives the table's digest.

    `copied` has their new names and their positions. `source` must be a whole stored table.
    """
    columns, positions = StoredColumns(source.source.layout), list(copied.values())
    last = grid.bands[-1]
    copier = _Copier(columns, put, last["first"] + len(last["starts"]) - 1)
    bands = [copier.band(position) | {"columns": [at]} for at, position in enumerate(positions)]
    bands += [
        band | {"columns": [len(copied) + at for at in band["columns"]]} for band in grid.bands
    ]
    details = [*map(copier.details, positions), *map(_details, grid.headings)]

    def joined(key: str, computed: list[Any]) -> list[Any]:
        return [columns.layout.manifest[key][at] for at in positions] + computed

    manifest = {
        "format": FORMAT,
        "n_rows": grid.n_rows,
        "n_cells": grid.n_rows * len(details) + copier.n_cells,
        "sample": [],
        "names": [*copied, *(heading.name for heading in grid.headings)],
        "types": joined("types", [heading.type for heading in grid.headings]),
        "missing": joined("missing", [0] * len(grid.headings)),
        "details": {str(at): own for at, own in enumerate(details) if own},
        "bands": bands,
        "divisors": joined("divisors", [1.0] * len(grid.headings)),
        "sparse": None,
    }
    put({MANIFEST: orjson.dumps(manifest)})
    made = StoredColumns(Layout(fetch))
    known = dict(enumerate(columns.layout.overviews()))
    overviews = []
    for at, own in enumerate(details[:MOST_COLUMNS]):
        if at < len(positions) and (positions[at] in known or own.keys() & {"texts", "vectors"}):
            overviews.append(known.get(positions[at], Overview([])))
        else:
            overviews.append(made.overview(at))
    put({OVERVIEWS: orjson.dumps(overviews)})
    return made.sha256()


def _details(heading: Heading) -> dict[str, Any]:
    if heading.type != "category":
        return {}
    return {
        "longest_text": max(map(len, heading.categories)),
        "n_categories": len(heading.categories),
        "all_occur": False,
        "categories": heading.categories,
    }


class _Copier:
    """Appends the runs of another table's columns, and gives their new entries in the manifest."""

    def __init__(self, source: StoredColumns, put: Callable[[Chunks], None], first: int) -> None:
        self._source, self._put, self._next = source, put, first
        self.n_cells = 0
        """About how many numbers of vectors and characters of texts it has copied."""

    def band(self, position: int) -> dict[str, Any]:
        layout, first, starts = self._source.layout, self._next, [0]
        dtype = layout.manifest["bands"][layout.places[position][0]]["codec"]["dtype"]
        codec = DenseRows(dtype, 1, "F")
        for packed in self._source.packed(position):
            parts = [packed[at : at + _CHUNK_CELLS] for at in range(0, len(packed), _CHUNK_CELLS)]
            starts += (starts[-1] + np.cumsum([len(part) for part in parts])).tolist()
            self._append(list(map(codec.dump, parts)))
        return {"codec": vars(codec), "first": first, "starts": starts}

    def details(self, position: int) -> dict[str, Any]:
        details = dict(self._source.layout.details(position))
        for name in sorted(details.keys() & {"texts", "codes", "vectors"}):
            entry, details[name] = details[name], details[name] | {"first": self._next}
            n_chunks = len(entry["starts"]) - 1 + bool(entry["repeated"])
            for at in range(0, n_chunks, _CHUNKS_AT_ONCE):
                numbers = range(entry["first"], entry["first"] + n_chunks)[at:][:_CHUNKS_AT_ONCE]
                self._append(chunks := list(self._source.layout.fetch(numbers)))
                self.n_cells += sum(map(len, chunks)) * (name == "texts")
            self.n_cells += (
                entry["starts"][-1] * entry["codec"]["width"] if name == "vectors" else 0
            )
        return details

    def _append(self, chunks: Sequence[bytes]) -> None:
        self._put(dict(enumerate(chunks, self._next)))
        self._next += len(chunks)
