"""A JSON manifest and named arrays as one byte string: NumPy's .npz, with pickling refused."""

import io
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Matrix, Sparse, csr_array
from svmd_core.errors import Code, ProblemError, quoted

T = TypeVar("T")
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_FEW_ARRAYS, _SHORT_ARRAY = 64, 4096


@dataclass(frozen=True)
class Archive:
    manifest: dict[str, Any]
    arrays: Arrays

    def arrays_under(self, part: str) -> Arrays:
        """The arrays under the names that they take as one part of a larger archive."""
        return {f"{part}/{name}": array for name, array in self.arrays.items()}

    def part(self, part: str, manifest: dict[str, Any]) -> "Archive":
        return Archive(manifest, self._arrays_by_part[part])

    @cached_property
    def _arrays_by_part(self) -> defaultdict[str, dict[str, NDArray[Any]]]:
        parts: defaultdict[str, dict[str, NDArray[Any]]] = defaultdict(dict)
        for path, array in self.arrays.items():
            part, _, name = path.partition("/")
            parts[part][name] = array
        return parts

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        members = _bundled(self.arrays) if len(self.arrays) > _FEW_ARRAYS else self.arrays
        np.savez(buffer, allow_pickle=False, manifest=_as_array(self.manifest), **members)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Archive":
        with np.load(io.BytesIO(data), allow_pickle=False) as members:
            arrays = dict(members)
        if "bundles" in arrays:
            for bundle, lengths in orjson.loads(arrays.pop("bundles").tobytes()).items():
                ends = np.array(list(lengths.values()), dtype=np.uint16).cumsum(dtype=np.int64)
                arrays.update(zip(lengths, np.split(arrays.pop(bundle), ends[:-1]), strict=True))
        return cls(orjson.loads(arrays.pop("manifest").tobytes()), arrays)


def _as_array(document: object) -> NDArray[np.uint8]:
    return np.frombuffer(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY), dtype=np.uint8)


def _bundled(arrays: Arrays) -> Arrays:
    """The short arrays joined by dtype, since each member of a zip takes 0.1 ms to read."""
    members, by_bundle = {}, defaultdict[str, dict[str, NDArray[Any]]](dict)
    for name, array in arrays.items():
        if array.ndim == 1 and len(array) <= _SHORT_ARRAY:
            by_bundle[f"bundle.{array.dtype.name}"][name] = array
        else:
            members[name] = array
    lengths = {}
    for bundle, own in by_bundle.items():
        members[bundle] = np.concatenate(list(own.values()))
        lengths[bundle] = {name: len(array) for name, array in own.items()}
    return members | {"bundles": _as_array(lengths)}


def pack_matrix(name: str, matrix: Matrix) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {name: matrix}
    return {
        f"{name}.data": matrix.data,
        f"{name}.indices": matrix.indices,
        f"{name}.indptr": matrix.indptr,
        f"{name}.shape": np.array(matrix.shape, dtype=np.int64),
    }


def unpack_matrix(name: str, arrays: Arrays) -> Matrix:
    return arrays[name] if name in arrays else unpack_sparse(name, arrays)


def unpack_sparse(name: str, arrays: Arrays) -> Sparse:
    n_rows, n_columns = arrays[f"{name}.shape"].tolist()
    parts = arrays[f"{name}.data"], arrays[f"{name}.indices"], arrays[f"{name}.indptr"]
    return csr_array(parts, shape=(n_rows, n_columns))


def require_readable(what: str, stored_format: int, newest_known: int) -> None:
    if stored_format > newest_known:
        raise ProblemError(
            Code.UNSUPPORTED_STORAGE_FORMAT,
            f"{what} is stored in format {stored_format}, and this release reads formats up to "
            f"{newest_known}; upgrade svmd.",
        )


def require_known(what: str, name: str, registry: Mapping[str, T]) -> T:
    """The unit that a stored model names, which a later release may have added."""
    if name not in registry:
        raise ProblemError(
            Code.UNSUPPORTED_STORAGE_FORMAT,
            f"The model has the {what} {quoted(name)}, which this release lacks; upgrade svmd.",
        )
    return registry[name]
