"""Tensors on the wire: values inside the JSON, or raw little-endian bytes after it."""

import math
import struct
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmd_core.errors import Code, ProblemError, quoted

Cells: TypeAlias = NDArray[Any] | list[Any]

_LENGTH = struct.Struct("<I")
_DTYPES = {
    "BOOL": np.dtype(np.bool_),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
DATATYPES = (*_DTYPES, "BYTES")


@dataclass(frozen=True, eq=False, slots=True)
class Tensor:
    name: str
    datatype: str
    shape: list[int]
    """[rows] or [rows, columns]."""
    cells: Cells
    """Flat and row-major. Text, and whatever came as JSON, is a list."""

    def to_bytes(self) -> bytes:
        if isinstance(self.cells, np.ndarray):
            return self.cells.astype(_DTYPES[self.datatype], copy=False).tobytes()
        encoded = {text: text.encode() for text in set(self.cells)}
        framed = {text: _LENGTH.pack(len(raw)) + raw for text, raw in encoded.items()}
        return b"".join(map(framed.__getitem__, self.cells))


def cell_bytes(datatype: str) -> int:
    return _DTYPES[datatype].itemsize


def cells_from_json(name: str, shape: list[int], data: list[Any]) -> list[Any]:
    if len(shape) == 2 and data and isinstance(data[0], list):
        for number, row in enumerate(data):
            if not isinstance(row, list) or len(row) != shape[1]:
                raise ProblemError(
                    Code.INVALID_ROW,
                    f"Row {number} of input {quoted(name)} is not an array of {shape[1]} values, "
                    f"as the shape {shape} says; correct one of them.",
                )
        data = list(chain.from_iterable(data))
    if len(data) != math.prod(shape):
        raise _misfit(name, shape, f"{math.prod(shape)} values, but its `data` has {len(data)}")
    return data


def cells_from_bytes(name: str, datatype: str, shape: list[int], raw: memoryview) -> Cells:
    if datatype == "BYTES":
        return _texts(name, shape, raw)
    needed = math.prod(shape) * cell_bytes(datatype)
    if len(raw) != needed:
        raise _misfit(name, shape, f"{needed} bytes of {datatype}, but it has {len(raw)}")
    if datatype == "BOOL":
        # NumPy assumes that a boolean's byte is 0 or 1.
        return np.frombuffer(raw, np.uint8).astype(np.bool_)
    return np.frombuffer(raw, _DTYPES[datatype])


def _texts(name: str, shape: list[int], raw: memoryview) -> list[str]:
    count, texts, end = math.prod(shape), list[str](), 0
    while len(texts) < count and (start := end + _LENGTH.size) <= len(raw):
        end = start + _LENGTH.unpack_from(raw, end)[0]
        if end > len(raw):
            break
        try:
            texts.append(str(raw[start:end], "utf-8"))
        except UnicodeDecodeError as error:
            row, column = divmod(len(texts), count // shape[0])
            raise ProblemError(
                Code.INVALID_VALUE,
                f"Row {row}, column {column} of input {quoted(name)} is not UTF-8; encode it so.",
            ) from error
    if len(texts) != count or end != len(raw):
        raise _misfit(
            name,
            shape,
            f"{count} elements, each a uint32 length and its bytes, but its {len(raw)} bytes "
            f"hold {'more' if len(texts) == count else len(texts)}",
        )
    return texts


def _misfit(name: str, shape: list[int], needs: str) -> ProblemError:
    return ProblemError(
        Code.INVALID_REQUEST,
        f"Input {quoted(name)} has the shape {shape}, which needs {needs}; correct one of them.",
    )
