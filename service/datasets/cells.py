"""Cells to typed columns. Uploads and prediction rows both pass through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from service.datasets.schemas import Decimal
from service.datasets.table import Column, ColumnType, as_number
from service.errors import Code, ServiceError, quoted
from solver.arrays import Bools, Floats

MISSING_MARKERS = ("", "?", "na", "n/a", "#n/a", "null", "none")
"""In any letter case, and only among numbers or booleans: elsewhere NA may be North America."""
UPLOAD_MISSING_MARKERS = (*MISSING_MARKERS, "nan")
"""Exporters write NaN for a gap; in a row to predict on, it is more likely a fault upstream."""

NUMBER_TYPES = frozenset({int, float, type(None)})
_SCALAR_TYPES = NUMBER_TYPES | {bool, str}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_REMEDY = {"number": "a finite number", "boolean": "true or false", "category": "a single value"}


def text_series(texts: Sequence[str | None]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String)


def parse_numbers(cells: pl.Series, decimal: Decimal = ".") -> Floats:
    """Each cell's number, or NaN where it does not hold a finite one."""
    if decimal == ",":
        # Swapped, so that a point, which then separates thousands, is not read as a decimal point.
        cells = cells.str.replace_many([",", "."], [".", ","])
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def parse_booleans(cells: pl.Series, *, digits: bool = False) -> Floats:
    """1 or 0 for each cell, or NaN where it is neither true nor false."""
    words = (_BOOLEANS | {"1": 1.0, "0": 0.0}) if digits else _BOOLEANS
    flags = cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Float64)
    return flags.to_numpy()


def marked_missing(cells: pl.Series, markers: Sequence[str] = UPLOAD_MISSING_MARKERS) -> Bools:
    return cells.str.to_lowercase().is_in(markers).fill_null(True).to_numpy()


def category_column(name: str, cells: pl.Series) -> Column:
    categories = cells.filter(cells != "").unique().sort()
    codes = cells.cast(pl.Enum(categories), strict=False).to_physical().cast(pl.Float64)
    return Column(name, "category", codes.to_numpy(), tuple(categories))


def _category_column_of_list(name: str, cells: Sequence[str | None]) -> Column:
    """`category_column` without Polars, whose fixed cost would dominate a small prediction."""
    categories = sorted({cell for cell in cells if cell})
    codes = {category: code for code, category in enumerate(categories)}
    values = np.array([codes[cell] if cell else np.nan for cell in cells], dtype=np.float64)
    return Column(name, "category", values, tuple(categories))


def as_text(cell: object) -> str | None:
    """A JSON value as a CSV file would spell it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(as_number(cell))
    return None if cell is None else str(cell)


def column_from_json(
    name: str,
    cells: Sequence[Any],
    type_: ColumnType,
    markers: Sequence[str] = MISSING_MARKERS,
    place: Callable[[int], tuple[int, str]] | None = None,
) -> Column:
    """Read JSON values as a column of the given type, refusing any that do not fit it.

    `place` gives a cell's row and column name, where the cells are not one whole column.
    """

    def invalid(at: int) -> ServiceError:
        row, column = place(at) if place else (at, name)
        return ServiceError(
            Code.INVALID_VALUE,
            f"Row {row}, column {quoted(column)} holds {quoted(cells[at])}; "
            f"give {_REMEDY[type_]}, or null for a missing value.",
        )

    kinds = set(map(type, cells))
    if type_ == "number" and kinds <= NUMBER_TYPES:
        return Column(name, type_, np.array(cells, dtype=np.float64))
    if not kinds <= _SCALAR_TYPES:
        raise invalid(next(at for at, cell in enumerate(cells) if type(cell) not in _SCALAR_TYPES))
    spellings = [as_text(cell) for cell in cells]
    if type_ == "category":
        return _category_column_of_list(name, spellings)
    texts = text_series(spellings).str.strip_chars()
    values = parse_numbers(texts) if type_ == "number" else parse_booleans(texts, digits=True)
    strays = np.flatnonzero(np.isnan(values) & ~marked_missing(texts, markers))
    if len(strays):
        raise invalid(int(strays[0]))
    return with_missing_marker(Column(name, type_, values), texts)


def with_missing_marker(column: Column, cells: pl.Series) -> Column:
    spellings = cells.filter(pl.Series(column.missing)).unique()
    return replace(column, missing_marker=spellings[0] or None) if len(spellings) == 1 else column


def convert(column: Column, type_: ColumnType) -> Column:
    """Read a dataset's column as another type, as though its cells had been sent as JSON."""
    if column.type == type_:
        return column
    gap = column.missing_marker if type_ == "category" else None
    cells = [gap if cell is None else cell for cell in column.cells()]
    return column_from_json(column.name, cells, type_, UPLOAD_MISSING_MARKERS)
