"""What a user is told about a column whose reading lost something, or was a guess."""

import numpy as np

from solver.arrays import Ints
from svmd_core.errors import listed, quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.amounts import is_quantity
from svmd_core.tables.cells import Reading
from svmd_core.tables.names import fold
from svmd_core.tables.table import Column, as_number

SUSPICIOUS_SHARE = 0.5
"""Text with more than this share of numbers or dates was probably meant as such."""

_MOST_CATEGORIES_TO_COMPARE = 1000
_MOST_UNITS = 5


def of_reading(reading: Reading) -> list[Notice]:
    """For a column that takes the type that it was read as."""
    column, warnings = reading.column, []
    if len(reading.strays):
        units = f" and mixes the units {listed(reading.units)}" if len(reading.units) > 1 else ""
        message = (
            f"Column {quoted(column.name)} is read as {column.type}s{units}, so "
            f"{name_cells(reading.text, reading.strays)} became missing; correct the file, "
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
    return warnings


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
    extent, remedy = "is mostly", f"pass types={name}:{type_} to read those as missing"
    if reading.share < SUSPICIOUS_SHARE:
        extent, remedy = "has many", "if those mark gaps, empty them"
    return notice(
        WarningCode.NUMBERS_AS_CATEGORY if type_ == "number" else WarningCode.DATES_AS_CATEGORY,
        f"Column {quoted(name)} {extent} {type_}s but is read as a category because of "
        f"{name_cells(reading.text, reading.strays)}; {remedy}.",
    )


def has_few_words(numbers: Reading) -> bool:
    """Whether many numbers stand beside a word or two, which may mark gaps however often."""
    words = np.unique(numbers.text.values[numbers.strays])
    return 10 * len(words) <= len(numbers.text.categories)


def quantities(numbers: Reading) -> list[Notice]:
    """For a category whose cells are mostly amounts that cannot be put on one scale."""
    text = numbers.text
    matches = text.translate(np.array(list(map(is_quantity, text.categories)), dtype=np.float64))
    rows = numbers.strays[matches[numbers.strays] == 1]
    share = numbers.share + (1 - numbers.share) * len(rows) / max(1, len(numbers.strays))
    if share <= SUSPICIOUS_SHARE or not len(rows):
        return []
    cause = f"of {name_cells(text, rows)}; if these are quantities, write them all alike"
    if len(numbers.units) > 1:
        cause = f"it mixes the units {listed(numbers.units, _MOST_UNITS)}; convert them to one"
    message = f"Column {quoted(text.name)} is read as a category because {cause}."
    return [notice(WarningCode.NUMBERS_AS_CATEGORY, message)]


def unit_dropped(column: Column) -> Notice:
    return notice(
        WarningCode.UNIT_DROPPED,
        f"Column {quoted(column.name)} is read as numbers without their {quoted(column.unit)}; "
        f"pass types={column.name}:category to keep the text.",
    )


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


def name_cells(text: Column, rows: Ints) -> str:
    named = ", ".join(f"{quoted(text.label(text.values[row]))} in row {row}" for row in rows[:3])
    return named if len(rows) <= 3 else f"{named} and {len(rows) - 3} more"
