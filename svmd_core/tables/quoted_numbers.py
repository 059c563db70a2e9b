"""Numbers that arrived as text, as they do from programs that quote every JSON value."""

import re

import numpy as np

from svmd_core.tables.cells import MISSING_MARKERS, Notation, read_text
from svmd_core.tables.numbers import is_number
from svmd_core.tables.table import Column

_LEADING_ZERO = re.compile(r"\s*0\d")
_SAMPLE = 20


def as_numbers(column: Column) -> Column | None:
    """The column as numbers, if each cell is one or marks a gap. 007 is a code, not a number."""
    if column.type != "category":
        return column if column.type == "number" else None
    # Run the cheap check first: it rules out most columns by a few of their values.
    sample = (text.strip() for text in column.categories[:: len(column.categories) // _SAMPLE + 1])
    if not all(is_number(text) or text.lower() in MISSING_MARKERS for text in sample):
        return None
    reading = read_text(column, "number", Notation(markers=MISSING_MARKERS))
    if len(reading.strays) or reading.doubtful or any(map(_LEADING_ZERO.match, column.categories)):
        return None
    return None if np.isnan(reading.column.values).all() else reading.column
