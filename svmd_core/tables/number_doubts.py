"""Warnings about a column that reads as numbers but may mean something else."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from solver.arrays import Bools, Floats
from svmd_core.errors import quoted
from svmd_core.notices import Notice, WarningCode, notice
from svmd_core.tables.dates import iso_text, serial_seconds
from svmd_core.tables.table import LARGEST_EXACT_INTEGER, Column, as_number

PROBED_CELLS = 1000

_ZERO_FIRST = r"0[0-9]+"
_WELL_CODE = r"[0-9]+(?:E[0-9]|e0[0-9])[0-9]*"
"""Programs write an exponent with a sign, or at least after a point."""
_GROUPED = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"
_FIND_ZERO_FIRST = re.compile(rf"\n *({_ZERO_FIRST}) *\n").search
_FIND_WELL_CODE = re.compile(rf"\n *({_WELL_CODE}) *\n").search
_ALL_BELOW_A_MILLION = re.compile(
    rf"\n(?: *(?:{_GROUPED}|-?[0-9]{{1,3}}|[^\d\n]+) *\n)*+"
).fullmatch

_DATE_NAME = re.compile(
    r"(?<!candi)(?<!man)date(?![a-z])|datum|birth|timestamp|deadline|expir|[_ ](?:at|on)$|"
    r"(?<![a-z])(?:dates|day|tag|dt|dob|when|month|week|fecha|born|due|since)(?![a-z])|"
    r"(?:creat|updat|modifi|shipp|order|deliver|open|clos|join|hir|receiv|issu|record|start|end)ed$"
)
_PLAUSIBLE_DAYS = (10_000, 60_000)
"""1927 to 2064, as Excel counts days."""
_RECENT_DAYS = (36_526, 51_136)
"""2000 to 2040."""
_FEWEST_IN_ORDER = 10


def of_values(column: Column, *, may_be_dates: bool = False) -> list[Notice]:
    if column.type != "number":
        return []
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    if max(-low, high) > LARGEST_EXACT_INTEGER:
        return _long_integers(column)
    is_plausible = _PLAUSIBLE_DAYS[0] <= low <= high <= _PLAUSIBLE_DAYS[1]
    return _serial_dates(column) if may_be_dates and is_plausible and not column.unit else []


def suspect_values(values: Floats) -> Bools:
    """The columns of a matrix for which `of_values` may have a warning, or that are infinite."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    days = (low >= _PLAUSIBLE_DAYS[0]) & (high <= _PLAUSIBLE_DAYS[1])
    suspect: Bools = days | (np.fmax(-low, high) > LARGEST_EXACT_INTEGER)
    return suspect


def of_spellings(
    name: str, cells: Sequence[str | None], *, codes: bool, mark: bool
) -> list[Notice]:
    """From a sample of the cells. The flags say whether codes and the decimal mark are open."""
    lines = "\n".join(["", *filter(None, cells), ""])
    remedy = f"pass types={name}:category if these are codes, or else types={name}:number"
    subject = f"Column {quoted(name)} is read as numbers, though"
    if codes and (code := _FIND_ZERO_FIRST(lines)):
        message = f"{subject} {quoted(code[1])} starts with a zero; {remedy}."
        return [notice(WarningCode.LEADING_ZEROS, message)]
    if codes and "." not in lines and "e" in lines.lower() and (code := _FIND_WELL_CODE(lines)):
        message = f"{subject} {quoted(code[1])} looks like a code; {remedy}."
        return [notice(WarningCode.CODES_AS_NUMBERS, message)]
    if mark and "." in lines and _ALL_BELOW_A_MILLION(lines):
        return _points_for_thousands(name, lines)
    return []


def suspect_spellings(cells: pl.Series, values: Floats) -> Bools:
    """The columns for which `of_spellings` may have a warning. `cells` go row by row."""
    whole = values == np.rint(values)
    suspect = np.zeros(values.shape[1], dtype=np.bool_)
    at = np.flatnonzero(whole)
    is_code = cells.gather(at).str.contains(f"^(?:{_ZERO_FIRST}|{_WELL_CODE})$").to_numpy()
    suspect[at[is_code] % len(suspect)] = True

    mixed = np.flatnonzero((whole & (np.abs(values) >= 10)).any(axis=0) & ~whole.all(axis=0))
    at = mixed + len(suspect) * np.arange(len(values))[:, None]
    grouped = cells.gather(at.ravel()).str.contains(f"^{_GROUPED}$").fill_null(False).to_numpy()
    fits = grouped.reshape(at.shape) | whole[:, mixed] | np.isnan(values[:, mixed])
    suspect[mixed] |= fits.all(axis=0) & grouped.reshape(at.shape).any(axis=0)
    return suspect


def _points_for_thousands(name: str, lines: str) -> list[Notice]:
    """A writer of decimals gives them all three places, or else drops the zeros at the end."""
    grouped, bare = re.findall(_GROUPED, lines), re.findall(r"(?m)^ *-?[0-9]{2,3} *$", lines)
    padded = [cell for cell in grouped if cell.endswith("0")]
    if not (bare and grouped) or not (padded or (len(grouped) > 2 and len(bare) > 1)):
        return []
    cell = (padded or grouped)[0]
    message = (
        f"Column {quoted(name)} has {quoted(cell)}, read as {as_number(float(cell))}, beside "
        f"{quoted(bare[0].strip())}, so its points may separate thousands; pass decimal=, if they "
        "do, or else decimal=. to confirm."
    )
    return [notice(WarningCode.AMBIGUOUS_DECIMAL, message)]


def _serial_dates(column: Column) -> list[Notice]:
    """Salaries lie in the same range, so the name or the order must suggest dates too."""
    days = column.values[~column.missing]
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()
    steps = np.diff(days)
    is_log = (
        len(days) >= _FEWEST_IN_ORDER
        and _RECENT_DAYS[0] <= days[0] < days[-1] <= _RECENT_DAYS[1]
        and (steps >= 0).all()
        and np.median(steps) <= 31
    )
    if not (_DATE_NAME.search(words) or is_log):
        return []
    message = (
        f"Column {quoted(column.name)} is read as numbers, but may be Excel's day count, in which "
        f"{as_number(float(days[0]))} is {iso_text(serial_seconds(days[0]))}; pass "
        f"types={column.name}:datetime if so, or else types={column.name}:number."
    )
    return [notice(WarningCode.DATES_AS_NUMBERS, message)]


def _long_integers(column: Column) -> list[Notice]:
    sizes = np.abs(column.values)
    # Numbers past 2^64 are no ids or counters, so nobody expects every digit of them.
    if not ((sizes > LARGEST_EXACT_INTEGER) & (sizes < 2.0**64)).any():
        return []
    message = (
        f"Column {quoted(column.name)} holds numbers too long to keep every digit; "
        f"if they are ids, pass types={column.name}:category."
    )
    return [notice(WarningCode.LONG_INTEGERS, message)]
