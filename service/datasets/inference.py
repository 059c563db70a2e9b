"""Deciding each uploaded column's type, and saying so wherever the decision loses something."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from service.datasets.cells import (
    UPLOAD_MISSING_MARKERS,
    category_column,
    column_from_json,
    marked_missing,
    parse_booleans,
    parse_numbers,
    text_series,
    with_missing_marker,
)
from service.datasets.schemas import Decimal
from service.datasets.table import LARGEST_EXACT_INTEGER, Column, ColumnType
from service.errors import Code, ServiceError, quoted
from service.notices import Notice, WarningCode, notice
from solver.arrays import Bools, Ints

_NUMBER_SHARE = 0.9
"""From this share of numbers among the cells that are not missing, the rest count as strays."""
_SUSPICIOUS_SHARE = 0.5
_FORMATTED_NUMBER = r"^[-+]?[$€£]?\s?(?:\d{1,3}(?:[,.'\s]\d{3})+|\d+)(?:[.,]\d+)?\s?[%$€£]?$"
_JSON_TYPES: dict[type, ColumnType] = {int: "number", float: "number", bool: "boolean"}


def type_text(
    name: str, cells: pl.Series, decimal: Decimal, forced: ColumnType | None
) -> tuple[Column, list[Notice]]:
    """Type a column of a text file."""
    numbers = parse_numbers(cells, decimal)
    if forced in (None, "number") and not np.isnan(numbers).any():
        column = Column(name, "number", numbers)
        return column, _long_integers(column)

    cells = cells.str.strip_chars()
    if forced == "category":
        return category_column(name, cells), []
    present = ~marked_missing(cells)
    numbers = parse_numbers(cells, decimal)
    share = float(np.mean(~np.isnan(numbers[present]))) if present.any() else 1.0
    if forced == "number" or (forced is None and share >= _NUMBER_SHARE):
        column = Column(name, "number", numbers)
    else:
        column = Column(name, "boolean", parse_booleans(cells, digits=forced == "boolean"))
        if forced is None and column.missing[present].any():
            words = np.flatnonzero(present & np.isnan(numbers))
            if share > _SUSPICIOUS_SHARE:
                return category_column(name, cells), [_mostly_numbers(name, cells, words)]
            return category_column(name, cells), _formatted_numbers(name, cells, present, words)
    strays = np.flatnonzero(present & column.missing)
    warnings = [_stray_cells(column, cells, strays)] if len(strays) else []
    return with_missing_marker(column, cells), warnings + _long_integers(column)


def type_json(
    name: str, cells: Sequence[Any], forced: ColumnType | None
) -> tuple[Column, list[Notice]]:
    """Type a column of JSON values. These carry their own types, so text stays text."""
    column = column_from_json(
        name, cells, forced or _json_type(name, cells), UPLOAD_MISSING_MARKERS
    )
    if forced is None and column.categories:
        texts = text_series(column.categories)
        numbers = parse_numbers(texts)[~marked_missing(texts)]
        if len(numbers) and np.mean(~np.isnan(numbers)) > _SUSPICIOUS_SHARE:
            message = (
                f"Column {quoted(name)} holds numbers in quotes, so it is a category; if they are "
                f"quantities, drop the quotes or pass types={name}:number."
            )
            return column, [notice(WarningCode.NUMBERS_AS_CATEGORY, message)]
    return column, _long_integers(column)


def _json_type(name: str, cells: Sequence[Any]) -> ColumnType:
    kinds = set(map(type, cells))
    if str in kinds and not kinds & _JSON_TYPES.keys():
        return "category"
    if kinds <= {int, float, type(None)}:
        return "number"
    first_rows: dict[ColumnType, int] = {}
    for row, cell in enumerate(cells):
        is_marker = isinstance(cell, str) and cell.strip().lower() in UPLOAD_MISSING_MARKERS
        if isinstance(cell, int | float | str) and not is_marker:
            first_rows.setdefault(_JSON_TYPES.get(type(cell), "category"), row)
    if len(first_rows) > 1:
        mixed = " and ".join(f"{quoted(cells[row])} (row {row})" for row in first_rows.values())
        raise ServiceError(
            Code.INVALID_VALUE,
            f"Column {quoted(name)} mixes types: {mixed}; use one type, or name it in `types`.",
        )
    return next(iter(first_rows), "category")


def _name_cells(cells: pl.Series, rows: Ints) -> str:
    named = ", ".join(f"{quoted(cells[row])} in row {row}" for row in rows[:3].tolist())
    return named if len(rows) <= 3 else f"{named} and {len(rows) - 3} more"


def _stray_cells(column: Column, cells: pl.Series, rows: Ints) -> Notice:
    return notice(
        WarningCode.STRAY_CELLS,
        f"Column {quoted(column.name)} is read as {column.type}s, so {_name_cells(cells, rows)} "
        f"became missing; correct the file, or pass types={column.name}:category.",
    )


def _mostly_numbers(name: str, cells: pl.Series, rows: Ints) -> Notice:
    return notice(
        WarningCode.NUMBERS_AS_CATEGORY,
        f"Column {quoted(name)} is mostly numbers but is read as a category because of "
        f"{_name_cells(cells, rows)}; pass types={name}:number to read those as missing.",
    )


def _formatted_numbers(name: str, cells: pl.Series, present: Bools, words: Ints) -> list[Notice]:
    formatted = cells.str.contains(_FORMATTED_NUMBER).fill_null(False).to_numpy()
    if formatted[present].mean() <= _SUSPICIOUS_SHARE:
        return []
    message = (
        f"Column {quoted(name)} is read as a category because of "
        f"{_name_cells(cells, words[formatted[words]])}; if these are quantities, remove the "
        "units and thousands separators, or pass `decimal`."
    )
    return [notice(WarningCode.NUMBERS_AS_CATEGORY, message)]


def _long_integers(column: Column) -> list[Notice]:
    sizes = np.abs(column.values)
    # Past 2^64 they are no longer ids or counters, and nobody expects every digit.
    if not ((sizes > LARGEST_EXACT_INTEGER) & (sizes < 2.0**64)).any():
        return []
    message = (
        f"Column {quoted(column.name)} holds numbers too long to keep every digit; "
        f"if they are ids, pass types={column.name}:category."
    )
    return [notice(WarningCode.LONG_INTEGERS, message)]
