"""Dates and times, as seconds since 1970. A time without a zone is taken as UTC."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from solver.arrays import Floats

DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]

_EPOCH = datetime(1970, 1, 1)
FIRST_SECOND = (datetime.min - _EPOCH).total_seconds()
LAST_SECOND = (datetime.max.replace(microsecond=0) - _EPOCH).total_seconds()

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for length in (3, 4, None)
}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>[.,]\d+)?)?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC?|GMT)?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?: \([a-z ]+\))?)?"
)
_TIME = rf"(?:(?:[T:]|,? +(?:at )?){_CLOCK})?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +)?"
_YEAR = r"(?P<y>(?:1[89]|2[01])\d\d)"
_PLAIN_ORDER = [
    re.compile(layout, re.ASCII | re.IGNORECASE)
    for layout in (
        r"(?P<y>\d{4})(?P<by>[-/.])(?P<m>\d\d?)(?P=by)(?P<d>\d\d?)" + _TIME,
        _WEEKDAY + r"(?P<d>\d\d?)\.?[- /](?P<m>[a-z]{3,9})\.?,?[- /](?P<y>\d{4}|\d\d)" + _TIME,
        r"(?P<d>\d\d)(?P<m>[a-z]{3})(?P<y>\d{4})" + _TIME,
        _WEEKDAY + r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})" + _TIME,
        _WEEKDAY + rf"(?P<m>[a-z]{{3}}) +(?P<d>\d\d?) {_CLOCK} ?(?P<y>\d{{4}})",
        _YEAR + r"(?P<m>\d\d)(?P<d>\d\d)T(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)Z?",
        r"(?P<y>\d{4})年(?P<m>\d\d?)月(?:(?P<d>\d\d?)日)?" + _TIME,
        # A month stands for its first day.
        _YEAR + r"[-/M ](?P<m>\d\d|[a-z]{3,9})",
        r"(?:(?P<m>\d\d?(?=/)|\d\d(?=-)|[a-z]{3,9})\.?[-/ ])" + _YEAR,
    )
]
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_DIGITS_ONLY = re.compile(_YEAR + r"(?:(?P<m>\d\d)(?P<d>\d\d))?")
_SERIAL_OF_1970 = 25_569
# A short year needs slashes or two digits throughout, or the version 1.2.10 would be a date.
_ANY_ORDER = re.compile(
    r"(?=\d\d?/|\d\d.\d\d.\d\d|\d+.\d+.\d{4})"
    r"(?P<first>\d\d?)(?P<by>[-/.])(?P<middle>\d\d?)(?P=by)(?P<last>\d{4}|\d\d)" + _TIME,
    re.ASCII | re.IGNORECASE,
)
_ISO = (
    r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
    r"(?:[T ][0-9]{2}:[0-9]{2}(?::[0-5][0-9](?:\.[0-9]{1,6})?)?Z?)?$"
)


@dataclass(frozen=True)
class Dates:
    values: Floats
    """NaN for a text that is no date."""
    order: DateOrder | None
    """None unless it matters to some text."""
    doubtful: str | None = None
    """A text that is another date in an order that fits the column as well."""


def is_date(text: str) -> bool:
    orders = get_args(DateOrder) if _ANY_ORDER.fullmatch(text) else [None]
    return any(not math.isnan(parse_date(text, order)) for order in orders)


def serial_seconds(days: float) -> float:
    """From Excel's count of days, to the nearest second."""
    return float(round((days - _SERIAL_OF_1970) * 86_400))


def parse_numeric_date(text: str) -> float:
    """Excel's 45292, 20240101 or the year 2024, which are dates only where a date is asked for."""
    if _SERIAL.fullmatch(text):
        return serial_seconds(float(text.replace(",", ".")))
    return _seconds(match.groupdict()) if (match := _DIGITS_ONLY.fullmatch(text)) else math.nan


def are_seasons(texts: Sequence[str]) -> bool:
    """Whether texts such as 2010-11 and 2011-12 are pairs of years, and not months."""
    matches = map(_SEASON.fullmatch, texts)
    return all(match and (int(match[1]) + 1) % 100 == int(match[2]) for match in matches)


