"""Columns that bring their own types, as those of Parquet and NumPy do."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats
from svmd_core.errors import Code, RowError
from svmd_core.readers.file_format import Contents
from svmd_core.readers.list_columns import holds_vectors, vectors_of
from svmd_core.readers.source import Source
from svmd_core.tables.cells import Notation, text_column
from svmd_core.tables.column_types import (
    Rules,
    Typed,
    type_json,
    type_strings,
    type_text,
    with_doubts,
)
from svmd_core.tables.dates import FIRST_SECOND, LAST_SECOND, seconds_of
from svmd_core.tables.table import Column
from svmd_core.tables.wide import matrix_columns


def type_columns(
    names: Sequence[str],
    type_one: Callable[[int, Rules], Typed],
    source: Source,
    numbers: tuple[Floats, Bools] | None = None,
) -> Contents:
    """`numbers` spares a wide table its columns' turns: a matrix, and its columns that count."""
    settled = {}
    if numbers is not None:
        settled = matrix_columns(names, numbers[0], numbers[1] & source.may_be("number", names))
    decimals = source.given_decimals
    return Contents.of_columns(
        [
            (settled[at], []) if at in settled else type_one(at, source.rules(name, decimals))
            for at, name in enumerate(names)
        ]
    )


def as_floats(cells: pl.Series) -> Floats:
    """Through text, a float32 0.1 is the 0.1 that a CSV file of it would have."""
    is_exact = cells.dtype == pl.Float64 or cells.dtype.is_integer()
    return (cells if is_exact else cells.cast(pl.String)).cast(pl.Float64).to_numpy()


def type_series(name: str, cells: pl.Series, rules: Rules) -> Typed:
    if cells.dtype in (pl.Duration, pl.Time):
        cells = cells.cast(pl.Duration).dt.total_seconds(fractional=True)
    if holds_vectors(cells.dtype):
        column = vectors_of(name, cells, rules.notation.width)
    elif cells.dtype == pl.Boolean:
        column = Column(name, "boolean", cells.cast(pl.Float64).to_numpy())
    elif cells.dtype in (pl.Date, pl.Datetime):
        column = _dates(name, cells)
    elif cells.dtype.is_numeric() or cells.dtype == pl.Null:
        values = as_floats(cells)
        column = Column(name, "number", values)
        if np.isinf(values).any():
            as_number = replace(rules, type=rules.type or "number", notation=Notation())
            return type_text(name, cells.cast(pl.String), as_number)
        if cells.dtype.is_integer() and (rules.type == "category" or rules.role == "echoed"):
            return type_text(name, cells.cast(pl.String), rules)
    else:
        return type_strings(text_column(name, cells.cast(pl.String)), rules)
    if rules.type not in (None, column.type):
        return type_json(name, column.labels(), rules)
    return with_doubts((column, []), rules)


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
