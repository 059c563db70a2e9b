"""Parquet, whose columns bring their own types."""

import io
from dataclasses import replace

import numpy as np
import polars as pl

from svmd_core.errors import Code, ProblemError, RowError, quoted
from svmd_core.limits import body_too_large
from svmd_core.readers.file_format import Contents, FileFormat, no_rows
from svmd_core.readers.parquet_size import unpacked_size
from svmd_core.readers.source import Source
from svmd_core.tables import findings
from svmd_core.tables.cells import Notation, text_column
from svmd_core.tables.column_types import Rules, Typed, type_json, type_strings, type_text
from svmd_core.tables.dates import FIRST_SECOND, LAST_SECOND, seconds_of
from svmd_core.tables.table import Column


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
    typed = [
        _type_column(name, cells, source.rules(name, source.given_decimals))
        for name, cells in zip(names, frame, strict=True)
    ]
    return Contents.of_columns(typed)


def _load(source: Source) -> pl.DataFrame:
    n_rows, n_bytes = unpacked_size(source.data)
    if n_bytes > source.limits.max_body_bytes:
        raise body_too_large(source.limits.max_body_bytes)
    schema = pl.read_parquet_schema(io.BytesIO(source.data))
    source.check_size(n_rows, len(schema))
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise ProblemError(
                Code.INVALID_VALUE,
                f"Column {quoted(name)} holds {dtype.base_type()} values; drop it, or spread it "
                "over columns of single values.",
                column=name,
            )
    return pl.read_parquet(io.BytesIO(source.data))


def _type_column(name: str, cells: pl.Series, rules: Rules) -> Typed:
    if cells.dtype in (pl.Duration, pl.Time):
        cells = cells.cast(pl.Duration).dt.total_seconds(fractional=True)
    if cells.dtype == pl.Boolean:
        column = Column(name, "boolean", cells.cast(pl.Float64).to_numpy())
    elif cells.dtype in (pl.Date, pl.Datetime):
        column = _dates(name, cells)
    elif cells.dtype.is_numeric() or cells.dtype == pl.Null:
        # Through text, a float32 0.1 is the 0.1 that a CSV file of it would have.
        is_exact = cells.dtype == pl.Float64 or cells.dtype.is_integer()
        values = (cells if is_exact else cells.cast(pl.String)).cast(pl.Float64).to_numpy()
        column = Column(name, "number", values)
        if np.isinf(values).any():
            as_number = replace(rules, type=rules.type or "number", notation=Notation())
            return type_text(name, cells.cast(pl.String), as_number)
        if cells.dtype.is_integer() and (rules.type == "category" or rules.role == "echoed"):
            return type_text(name, cells.cast(pl.String), rules)
    else:
        return type_strings(text_column(name, cells.cast(pl.String)), rules)
    if rules.type not in (None, column.type):
        return type_json(name, column.cells(), rules)
    return column, findings.long_integers(column)


def _dates(name: str, cells: pl.Series) -> Column:
    is_date = cells.dtype == pl.Date
    seconds = cells.cast(pl.Float64).to_numpy() * 86_400 if is_date else seconds_of(cells)
    if (outside := (seconds < FIRST_SECOND) | (seconds > LAST_SECOND + 1)).any():
        raise RowError.at(
            Code.INVALID_VALUE,
            outside.argmax(),
            name,
            "is outside the years 1 to 9999; correct it, or make it null.",
        )
    return Column(name, "datetime", seconds)


PARQUET = FileFormat("parquet", _recognises, _read, is_text=False, is_compressed=True)
