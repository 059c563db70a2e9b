"""Finding a category or class that was spelt another way: 1, 1.0 and "1" are one label."""

import math
from collections import Counter
from collections.abc import Sequence

from service.datasets.cells import as_text
from service.schemas import Label


class LabelIndex:
    """Positions of labels, by exact spelling or else by value where that is unambiguous."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._by_spelling = {as_text(label): position for position, label in enumerate(labels)}
        values = [_value(label) for label in labels]
        counts = Counter(values)
        self._by_value = {
            value: position for position, value in enumerate(values) if counts[value] == 1
        }

    def find(self, label: Label) -> int | None:
        position = self._by_spelling.get(as_text(label))
        return self._by_value.get(_value(label)) if position is None else position


def _value(label: Label) -> str | float:
    text = (as_text(label) or "").strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    try:
        number = float(text)
    except ValueError:
        return text
    # Longer digit strings are ids that a float would confuse with their neighbours.
    return number if math.isfinite(number) and abs(number) < 1e15 and "_" not in text else text
