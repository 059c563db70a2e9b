"""Reading cells as a given type. Uploads and prediction rows both pass through here.

Cells first become a category column, so that each distinct text is parsed once.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats, Ints
from svmd_core.errors import Code, ProblemError, RowError, quoted
from svmd_core.tables.amounts import Amounts, split_amount, without_unit
from svmd_core.tables.dates import DateOrder, parse_numeric_date, read_dates
from svmd_core.tables.numbers import Decimals, half_width, read_numbers
from svmd_core.tables.table import Column, ColumnType, as_number
from svmd_core.tables.vectors import read_vectors, require_width

UNKNOWN_MARK = "?"
"""Missing in a column of any type."""
DASHES = ("-", "--", "---", "–", "—")
_WORDS_FOR_A_GAP = ("na", "n/a", "#n/a", "null", "none", "<na>", ".", "\\n")
MISSING_MARKERS = ("", UNKNOWN_MARK, *_WORDS_FOR_A_GAP, *DASHES)
"""In any letter case, but not among text: there NA may be North America. pandas writes
<NA>, Stata and SAS a point, and database dumps \\N."""
_SHEET_ERRORS = ("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#nv")
UPLOAD_MISSING_MARKERS = (*MISSING_MARKERS, "nan", *_SHEET_ERRORS)
"""Exporters write NaN for a gap; in a row to predict on, it is more likely a fault upstream."""

NUMBER_TYPES = frozenset({int, float, type(None)})
SCALAR_TYPES = NUMBER_TYPES | {bool, str}

_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), 0.0
)
_REMEDY = {
    "number": "a finite number",
    "boolean": "true or false",
    "category": "a single value",
    "datetime": "a date such as 2025-04-03 or 2025-04-03T12:00:00Z",
}

Place: TypeAlias = Callable[[int], tuple[int, str]]
"""Gives a cell's row and column name, where the cells are not one whole column."""


@dataclass(frozen=True)
class Notation:
    """How a column's values are written."""

    decimals: Decimals = field(default_factory=Decimals)
    date_order: DateOrder | None = None
    markers: Sequence[str] = UPLOAD_MISSING_MARKERS
    unit: str | None = None
    """The unit of the feature or of the earlier rows. A number in another unit is a stray."""
    in_file: bool = False
    """A file may bring a unit of its own, and dates as Excel's day count; a request may not."""
    width: int | None = None
    """The length of the feature's vectors, or of those in the earlier rows."""

    def is_gap(self, text: str) -> bool:
        return text.strip().lower() in self.markers


_IN_A_REQUEST = Notation(markers=MISSING_MARKERS)


@dataclass(frozen=True)
class Reading:
    """A column of text, read as another type."""

    text: Column
    column: Column
    strays: Ints
    """The rows that are neither of the type nor marked as missing."""
    doubtful: str | None = None
    """A cell that could be read in two ways."""
    units: Sequence[str] = ()
    """The units that its numbers have, the commonest first."""
    unit: str | None = None
    """The unit that was expected."""

    @property
    def share(self) -> float:
        """Of the cells that are not marked as missing, those that are of the type."""
        n_read = int(np.count_nonzero(~self.column.missing))
        return n_read / (n_read + len(self.strays)) if len(self.strays) else 1.0

    def row_of(self, cell: str) -> int:
        """The first row that holds this text, perhaps beside a unit."""
        texts = [half_width(category.strip()) for category in self.text.categories]
        bare = [amount.number if (amount := split_amount(text)) else text for text in texts]
        return int(np.argmax(self.text.values == (texts if cell in texts else bare).index(cell)))


def text_column(name: str, cells: pl.Series) -> Column:
    """Categories without their padding, and with accents in one Unicode form."""
    distinct = cells.drop_nulls().unique()
    tidied = distinct.str.strip_chars()
    if not tidied.str.len_chars().equals(tidied.str.len_bytes()):
        tidied = tidied.str.normalize("NFC")
    categories = tidied.filter(tidied != "").unique().sort()
    if not tidied.equals(distinct):
        cells = cells.replace_strict(distinct, tidied, default=None)
    codes = cells.cast(pl.Enum(categories), strict=False).to_physical().cast(pl.Float64)
    return Column(name, "category", codes.to_numpy(), tuple(categories.to_list()))


def text_column_of_list(name: str, cells: Sequence[str | None]) -> Column:
    """Categories as they are spelt, without Polars, whose cost would dominate a small request."""
    categories = sorted(cell for cell in set(cells) if cell and not cell.isspace())
    positions: dict[str | None, int] = {category: at for at, category in enumerate(categories)}
    values = np.array([positions.get(cell, np.nan) for cell in cells], dtype=np.float64)
    return Column(name, "category", values, tuple(categories))


def spelt_alike(cells: Sequence[str | None]) -> list[str | None]:
    """Texts that differ only in padding or Unicode form become one; others stay as given."""
    tidied = {cell: unicodedata.normalize("NFC", cell.strip()) for cell in set(cells) if cell}
    counts = Counter(tidied.values())
    return [tidied[cell] if cell and counts[tidied[cell]] > 1 else cell for cell in cells]


def as_text(cell: object) -> str | None:
    """A JSON value as a CSV file would spell it."""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(as_number(cell))
    return None if cell is None else str(cell)


def marked_missing(texts: Sequence[str], markers: Sequence[str] = UPLOAD_MISSING_MARKERS) -> Bools:
    return np.array([text.lower() in markers for text in texts], dtype=np.bool_)


