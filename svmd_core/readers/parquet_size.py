"""The size that a Parquet file unpacks to. Its footer states it, but Polars does not pass it on."""

from typing import Any

from thrift.protocol.TBase import TBase
from thrift.protocol.TCompactProtocol import TCompactProtocolAcceleratedFactory
from thrift.Thrift import TException, TType
from thrift.TSerialization import deserialize


def _struct(*fields: tuple[int, int, str, object]) -> list[Any]:
    """A Thrift struct as the library describes it. Fields that are not listed are skipped."""
    by_number = {field[0]: (*field, None) for field in fields}
    spec = tuple(map(by_number.get, range(max(by_number) + 1)))
    return [type("Struct", (TBase,), {"thrift_spec": spec}), spec]


# The field numbers are those of parquet.thrift.
_COLUMN_METADATA = _struct(
    (5, TType.I64, "num_values", None), (6, TType.I64, "total_uncompressed_size", None)
)
_COLUMN_CHUNK = _struct((3, TType.STRUCT, "meta_data", _COLUMN_METADATA))
_ROW_GROUP = _struct(
    (1, TType.LIST, "columns", (TType.STRUCT, _COLUMN_CHUNK, False)),
    (3, TType.I64, "num_rows", None),
)
_FileMetadata, _ = _struct((4, TType.LIST, "row_groups", (TType.STRUCT, _ROW_GROUP, False)))


def unpacked_size(data: bytes) -> tuple[int, int, int]:
    """The number of rows, of values with those inside lists, and of bytes after decompression."""
    if not data.endswith(b"PAR1"):
        raise ValueError("its end is missing")
    footer = data[-8 - int.from_bytes(data[-8:-4], "little") : -8]
    protocol = TCompactProtocolAcceleratedFactory(len(footer), len(footer))
    try:
        groups = deserialize(_FileMetadata(), footer, protocol).row_groups
        chunks = [chunk.meta_data for group in groups for chunk in group.columns]
        n_rows = sum(abs(group.num_rows) for group in groups)
        n_values = sum(abs(chunk.num_values) for chunk in chunks)
        return n_rows, n_values, sum(abs(chunk.total_uncompressed_size) for chunk in chunks)
    except (TException, AttributeError, EOFError, TypeError, OverflowError) as error:
        raise ValueError("its footer is damaged") from error
