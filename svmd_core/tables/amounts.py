"""Numbers with a currency sign or a unit, and the accountant's ways to write them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_CURRENCY = (
    r"[A-Z]{0,2}\$|[£¥￥￡円元\u20a0-\u20bf]|kr\.?|zł|Kč|Rs\.?|Fr\.|"
    r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL"
)
# Only well-known units may touch the number: 3A, 2nd and 5k are codes, ranks and multiples.
_TOUCHING_UNIT = (
    r"[%‰℃]|°[CF]?|[kmcµμn]?[gml][²³]?|[mµn]?s|h|min|lbs?|oz|ft|mph|km/h|m/s|"
    r"[kM]Wh?|[kMG]?Hz|[KkMGT]B|mL|kcal|mmHg|[hk]Pa|px"
)
_SPACED_UNIT = (
    r"(?!(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|[ap]m)(?!\w))[^\W\d]\w{0,4}"
    r"(?:/\w{1,5})?|months|minutes|seconds|inches|meters|metres|pounds|liters|litres"
)
_AMOUNT = re.compile(
    rf"(?P<signs>[-+−(\s]*)(?P<before>{_CURRENCY})?(?P<more_signs>[-+−(\s]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?|(?<![-+−(])[-–])"
    rf"(?P<closing>[-)]?)(?:\s?(?P<after>{_CURRENCY}|{_TOUCHING_UNIT})|\s(?P<word>{_SPACED_UNIT}))?"
    r"(?P<last>\)?)"
)
_BOUND = re.compile(r"^[<>~≤≥]=?\s?")
_IS_CURRENCY = re.compile(_CURRENCY).fullmatch
_LONGEST = 40
_THROUGHOUT = 0.9


@dataclass(frozen=True)
class Amount:
    number: str
    """With a plain sign, and still with the file's separators."""
    unit: str | None


@dataclass(frozen=True)
class Amounts:
    numbers: Sequence[str]
    """The column's texts. Those in `unit`, or in none, have become plain numbers."""
    unit: str | None = None
    units: Sequence[str] = ()
    """All that occur, the commonest first."""


def split_amount(text: str) -> Amount | None:
    """`($1,200.50)` is -1,200.50 in `$`, and `$ -` is 0."""
    if len(text) > _LONGEST or not (match := _AMOUNT.fullmatch(text)):
        return None
    unit = " ".join(filter(None, match.group("before", "after", "word"))) or None
    signs = "".join("".join(match.group("signs", "more_signs", "closing", "last")).split())
    if signs not in ("", "+", "-", "−", "()"):
        return None
    if match["digits"] in "-–":
        return Amount("0", unit) if unit and _IS_CURRENCY(unit) else None
    return Amount(("" if signs in "+" else "-") + match["digits"], unit)


def is_quantity(text: str) -> bool:
    """Whether the text is an amount, or a bound such as `<5`."""
    return split_amount(_BOUND.sub("", text)) is not None


def without_unit(
    texts: Sequence[str], counts: Sequence[int], known: str | None, may_find: bool
) -> Amounts:
    """Drop the `known` unit from a column's distinct texts, or else the one found in them.

    A currency counts on any share of the cells, as spreadsheets show it on some. Another unit must
    be on nearly all, because 12% beside 0.12 or 500 g beside 2 is not on the same scale.
    """
    amounts = list(map(split_amount, texts))
    rows: Counter[str | None] = Counter()
    for amount, count in zip(amounts, counts, strict=True):
        if amount and (amount.unit or amount.number != "0"):
            rows[amount.unit] += count
    units = [unit for unit, _ in rows.most_common() if unit]
    unit = known
    if may_find and units and known is None:
        is_throughout = rows[None] <= (1 - _THROUGHOUT) * rows.total()
        unit = units[0] if is_throughout or _IS_CURRENCY(units[0]) else None
    # (1), (2), (3) with no other number beside them are labels, and so are 1-, 2-, 3-.
    pairs = list(zip(texts, amounts, strict=True))
    if may_find and not units and all(text[-1] in ")-" for text, amount in pairs if amount):
        return Amounts(texts)
    numbers = [a.number if a and a.unit in (None, unit) else text for text, a in pairs]
    return Amounts(numbers, unit if unit in units else None, units)
