"""Reading the values of some rows, or of all, from a stored table's chunks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Floats, Ints, Sparse
from svmd_core.tables.overview import Overview
from svmd_core.tables.packing import unpack
from svmd_core.tables.runs import Codec, DenseRows, Fetch, Run, SparseRows, Texts
from svmd_core.tables.storage_format import MANIFEST, OVERVIEWS

Items = TypeVar("Items")

_SHORT = 256
_BYTES_WORTH_RELEASING = 2**24
_NO_DETAILS: dict[str, Any] = {}


class Layout:
    """Where a stored table has what."""

    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.manifest: dict[str, Any] = self._document(MANIFEST)
        self.sample = np.array(self.manifest["sample"], np.int64)
        self._details = {int(at): own for at, own in self.manifest["details"].items()}
        self.places = {
            position: (number, line)
            for number, band in enumerate(self.manifest["bands"])
            for line, position in enumerate(band["columns"])
        }
        """Each column's band, and its place there."""

    def details(self, position: int) -> dict[str, Any]:
        details: dict[str, Any] = self._details.get(position, _NO_DETAILS)
        return details

    def overviews(self) -> list[Overview]:
        return [Overview(**each) for each in self._document(OVERVIEWS)]

    def matrix(self, entry: dict[str, Any], wanted: Ints | None = None) -> NDArray[Any]:
        return self._read(DenseRows(**entry["codec"]), entry, wanted)

    def texts(self, entry: dict[str, Any], wanted: Ints | None = None) -> list[str]:
        return self._read(Texts(), entry, wanted)

    def sparse(self, wanted: Ints | None) -> Sparse:
        entry = self.manifest["sparse"]["rows"]
        return self._read(SparseRows(**entry["codec"]), entry, wanted)

    @cached_property
    def indices(self) -> Ints:
        return self.matrix(self.manifest["sparse"]["indices"])[:, 0]

    def _read(self, codec: Codec[Items], entry: dict[str, Any], wanted: Ints | None) -> Items:
        repeated = np.asarray(entry.get("repeated", self.sample), np.int64)
        run = Run(codec, entry["first"], np.array(entry["starts"]), repeated)
        return run.read_all(self.fetch) if wanted is None else run.read(self.fetch, wanted)

    def _document(self, number: int) -> Any:
        (chunk,) = self.fetch([number])
        return orjson.loads(chunk)


@dataclass(frozen=True, eq=False)
class StoredRows:
    """Reads each part once, when it is first asked for. Long bands are kept packed, to save memory.

    Some rows have only their own vectors, and only their own texts of a column that has many.
    """

    layout: Layout
    rows: Ints | None = None
    """None for all."""
    _bands: dict[int, NDArray[Any]] = field(default_factory=dict)
    _codes: dict[int, Floats] = field(default_factory=dict)
    _categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    _texts: dict[tuple[int, bytes], list[str]] = field(default_factory=dict)
    _vectors: dict[int, Floats] = field(default_factory=dict)

    def take(self, rows: Ints) -> "StoredRows":
        return StoredRows(self.layout, rows if self.rows is None else self.rows[rows])

    def release(self) -> None:
        for held in (self._bands, self._vectors):
            if sum(array.nbytes for array in held.values()) > _BYTES_WORTH_RELEASING:
                held.clear()

    def values(self, position: int) -> Floats:
        values, details = self._stored(position), self.layout.details(position)
        if "texts" in details or ("vectors" in details and self.rows is not None):
            present = ~np.isnan(values)
            values, places = values.copy(), values[present].astype(np.int64)
            if self.rows is not None:
                places = np.unique(places, return_inverse=True)[1]
            values[present] = self._codes_of(position)[places] if "texts" in details else places
        return values

    def categories(self, position: int) -> tuple[str, ...]:
        if position not in self._categories:
            details = self.layout.details(position)
            found = details.get("categories", ())
            if "texts" in details and self.rows is None:
                texts, order = self.layout.texts(details["texts"]), self._codes_of(position)
                found = [texts[at] for at in np.argsort(order).tolist()]
            elif "texts" in details:
                texts = self.layout.texts(details["texts"], self._own_items(position))
                places = sorted(range(len(texts)), key=texts.__getitem__)
                found, self._codes[position] = (
                    [texts[at] for at in places],
                    np.argsort(places).astype(np.float64),
                )
            self._categories[position] = tuple(found)
        return self._categories[position]

    def texts(self, position: int, codes: Ints) -> list[str]:
        """Some of `categories`, without reading the others."""
        details = self.layout.details(position)
        if self.rows is None and "texts" in details and position not in self._categories:
            if (key := (position, codes.tobytes())) not in self._texts:
                places = np.argsort(self._codes_of(position))[codes]
                self._texts[key] = self.layout.texts(details["texts"], places)
            return list(self._texts[key])
        return list(map(self.categories(position).__getitem__, codes.tolist()))

    def vectors(self, position: int) -> Floats:
        if position not in self._vectors:
            wanted = None if self.rows is None else self._own_items(position)
            stored = self.layout.matrix(self.layout.details(position)["vectors"], wanted)
            self._vectors[position] = np.asarray(stored, np.float64)
        return self._vectors[position]

    @cached_property
    def sparse(self) -> Sparse:
        return self.layout.sparse(self.rows)

    def _stored(self, position: int) -> Floats:
        manifest, (number, line) = self.layout.manifest, self.layout.places[position]
        if number not in self._bands:
            band = manifest["bands"][number]
            packed = self.layout.matrix(band, self.rows)
            # Unpacking each short column by itself would cost more than reading it.
            divisors = np.array([manifest["divisors"][at] for at in band["columns"]])
            self._bands[number] = unpack(packed, divisors) if len(packed) < _SHORT else packed
        return unpack(self._bands[number][:, line], manifest["divisors"][position])

    def _own_items(self, position: int) -> Ints:
        """Where the run of a column's texts or vectors has those of these rows, ascending."""
        values = self._stored(position)
        return np.unique(values[~np.isnan(values)]).astype(np.int64)

    def _codes_of(self, position: int) -> Floats:
        """The position in `categories` of each of these rows' texts, in their stored order."""
        if self.rows is not None:
            self.categories(position)
        elif position not in self._codes:
            stored = self.layout.matrix(self.layout.details(position)["codes"])
            self._codes[position] = stored[:, 0].astype(np.float64)
        return self._codes[position]
