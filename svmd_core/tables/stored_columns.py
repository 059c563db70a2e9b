"""Going through one column of a stored table, and summing it up, without holding it."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Floats, Ints
from svmd_core.tables.digest import numbers_digest
from svmd_core.tables.overview import MOST_BINNED, Overview, of_sizes, of_spaced
from svmd_core.tables.packing import unpack
from svmd_core.tables.runs import DenseRows, Run
from svmd_core.tables.stored_rows import Layout
from svmd_core.tables.threads import in_blocks

_CHUNKS_AT_ONCE = 32
_TEXTS_AT_ONCE = 2**19


class StoredColumns:
    """Columns are given by their positions."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self._manifest = layout, layout.manifest
        # The columns of a short, wide band then share one reading of it.
        self._stretch = lru_cache(maxsize=1)(self._read_stretch)

    def packed(self, position: int) -> Iterator[NDArray[Any]]:
        """The column as its band has it, some rows at a time."""
        number, line = self.layout.places[position]
        return (rows[:, line] for rows in self._stretches(self._manifest["bands"][number]))

    def values(self, position: int) -> Iterator[Floats]:
        """For vectors and for many texts, these are places in the column's own run."""
        return (
            unpack(part, self._manifest["divisors"][position]) for part in self.packed(position)
        )

    def sizes(self, position: int) -> Ints:
        """The rows of each category of a column that has few, or of false and true."""
        sizes = np.zeros(self.layout.details(position).get("n_categories", 2), np.int64)
        for values in self.values(position):
            sizes += np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=len(sizes))
        return sizes

    def overview(self, position: int) -> Overview:
        """Of any column but one of vectors or of many texts."""
        if self._manifest["types"][position] in ("category", "boolean"):
            labels = self.layout.details(position).get("categories", (False, True))
            return of_sizes(self.sizes(position), labels.__getitem__)
        low = high = np.nan
        spaced, step = [], self._manifest["n_rows"] // MOST_BINNED + 1
        for values in self.values(position):
            low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
            spaced.append(values[::step].copy())
        return of_spaced(np.concatenate(spaced), float(low), float(high))

    def sha256(self) -> str:
        """`table_sha256` of a dense table that has only the categories which occur."""
        names, types, n_rows = (self._manifest[key] for key in ("names", "types", "n_rows"))
        digest = hashlib.sha256(b"[%d,[" % n_rows)
        for position, described in enumerate(zip(names, types, strict=True)):
            digest.update(b"," * (position > 0) + orjson.dumps(described)[:-1] + b",[")
            for number, texts in enumerate(self._categories(position)):
                digest.update(b"," * (number > 0) + orjson.dumps(texts)[1:-1])
            digest.update(b"]]")
        digest.update(b"]]")
        for block in in_blocks(range(len(names)), n_rows):
            digest.update(numbers_digest(part for at in block for part in self._coded(at)))
        for position in range(len(names)):
            if vectors := self.layout.details(position).get("vectors"):
                parts = (rows.astype(np.float64).ravel() for rows in self._stretches(vectors))
                digest.update(numbers_digest(parts))
        return digest.hexdigest()

    def _categories(self, position: int) -> Iterator[list[str]]:
        """In sorted order, some at a time."""
        details = self.layout.details(position)
        if "texts" in details:
            codes = self.layout.matrix(details["codes"])[:, 0]
            for start in range(0, len(codes), _TEXTS_AT_ONCE):
                places = np.flatnonzero((codes >= start) & (codes < start + _TEXTS_AT_ONCE))
                yield self.layout.texts(details["texts"], places[np.argsort(codes[places])])
        elif "categories" in details:
            yield [details["categories"][code] for code in np.flatnonzero(self.sizes(position))]

    def _coded(self, position: int) -> Iterator[Floats]:
        """`values`, with each text as its position among `_categories`."""
        details, codes = self.layout.details(position), None
        if "texts" in details:
            codes = self.layout.matrix(details["codes"])[:, 0]
        elif "categories" in details:
            codes = np.cumsum(self.sizes(position) > 0) - 1
        for values in self.values(position):
            if codes is not None:
                present = ~np.isnan(values)
                values = values.copy()
                values[present] = codes[values[present].astype(np.int64)]
            yield values

    def _stretches(self, entry: dict[str, Any]) -> Iterator[NDArray[Any]]:
        codec, starts = DenseRows(**entry["codec"]), entry["starts"]
        for at in range(0, len(starts) - 1, _CHUNKS_AT_ONCE):
            own = tuple(starts[at : at + _CHUNKS_AT_ONCE + 1])
            yield self._stretch(codec, entry["first"] + at, own)

    def _read_stretch(self, codec: DenseRows, first: int, starts: tuple[int, ...]) -> NDArray[Any]:
        run = Run(codec, first, np.subtract(starts, starts[0]), np.arange(0))
        return run.read_all(self.layout.fetch)
