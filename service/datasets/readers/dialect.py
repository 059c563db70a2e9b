"""Guessing a delimited file's delimiter, decimal mark and header from its first rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from service.datasets.cells import marked_missing, parse_numbers
from service.datasets.schemas import Decimal
from service.errors import Code, ServiceError
from service.notices import Notice, WarningCode, notice

# The comma comes last because it also appears in decimals and in unquoted text.
_DELIMITERS = "\t;|,"
_SAMPLE_CHARACTERS = 2**20
_SAMPLE_RECORDS = 50
_SAMPLE_ROWS = 1000
_ROWS_TO_TRUST_REPEATS = 20


def records(text: str, delimiter: str) -> Iterator[tuple[int, int]]:
    """The line number and the number of cells of each record that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter == " ")
    try:
        for cells in reader:
            if len(cells) > 1 or any(map(str.strip, cells)):
                yield reader.line_num, len(cells)
    except csv.Error as error:
        raise ServiceError(
            Code.INVALID_FILE,
            f"Line {reader.line_num} cannot be split into cells ({error}); check its quotes.",
        ) from error


def guess_delimiter(text: str) -> str:
    """The delimiter that splits the first records most evenly."""
    sample = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    evenness = {delimiter: _evenness(sample, delimiter) for delimiter in _DELIMITERS}
    best = max(evenness, key=evenness.__getitem__)
    if evenness[best] > 0:
        return best
    trimmed = "\n".join(line.strip() for line in sample.splitlines())
    return " " if _evenness(trimmed, " ") > 0.9 else ","


def _evenness(sample: str, delimiter: str) -> float:
    if delimiter not in sample:
        return 0.0
    try:
        widths = Counter(width for _, width in islice(records(sample, delimiter), _SAMPLE_RECORDS))
    except ServiceError:
        return 0.0
    most_even = max((count for width, count in widths.items() if width > 1), default=0)
    return most_even / widths.total() if 2 * most_even >= widths.total() > 0 else 0.0


def guess_decimal(cells: pl.DataFrame, delimiter: str) -> tuple[Decimal, list[Notice]]:
    """Cells such as 1,234 may be thousands, so they decide only where no other cell does."""
    if delimiter == ",":
        return ".", []

    def count(number: str) -> int:
        return sum(cells.select(pl.all().str.contains(rf"^\s*[-+]?{number}\s*$").sum()).row(0))

    def sure_and_unsure(mark: Decimal) -> tuple[int, int]:
        unsure = count(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}")
        return count(rf"\d*[{mark}]\d+(?:[eE][-+]?\d+)?") - unsure, unsure

    commas, points = sure_and_unsure(","), sure_and_unsure(".")
    decimal: Decimal = "," if commas > points else "."
    sure, unsure = max(commas, points)
    usual = "," if delimiter == ";" else "."
    if sure or not unsure or decimal == usual:
        return decimal, []
    message = (
        f"Numbers written like 1{decimal}234 are read as decimals, though they could be "
        f"thousands; if so remove the separators, else pass decimal={decimal} to confirm."
    )
    return decimal, [notice(WarningCode.AMBIGUOUS_DECIMAL, message)]


def guess_header(cells: pl.DataFrame, decimal: Decimal) -> bool:
    """Whether the first row differs in kind from the rows below it."""
    number_columns = 0
    first_cell_repeats: list[bool] = []
    for column in cells.head(_SAMPLE_ROWS).select(pl.all().str.strip_chars()):
        is_number = ~np.isnan(parse_numbers(column, decimal))
        is_word = ~is_number if is_number.all() else ~is_number & ~marked_missing(column)
        if is_number[1:].sum() > is_word[1:].sum() or (len(column) == 1 and is_number[0]):
            if is_word[0]:
                return True
            number_columns += 1
        elif is_word[0] and 2 * column.n_unique() <= len(column) + 2:
            whole = cells[column.name].str.strip_chars()
            first_cell_repeats.append(bool((whole[1:] == whole[0]).any()))
    if not number_columns:
        return not (first_cell_repeats and all(first_cell_repeats))
    # Numbers can be names too, as in "country,2019,2020": a word that never recurs tells.
    enough = len(cells) >= _ROWS_TO_TRUST_REPEATS
    return enough and bool(first_cell_repeats) and not any(first_cell_repeats)
