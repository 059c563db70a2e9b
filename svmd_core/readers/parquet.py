"""Parquet, whose columns bring their own types."""

import io
from collections import defaultdict

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats
from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.limits import body_too_large
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.list_columns import holds_vectors
from svmd_core.readers.parquet_size import unpacked_size
from svmd_core.readers.source import Source
from svmd_core.readers.typed_columns import as_floats, type_columns, type_series
from svmd_core.tables.grid import is_wide
from svmd_core.tables.vectors import check_cells


def _recognises(data: bytes) -> bool:
    """A CSV file may start with PAR1 too, so the first page or the footer must follow."""
    return data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"\0PAR1"))


def _read(source: Source) -> Contents:
    try:
        frame = _load(source)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise ProblemError(
            Code.INVALID_FILE,
            f"The Parquet file cannot be read ({quoted(str(error))}); send the whole file again.",
        ) from error
    if frame.is_empty():
        raise no_rows()
    names = source.settle_names(frame.columns)
    return type_columns(
        names,
        lambda at, rules: type_series(names[at], frame.to_series(at), rules),
        source,
        _numbers(frame) if is_wide(*frame.shape) else None,
    )


def _numbers(frame: pl.DataFrame) -> tuple[Floats, Bools]:
    values, is_number = np.zeros(frame.shape, order="F"), np.zeros(frame.width, dtype=np.bool_)
    columns, by_type = frame.get_columns(), defaultdict(list)
    for at, dtype in enumerate(frame.dtypes):
        by_type[dtype].append(at)
    for dtype, positions in by_type.items():
        if dtype.is_numeric():
            joined = pl.concat([columns[at] for at in positions], rechunk=True)
            values[:, positions] = as_floats(joined).reshape(len(positions), -1).T
            is_number[positions] = True
    return values, is_number


def _load(source: Source) -> pl.DataFrame:
    n_rows, n_values, n_bytes = unpacked_size(source.data)
    if n_bytes > source.limits.max_body_bytes:
        raise body_too_large(source.limits.max_body_bytes)
    schema = pl.read_parquet_schema(io.BytesIO(source.data))
    source.check_size(n_rows, len(schema))
    check_cells(n_values, source.limits)
    for name, dtype in schema.items():
        if (dtype.is_nested() and not holds_vectors(dtype)) or dtype in (pl.Binary, pl.Object):
            raise ProblemError(
                Code.INVALID_VALUE,
                f"Column {quoted(name)} holds {dtype.base_type()} values; drop it, or give "
                "single values or lists of numbers.",
                column=name,
            )
    return pl.read_parquet(io.BytesIO(source.data))


PARQUET = FileFormat("parquet", _recognises, _read, is_text=False, is_compressed=True)
