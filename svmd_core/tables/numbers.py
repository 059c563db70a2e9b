"""Numbers as people write them: with a decimal point or comma, and thousands separators."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from solver.arrays import Floats
from svmd_core.tables.amounts import split_amount

Decimal: TypeAlias = Literal[".", ","]

_OTHER: dict[Decimal, Decimal] = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f'’"
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?=[{mark}]?\d)"
        rf"(?:\d*|[1-9]\d{{0,2}}([{other}{_SPACERS}])\d{{3}}(?:\1\d{{3}})*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER.items()
}
_TO_PLAIN = {
    mark: str.maketrans(f"{mark}−", ".-", other + _SPACERS) for mark, other in _OTHER.items()
}
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_LONGEST = 100
_HAS_MARK = re.compile(r"[.,]\d|\d[.,]").search
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")


@dataclass(frozen=True)
class Decimals:
    """What is known of a file's decimal mark."""

    mark: Decimal = "."
    fixed: bool = True
    """Otherwise a column whose own cells show the other mark is read with that."""
    doubted: str = ","
    """The marks that nothing in the file explains, in a number such as 1,234."""


@dataclass(frozen=True)
class Numbers:
    values: Floats
    """NaN for a text that is no finite number."""
    doubtful: str | None = None
    """A text whose reading is a guess."""


def half_width(text: str) -> str:
    """With ASCII for the full-width digits and signs that East Asian keyboards type."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def parse_plain(cells: pl.Series, mark: Decimal = ".") -> Floats:
    """`parse_number` in bulk, for cells without padding or thousands separators."""
    if mark == ",":
        # Swapped, so that a point, which then separates thousands, is not read as a decimal point.
        cells = cells.str.replace_many([",", "."], [".", ","])
    values = cells.cast(pl.Float64, strict=False).to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def parse_number(text: str, mark: Decimal) -> float:
    """NaN unless the text is a finite number."""
    if not _NUMBER[mark].fullmatch(text):
        return math.nan
    value = float(text.translate(_TO_PLAIN[mark]))
    return value if math.isfinite(value) else math.nan


def is_number(text: str) -> bool:
    text = half_width(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def guess_decimals(
    sample: Sequence[str], delimiter: str | None, given: Decimal | None, earlier: Decimal | None
) -> Decimals:
    """Cells such as 1,234 may be thousands, so they decide only where nothing else does."""
    if given:
        return Decimals(given, fixed=True, doubted="")
    sample = [cell for cell in sample if len(cell) <= _LONGEST and _HAS_MARK(cell)]
    votes = _votes(sample) or _votes(
        amount.number for amount in map(split_amount, sample) if amount
    )
    if delimiter == "," and (earlier != "," or votes["."]):
        return Decimals(".", fixed=False, doubted="" if set(votes) == {"."} else ",")
    if votes:
        return Decimals(votes.most_common(1)[0][0], False, "" if len(votes) == 1 else ".,")
    unsure = Counter(match[1] for match in map(_EITHER_WAY.fullmatch, sample) if match)
    if earlier == ",":
        return Decimals(",", fixed=False, doubted=".")
    mark: Decimal = "," if unsure[","] > unsure["."] and earlier is None else "."
    return Decimals(mark, False, ".," if delimiter == ";" and earlier is None else ",")


def read_numbers(texts: Sequence[str], decimals: Decimals) -> Numbers:
    """Read one column's distinct texts."""
    mark, doubtful = decimals.mark, None
    votes = _votes(texts)
    if not decimals.fixed and votes[_OTHER[mark]] > votes[mark]:
        mark = _OTHER[mark]
        doubtful = next(text for text in texts if _sure_mark(text) == mark)
    elif not votes[mark]:
        unsure = filter(None, map(_EITHER_WAY.fullmatch, texts))
        doubtful = next((match[0] for match in unsure if match[1] in decimals.doubted), None)
    return Numbers(np.array([parse_number(text, mark) for text in texts]), doubtful)


def _votes(texts: Iterable[str]) -> Counter[Decimal]:
    return Counter(filter(None, map(_sure_mark, texts)))


def _sure_mark(text: str) -> Decimal | None:
    """The decimal mark, if the text is a number under just one."""
    if "." not in text and "," not in text:
        return None
    marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
    return marks[0] if len(marks) == 1 else None
