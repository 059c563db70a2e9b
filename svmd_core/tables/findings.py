"""What a user is told about a column whose reading lost something, or was a guess."""

import re

import numpy as np
import polars as pl

from solver.arrays import Ints
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.cells import Reading
from svmd_core.tables.names import fold
from svmd_core.tables.table import LARGEST_EXACT_INTEGER, Column, as_number

SUSPICIOUS_SHARE = 0.5
"""Text with more than this share of numbers or dates was probably meant as such."""

_MOST_CATEGORIES_TO_COMPARE = 1000
_CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥\u20a0-\u20bf]|USD|EUR|GBP|CHF|kr\.?)"
_QUANTITY = re.compile(
    rf"[-+−(<>~]?\s?{_CURRENCY}?\s?[-+]?\d[\d.,'\s]*?\s?"
    rf"(?:[%)-]|{_CURRENCY}|\s[^\W\d][\w/]{{0,4}}|°\w?|[kmc]?[gml])?"
)
_ZERO_FIRST = re.compile(r"\n *(0[0-9]+) *\n")
_PROBED_CODES = 1000


def of_reading(reading: Reading) -> list[Notice]:
    """For a column that takes the type that it was read as."""
    column, warnings = reading.column, []
    if len(reading.strays):
        message = (
            f"Column {quoted(column.name)} is read as {column.type}s, so "
            f"{_name_cells(reading.text, reading.strays)} became missing; correct the file, "
            f"or pass types={column.name}:category."
        )
        warnings.append(notice(WarningCode.STRAY_CELLS, message))
    if reading.doubtful is not None:
        row = reading.row_of(reading.doubtful)
        message = (
            f"Column {quoted(column.name)} has {quoted(reading.doubtful)} in row {row}, read as "
            f"{as_number(float(column.values[row]))}, but the file leaves its decimal mark in "
            f"doubt; pass decimal=. or decimal=, to settle it, or types={column.name}:category."
        )
        warnings.append(notice(WarningCode.AMBIGUOUS_DECIMAL, message))
    return warnings + long_integers(column)


def ambiguous_dates(dates: Reading) -> Notice:
    assert dates.doubtful is not None
    return notice(
        WarningCode.AMBIGUOUS_DATE,
        f"Column {quoted(dates.column.name)} stays a category, because dates such as "
        f"{quoted(dates.doubtful)} in row {dates.row_of(dates.doubtful)} can be read in more than "
        "one order; pass date_order=dmy, mdy or ymd.",
    )


def mostly(reading: Reading) -> Notice:
    """For a column that stays a category, though most of it could be read."""
    name, type_ = reading.column.name, reading.column.type
    return notice(
        WarningCode.NUMBERS_AS_CATEGORY if type_ == "number" else WarningCode.DATES_AS_CATEGORY,
        f"Column {quoted(name)} is mostly {type_}s but is read as a category because of "
        f"{_name_cells(reading.text, reading.strays)}; pass types={name}:{type_} to read those "
        "as missing.",
    )


def has_few_words(numbers: Reading) -> bool:
    """Whether many numbers stand beside a word or two, which may mark gaps however often."""
    words = np.unique(numbers.text.values[numbers.strays])
    return 10 * len(words) <= len(numbers.text.categories)


def is_quantity(text: str) -> bool:
    """Whether the text is a number, perhaps with a unit or a currency."""
    return len(text) < 40 and _QUANTITY.fullmatch(text) is not None


def quantities(numbers: Reading) -> list[Notice]:
    text = numbers.text
    matches = text.translate(np.array(list(map(is_quantity, text.categories)), dtype=np.float64))
    rows = numbers.strays[matches[numbers.strays] == 1]
    share = numbers.share + (1 - numbers.share) * len(rows) / len(numbers.strays)
    if share <= SUSPICIOUS_SHARE:
        return []
    message = (
        f"Column {quoted(text.name)} is read as a category because of {_name_cells(text, rows)}; "
        "if these are quantities, remove the units, or pass `decimal`."
    )
    return [notice(WarningCode.NUMBERS_AS_CATEGORY, message)]


def numbers_in_quotes(name: str) -> Notice:
    return notice(
        WarningCode.NUMBERS_AS_CATEGORY,
        f"Column {quoted(name)} holds numbers in quotes, so it is a category; if they are "
        f"quantities, drop the quotes or pass types={name}:number.",
    )


def similar_categories(column: Column) -> list[Notice]:
    if len(column.categories) > _MOST_CATEGORIES_TO_COMPARE:
        return []
    seen: dict[str, str] = {}
    for category in column.categories:
        key = fold(category).rstrip(".")
        # Single letters are codes, in which a and A often differ.
        if len(key) > 1 and seen.setdefault(key, category) != category:
            message = (
                f"Column {quoted(column.name)} has both {quoted(seen[key])} and "
                f"{quoted(category)}, which stay two categories; if they are one, spell them alike."
            )
            return [notice(WarningCode.SIMILAR_CATEGORIES, message)]
    return []


def leading_zeros(name: str, cells: pl.Series) -> list[Notice]:
    """For a column that is read as numbers: 007 may be a code, or a count that was padded."""
    sample = cells.gather_every(len(cells) // _PROBED_CODES + 1).to_list()
    if not (code := _ZERO_FIRST.search("\n".join(["", *filter(None, sample), ""]))):
        return []
    message = (
        f"Column {quoted(name)} is read as numbers, though {quoted(code[1])} starts with "
        f"a zero; pass types={name}:category if these are codes, or else types={name}:number."
    )
    return [notice(WarningCode.LEADING_ZEROS, message)]


def long_integers(column: Column) -> list[Notice]:
    values = column.values
    long = values[(values > LARGEST_EXACT_INTEGER) | (values < -LARGEST_EXACT_INTEGER)]
    # Past 2^64 they are no longer ids or counters, and nobody expects every digit.
    if not (np.abs(long) < 2.0**64).any():
        return []
    message = (
        f"Column {quoted(column.name)} holds numbers too long to keep every digit; "
        f"if they are ids, pass types={column.name}:category."
    )
    return [notice(WarningCode.LONG_INTEGERS, message)]


def _name_cells(text: Column, rows: Ints) -> str:
    named = ", ".join(f"{quoted(text.label(text.values[row]))} in row {row}" for row in rows[:3])
    return named if len(rows) <= 3 else f"{named} and {len(rows) - 3} more"