def read_text(text: Column, type_: ColumnType, notation: Notation) -> Reading:
    """Cells that are not of the type, which is not `category`, become missing."""
    texts = [half_width(category.strip()) for category in text.categories]
    is_marker = marked_missing(texts, notation.markers)
    amounts, doubtful, order = Amounts(texts), None, None
    parsed: Floats
    if type_ == "number":
        numbers = read_numbers(texts, notation.decimals)
        if (np.isnan(numbers.values) & ~is_marker).any():
            counts = np.bincount(text.values[~text.missing].astype(np.intp), minlength=len(texts))
            amounts = without_unit(texts, counts.tolist(), notation.unit, notation.in_file)
            numbers = read_numbers(amounts.numbers, notation.decimals)
        parsed, doubtful = numbers.values, numbers.doubtful
    elif type_ == "datetime":
        dates = read_dates(texts, notation.date_order)
        parsed, doubtful, order = dates.values, dates.doubtful, dates.order
        for at in np.flatnonzero(np.isnan(parsed) & notation.in_file):
            parsed[at] = parse_numeric_date(texts[at])
    else:
        parsed = np.array([_BOOLEANS.get(spelling.lower(), np.nan) for spelling in texts])
    unread = np.isnan(parsed)
    strays = np.flatnonzero(text.translate((unread & ~is_marker).astype(np.float64)) == 1)
    has_one_marker = np.count_nonzero(unread) == 1 and not text.missing.any()
    marker = texts[unread.argmax()] if has_one_marker else None
    column = Column(text.name, type_, text.translate(parsed), (), marker, order, amounts.unit)
    return Reading(text, column, strays, doubtful, amounts.units, notation.unit)


def require_clean(reading: Reading, place: Place | None = None) -> Column:
    """The column, unless a cell is of another type or is an ambiguous date."""
    column = reading.column
    if len(reading.strays):
        at = int(reading.strays[0])
        cell = reading.text.label(reading.text.values[at])
        raise _invalid(
            cell, column.type, *(place(at) if place else (at, column.name)), reading.unit
        )
    if reading.doubtful is not None and column.type == "datetime":
        raise ambiguous(reading)
    return column


def ambiguous(reading: Reading, place: Place | None = None) -> ProblemError:
    assert reading.doubtful is not None
    at = reading.row_of(reading.doubtful)
    row, name = place(at) if place else (at, reading.column.name)
    remedy = (
        "whose day and month could be either way round; write it as YYYY-MM-DD, or send it in a "
        "file with date_order=dmy, mdy or ymd"
        if reading.column.type == "datetime"
        else "where the comma could mark decimals or thousands; write a plain number, or send it "
        "in a file with `decimal`"
    )
    complaint = f"holds {quoted(reading.doubtful)}, {remedy}."
    return RowError.at(Code.AMBIGUOUS_VALUE, row, name, complaint)


def column_from_json(
    name: str,
    cells: Sequence[Any],
    type_: ColumnType,
    notation: Notation = _IN_A_REQUEST,
    place: Place | None = None,
) -> Column:
    """Read JSON values as a column of the given type, refusing any that do not fit it."""
    kinds = set(map(type, cells))
    if type_ == "number" and kinds <= NUMBER_TYPES:
        return Column(name, type_, np.array(cells, dtype=np.float64))
    if type_ == "vector":
        return read_vectors(name, cells, notation.width, notation.is_gap)
    if not kinds <= SCALAR_TYPES:
        at = next(at for at, cell in enumerate(cells) if type(cell) not in SCALAR_TYPES)
        raise _invalid(cells[at], type_, *(place(at) if place else (at, name)))
    spellings = [as_text(cell) for cell in cells]
    if type_ == "number" and notation.decimals.mark == ",":
        spellings = [
            spelling.replace(".", ",") if spelling and isinstance(cell, float) else spelling
            for cell, spelling in zip(cells, spellings, strict=True)
        ]
    text = text_column_of_list(name, spellings)
    if type_ == "category":
        return text
    reading = read_text(text, type_, notation)
    column = require_clean(reading, place)
    if reading.doubtful is not None:
        raise ambiguous(reading, place)
    return column


def convert(
    column: Column,
    type_: ColumnType,
    date_order: DateOrder | None = None,
    unit: str | None = None,
    width: int | None = None,
) -> Column:
    """Read a dataset's column as another type, as though its cells had been sent as JSON."""
    if unit and column.unit and column.unit != unit:
        raise ProblemError(
            Code.INVALID_VALUE,
            f"Column {quoted(column.name)} is in {quoted(column.unit)} where {quoted(unit)} is "
            "expected; convert it.",
            column=column.name,
        )
    if column.type == type_:
        require_width(column, width)
        return column
    gap = column.missing_marker if type_ == "category" else None
    cells = [gap if cell is None else cell for cell in column.labels()]
    return column_from_json(
        column.name, cells, type_, Notation(date_order=date_order, unit=unit, width=width)
    )


def without_unknown_mark(text: Column) -> Column:
    if UNKNOWN_MARK not in text.categories:
        return text
    at = text.categories.index(UNKNOWN_MARK)
    positions = np.insert(np.arange(len(text.categories) - 1.0), at, np.nan)
    return replace(
        text,
        values=text.translate(positions),
        categories=text.categories[:at] + text.categories[at + 1 :],
        missing_marker=None if text.missing.any() else UNKNOWN_MARK,
    )


def _invalid(
    cell: object, type_: ColumnType, row: int, name: str, unit: str | None = None
) -> ProblemError:
    wanted = _REMEDY[type_] + (f" in {quoted(unit)}" if unit else "")
    complaint = f"holds {quoted(cell)}; give {wanted}, or null for a missing value."
    return RowError.at(Code.INVALID_VALUE, row, name, complaint)
