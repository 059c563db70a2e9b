"""The size that a Parquet file unpacks to. Its footer states it, but Polars does not pass it on.

The footer is a FileMetaData struct in Thrift's compact protocol.
"""

import io
from typing import Any

_ROW_GROUPS = 4
_COLUMNS, _N_ROWS = 1, 3
_COLUMN_METADATA, _UNCOMPRESSED_SIZE = 3, 6
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def unpacked_size(data: bytes) -> tuple[int, int]:
    """The number of rows, and of bytes after decompression."""
    if not data.endswith(b"PAR1"):
        raise ValueError("its end is missing")
    length = int.from_bytes(data[-8:-4], "little")
    try:
        groups = _read_struct(io.BytesIO(data[-8 - length : -8])).get(_ROW_GROUPS, [])
        chunks = [chunk[_COLUMN_METADATA] for group in groups for chunk in group[_COLUMNS]]
        n_rows = sum(abs(group[_N_ROWS]) for group in groups)
        return n_rows, sum(abs(chunk[_UNCOMPRESSED_SIZE]) for chunk in chunks)
    except (LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("its footer is damaged") from error


def _read_struct(stream: io.BytesIO) -> dict[int, Any]:
    fields, number = {}, 0
    while byte := stream.read(1)[0]:
        step, kind = divmod(byte, 16)
        number = number + step if step else _read_value(stream, _I16)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _read_value(stream, kind)
    return fields


def _read_value(stream: io.BytesIO, kind: int) -> Any:
    if kind in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if kind in (_I16, _I32, _I64):
        zigzag = _read_varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind == _DOUBLE:
        return stream.read(8)[7]
    if kind == _BINARY:
        return stream.read(_read_varint(stream))
    if kind in (_LIST, _SET):
        size, item = divmod(stream.read(1)[0], 16)
        size = _read_varint(stream) if size == 15 else size
        return [_read_value(stream, item) for _ in range(size)]
    if kind == _STRUCT:
        return _read_struct(stream)
    raise TypeError(f"Parquet uses no Thrift type {kind}")


def _read_varint(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise OverflowError("a number has more than 64 bits")
