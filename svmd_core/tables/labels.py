"""Finding a category or class that was spelt another way: 1, 1.0 and "1" are one label."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

from svmd_core.errors import Code, ProblemError, quoted
from svmd_core.schemas import Label
from svmd_core.tables.amounts import split_amount
from svmd_core.tables.cells import as_text
from svmd_core.tables.dates import DateOrder, parse_date
from svmd_core.tables.names import fold
from svmd_core.tables.numbers import parse_number


class LabelIndex:
    """Positions of labels, by exact spelling or else by value where that is unambiguous.

    Padding, letter case and the layout of a date are no part of a value.
    """

    def __init__(self, labels: Sequence[Label], date_order: DateOrder | None = None) -> None:
        self._labels, self._date_order = labels, date_order
        self._by_spelling = {as_text(label): position for position, label in enumerate(labels)}

    def find(self, label: Label) -> int | None:
        text = as_text(label) or ""
        position = self._by_spelling.get(text, self._by_spelling.get(text.strip()))
        return self._by_value.get(self._value(label)) if position is None else position

    def require(self, label: Label, field: str) -> int:
        """The position of a class that a request's `field` names."""
        if (position := self.find(label)) is None:
            known = ", ".join(map(quoted, self._labels[:10]))
            raise ProblemError(
                Code.UNKNOWN_CLASS,
                f"`{field}` names {quoted(label)}, which is not a class; use one of {known}.",
            )
        return position

    @cached_property
    def _by_value(self) -> dict[Hashable, int]:
        values = [self._value(label) for label in self._labels]
        # A model may have learnt $5 as a category, which an upload now holds as the number 5.
        return _positions(list(map(_amount, self._labels))) | _positions(values)

    def _value(self, label: Label) -> Hashable:
        text = fold(as_text(label) or "")
        try:
            number = float(text)
        except ValueError:
            seconds = parse_date(text, self._date_order)
            return text if math.isnan(seconds) else ("date", seconds)
        # Longer digit strings are ids that a float would confuse with their neighbours.
        return number if math.isfinite(number) and abs(number) < 1e15 and "_" not in text else text


def _positions(values: Sequence[Hashable]) -> dict[Hashable, int]:
    counts = Counter(values)
    return {value: position for position, value in enumerate(values) if counts[value] == 1}


def _amount(label: Label) -> float | None:
    """The number in a label that has a unit or an accountant's sign."""
    amount = split_amount(label) if isinstance(label, str) else None
    if amount is None or amount.number == label:
        return None
    number = parse_number(amount.number, ".")
    return parse_number(amount.number, ",") if math.isnan(number) else number