def parse_date(text: str, order: DateOrder | None = None) -> float:
    """NaN unless the text is a date; without an order, 03/04/2025 is none."""
    for pattern in _PLAIN_ORDER:
        if match := pattern.fullmatch(text):
            return _seconds(match.groupdict())
    if order is None or not (match := _ANY_ORDER.fullmatch(text)):
        return math.nan
    parts = dict(zip(order, match.group("first", "middle", "last"), strict=True))
    return _seconds(match.groupdict() | parts)


def parse_iso(cells: pl.Series) -> Floats | None:
    """`parse_date` in bulk, if every cell is an ISO-8601 date in the layout of the first."""
    if not cells.head(100).str.contains(_ISO).all() or not cells.str.contains(_ISO).all():
        return None
    first = cells.drop_nulls()[0]
    clock = "%T%.f" if first.count(":") == 2 else "%R"
    layout = "%F" if len(first) == 10 else f"%F{first[10]}{clock}{'Z' * first.endswith('Z')}"
    moments = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
    if moments.null_count() > cells.null_count():
        return None
    return seconds_of(moments)


def seconds_of(moments: pl.Series) -> Floats:
    microseconds: Floats = moments.dt.epoch("us").cast(pl.Float64).to_numpy()
    return microseconds / 1e6


def read_dates(texts: Sequence[str], given: DateOrder | None) -> Dates:
    """Read one column's distinct texts, in the given order or else the one that fits the most."""
    open_texts = [text for text in texts if _ANY_ORDER.fullmatch(text)]
    order, doubtful = given if open_texts else None, None
    if open_texts and given is None:
        order, doubtful = _guess_order(open_texts)
    values = np.array([parse_date(text, order or "dmy") for text in texts])
    return Dates(values, order, doubtful)


def iso_text(seconds: float) -> str:
    moment = _EPOCH + timedelta(seconds=min(seconds, LAST_SECOND))
    return moment.date().isoformat() if seconds % 86_400 == 0 else f"{moment.isoformat()}Z"


def _guess_order(texts: Sequence[str]) -> tuple[DateOrder | None, str | None]:
    readings: dict[DateOrder, Floats] = {
        order: np.array([parse_date(text, order) for text in texts])
        for order in get_args(DateOrder)
    }
    fits = {order: np.count_nonzero(~np.isnan(values)) for order, values in readings.items()}
    best, *rivals = [order for order in fits if fits[order] == max(fits.values())]
    # Where dates are written with points, the day comes first.
    if not rivals or (best == "dmy" and all("." in text[:3] for text in texts)):
        return best, None
    for rival in rivals:
        differs = ~np.isclose(readings[best], readings[rival], rtol=0, equal_nan=True)
        if differs.any():
            return best, texts[int(differs.argmax())]
    # Only dates like 01/01/2025, which say nothing about the order of later ones.
    return None, None


def _seconds(parts: Mapping[str, str | None]) -> float:
    """From the named groups of a layout."""
    time = defaultdict(str, {name: text for name, text in parts.items() if text})
    year, month, day = time["y"], time["m"] or "1", time["d"] or "1"
    hour = int(time["hour"] or 0)
    if len(year) == 1 or len(day) > 2 or (time["half"] and not 1 <= hour <= 12):
        return math.nan
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"].upper() == "PM")
    # As POSIX has it, the years 69 to 99 are in the last century.
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        moment = datetime(
            century + int(year),
            int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0),
            int(day),
            hour,
            int(time["minute"] or 0),
            int(time["second"] or 0),
            tzinfo=UTC,
        )
    except ValueError:
        return math.nan
    offset = 3600 * int(time["hours"] or 0) + 60 * int(time["minutes"] or 0)
    seconds = moment.timestamp() + (offset if time["sign"] == "-" else -offset)
    fraction = float(f"0.{time['fraction'][1:]}") if time["fraction"] else 0.0
    return seconds + fraction if FIRST_SECOND <= seconds <= LAST_SECOND else math.nan
