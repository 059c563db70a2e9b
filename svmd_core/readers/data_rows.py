"""Leaving out the rows of a table that are no data: repeated headers, totals and notes."""

import math
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats
from svmd_core.errors import Code, RowError, listed
from svmd_core.notices import Notice
from svmd_core.readers.header import Header
from svmd_core.readers.layout import (
    Record,
    holds_values,
    is_word,
    n_filled,
    records_of,
    skipped,
)
from svmd_core.tables.numbers import Decimal, Decimals, parse_plain

_HEAD_ROWS = 50
_MOST_NOTES = 10
_FEWEST_TERMS = 5
"""A sum of fewer numbers may equal another by chance."""
_SUMMARY = re.compile(
    r"(?:grand |sub|ins)?(?:tota+l[es]?|sum(?:me|m?a)?|somme|gesamt\w*|ergebnis"
    r"|average|mean|mittelwert|durchschnitt|moyenne)(?: \w+)?:?",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r".*[\s:`].*", re.DOTALL)


def data_rows(
    cells: pl.DataFrame, header: Header, decimals: Decimals
) -> tuple[Bools, list[Notice]]:
    """Which rows are data: those below the header, less its repeats, totals and footnotes."""
    is_data = np.arange(cells.height) >= header.n_rows
    if cells.width == 1 or cells.height - header.n_rows < 4:
        return is_data, []
    warnings = []
    body = cells[header.n_rows :]
    if header.names is not None and (repeats := _header_repeats(cells, header.n_rows)):
        left_out = records_of(cells[repeats])
        warnings += skipped(left_out, "a repeat of the header", "remove it to confirm")
        is_data[repeats] = False
        body = cells.filter(is_data)

    tail = records_of(body.tail(min(_MOST_NOTES, max(body.height - 2, 0))))
    kept = len(tail)
    while kept and cells.width > 2 and _is_note(tail[kept - 1], body.to_series(0)):
        kept -= 1
    labelled = kept
    while labelled and _SUMMARY.fullmatch(next(filter(None, tail[labelled - 1]), "")):
        labelled -= 1
    start = body.height - len(tail)
    above, mark = body[: start + labelled], decimals.mark
    summaries = (_summarises(row, above, mark) for row in tail[labelled:kept])
    if (first := next((at for at, found in enumerate(summaries) if found), None)) is not None:
        kept = labelled + first
    elif kept and _is_bare_total(tail[kept - 1], body[: start + kept - 1], mark):
        kept -= 1
    warnings += skipped(tail[kept:], "totals or notes below the table", "remove them to confirm")
    is_data[np.flatnonzero(is_data)[start + kept :]] = False
    return is_data, warnings


def _header_repeats(cells: pl.DataFrame, n_rows: int) -> list[int]:
    """The rows in which files that were joined end to end repeat their header."""
    header = records_of(cells.head(n_rows))
    names = header[0]
    key = next((at for at, name in enumerate(names) if is_word(name)), 0)
    # Run the cheap check first: it rules out most files by one column.
    spellings = {*filter(None, names), cells[0, key] or ""}
    candidates = np.flatnonzero(cells.to_series(key).is_in(spellings).fill_null(False).to_numpy())
    repeats: list[int] = []
    for at, record in zip(candidates.tolist(), records_of(cells[candidates]), strict=True):
        if at >= n_rows and record == names:
            below = records_of(cells[at : at + n_rows]) if n_rows > 1 else header
            repeats += range(at, at + (n_rows if below == header else 1))
        elif at >= n_rows and sorted(record) == sorted(names) and len(candidates) < _MOST_NOTES:
            _refuse_other_order(record, cells, at, n_rows)
    return repeats


def _refuse_other_order(record: Record, cells: pl.DataFrame, at: int, n_rows: int) -> None:
    head = records_of(cells[n_rows : min(at, _HEAD_ROWS)])
    if all(map(is_word, filter(None, record))) and any(map(holds_values, zip(*head, strict=True))):
        complaint = (
            f"repeats the header in another order, {listed(record)}; upload the rows from there "
            "on as a file of their own, with `extends`."
        )
        raise RowError.at(Code.INVALID_ROW, at - n_rows, None, complaint)


def _is_note(record: Record, first_column: pl.Series) -> bool:
    alone = n_filled(record) == 1 and is_word(record[0]) and _SENTENCE.fullmatch(record[0])
    if not alone:
        return False
    # Among names and other free text it may be a row whose other cells are missing.
    sample = first_column.head(_HEAD_ROWS).str.strip_chars().fill_null("").to_list()
    return holds_values(sample) or (record[0] not in sample and 4 * len(set(sample)) <= len(sample))


def _summarises(record: Record, above: pl.DataFrame, mark: Decimal) -> bool:
    """Whether one of its numbers is the sum or the mean of its column."""
    for number, column in _numbers_below(record, above, mark):
        terms = _amounts(column, mark)
        if len(terms) and (
            _is_sum(number, terms, 1e-3) or _is_sum(number, terms / len(terms), 1e-3)
        ):
            return True
    return False


def _is_bare_total(record: Record, above: pl.DataFrame, mark: Decimal) -> bool:
    """A totals row without a label: several column sums, or one sum and nothing else."""
    n_sums = 0
    for number, column in _numbers_below(record, above, mark):
        # Run the cheap check first: it rules out most files without parsing a column.
        if not (np.abs(_amounts(column.head(_HEAD_ROWS), mark)) < abs(number)).all():
            return False
        terms = _amounts(column, mark)
        if np.count_nonzero(terms) < _FEWEST_TERMS or not _is_sum(number, terms, 1e-6):
            return False
        n_sums += 1
    return n_sums > 1 or n_sums == n_filled(record) == 1


def _numbers_below(
    record: Record, above: pl.DataFrame, mark: Decimal
) -> Iterator[tuple[float, pl.Series]]:
    numbers = _read_amounts(pl.Series(record), mark)
    for at in np.flatnonzero(~np.isnan(numbers)).tolist():
        yield float(numbers[at]), above.to_series(at)


def _amounts(cells: pl.Series, mark: Decimal) -> Floats:
    values = _read_amounts(cells, mark)
    return values[~np.isnan(values)]


def _read_amounts(cells: pl.Series, mark: Decimal) -> Floats:
    """Numbers, despite thousands separators and currency signs; NaN for other cells."""
    return parse_plain(cells.str.replace_all(rf"[\s\p{{Sc}}'’,.&&[^{mark}]]", ""), mark)


def _is_sum(number: float, terms: Floats, tolerance: float) -> bool:
    # Divided first, so that the sum cannot overflow.
    mean = float(np.sum(terms / len(terms)))
    return mean != 0 and math.isclose(number / len(terms), mean, rel_tol=tolerance)
