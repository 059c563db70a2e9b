"""A JSON manifest and named arrays as one byte string: NumPy's .npz, with pickling refused."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import orjson
from numpy.typing import NDArray

from solver.arrays import Matrix, Sparse, csr_array
from svmd_core.errors import Code, ProblemError

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Archive:
    manifest: dict[str, Any]
    arrays: Arrays

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        text = orjson.dumps(self.manifest, option=orjson.OPT_SERIALIZE_NUMPY)
        manifest = np.frombuffer(text, dtype=np.uint8)
        np.savez(buffer, allow_pickle=False, manifest=manifest, **self.arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Archive":
        with np.load(io.BytesIO(data), allow_pickle=False) as members:
            arrays = dict(members)
        return cls(orjson.loads(arrays.pop("manifest").tobytes()), arrays)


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
