"""A *run* is a sequence of items, stored in chunks so that any of them can be read alone.

An item is a row of a dense or sparse matrix, or a text. A run may end with one more chunk that
repeats some scattered items, which can then be read without touching every other chunk.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Ints, Sparse, csr_array
from svmd_core.tables.packing import pack, unpack

Fetch: TypeAlias = Callable[[Sequence[int]], Iterable[bytes]]
"""Gives the chunks that have these ascending numbers, in that order."""

Items = TypeVar("Items")


class Codec(ABC, Generic[Items]):
    @abstractmethod
    def dump(self, items: Items) -> bytes: ...

    @abstractmethod
    def load(self, chunk: bytes) -> Items: ...

    @abstractmethod
    def take(self, items: Items, which: Ints | slice) -> Items: ...

    @abstractmethod
    def join(self, parts: Iterable[Items], n_items: int) -> Items: ...


@dataclass(frozen=True)
class DenseRows(Codec[NDArray[Any]]):
    dtype: str
    """With its byte order."""
    width: int
    order: Literal["C", "F"]

    def dump(self, items: NDArray[Any]) -> bytes:
        return np.asarray(items, self.dtype, self.order).tobytes(self.order)

    def load(self, chunk: bytes) -> NDArray[Any]:
        return np.frombuffer(chunk, self.dtype).reshape((-1, self.width), order=self.order)

    def take(self, items: NDArray[Any], which: Ints | slice) -> NDArray[Any]:
        return items[which]

    def join(self, parts: Iterable[NDArray[Any]], n_items: int) -> NDArray[Any]:
        joined, start = np.empty((n_items, self.width), self.dtype, self.order), 0
        for part in parts:
            joined[start : start + len(part)] = part
            start += len(part)
        return joined


class Texts(Codec[list[str]]):
    def dump(self, items: list[str]) -> bytes:
        return orjson.dumps(items)

    def load(self, chunk: bytes) -> list[str]:
        return list(orjson.loads(chunk))

    def take(self, items: list[str], which: Ints | slice) -> list[str]:
        return items[which] if isinstance(which, slice) else [items[at] for at in which.tolist()]

    def join(self, parts: Iterable[list[str]], n_items: int) -> list[str]:
        return list(chain.from_iterable(parts))


@dataclass(frozen=True)
class SparseRows(Codec[Sparse]):
    """A chunk has its number of rows, where each starts, the columns, and the packed values."""

    dtype: str
    divisor: float
    width: int

    @classmethod
    def packed(cls, matrix: Sparse) -> tuple["SparseRows", Sparse]:
        """The codec, and the matrix to write with it."""
        packed = pack([matrix.data])
        data = packed.lines[packed.dtypes[0]][0][0]
        codec = cls(data.dtype.newbyteorder("<").str, packed.divisors[0], matrix.shape[1])
        return codec, csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)

    def dump(self, items: Sparse) -> bytes:
        positions = np.concatenate(([items.shape[0]], items.indptr, items.indices), dtype="<i4")
        return positions.tobytes() + items.data.astype(self.dtype, copy=False).tobytes()

    def load(self, chunk: bytes) -> Sparse:
        n_rows = int(np.frombuffer(chunk, "<i4", 1)[0])
        starts = np.frombuffer(chunk, "<i4", n_rows + 1, 4)
        columns = np.frombuffer(chunk, "<i4", starts[-1], 4 + starts.nbytes)
        data = np.frombuffer(chunk, self.dtype, offset=4 + starts.nbytes + columns.nbytes)
        return csr_array((unpack(data, self.divisor), columns, starts), shape=(n_rows, self.width))

    def take(self, items: Sparse, which: Ints | slice) -> Sparse:
        return items[which]

    def join(self, parts: Iterable[Sparse], n_items: int) -> Sparse:
        listed = [csr_array((0, self.width)), *parts]
        lengths = np.concatenate([[0], *(np.diff(part.indptr) for part in listed)])
        small = lengths.sum() <= np.iinfo(np.int32).max
        joined = (
            np.concatenate([part.data for part in listed]),
            np.concatenate([part.indices for part in listed]),
            lengths.cumsum(dtype=np.int32 if small else np.int64),
        )
        return csr_array(joined, shape=(n_items, self.width))


@dataclass(frozen=True, eq=False)
class Run(Generic[Items]):
    codec: Codec[Items]
    first: int
    """The number of its first chunk."""
    starts: Ints
    """Each chunk's first item, and then the number of items."""
    repeated: Ints
    """The items in the extra chunk, ascending."""

    def write(self, items: Items) -> Iterator[bytes]:
        for start, stop in pairwise(self.starts.tolist()):
            yield self.codec.dump(self.codec.take(items, slice(start, stop)))
        if len(self.repeated):
            yield self.codec.dump(self.codec.take(items, self.repeated))

    def read_all(self, fetch: Fetch) -> Items:
        chunks = fetch(range(self.first, self.first + len(self.starts) - 1))
        return self.codec.join(map(self.codec.load, chunks), int(self.starts[-1]))

    def read(self, fetch: Fetch, wanted: Ints) -> Items:
        """Holds only the wanted items, and a few chunks at a time."""
        homes = np.searchsorted(self.starts, wanted, "right") - 1
        places = wanted - self.starts[homes]
        if len(self.repeated) and len(wanted):
            at = np.searchsorted(self.repeated, wanted).clip(max=len(self.repeated) - 1)
            is_needed = np.zeros(len(self.starts), np.bool_)
            is_needed[homes[self.repeated[at] != wanted]] = True
            spared = ~is_needed[homes]
            homes[spared], places[spared] = len(self.starts) - 1, at[spared]
        order = np.argsort(homes, kind="stable")
        firsts = np.flatnonzero(np.diff(homes[order], prepend=-1))
        chunks = map(self.codec.load, fetch((self.first + homes[order[firsts]]).tolist()))
        parts = map(self.codec.take, chunks, np.split(places[order], firsts[1:]))
        found = self.codec.join(parts, len(wanted))
        return found if (np.diff(order) > 0).all() else self.codec.take(found, np.argsort(order))
