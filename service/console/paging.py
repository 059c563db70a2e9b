"""Numbered pages. Unlike the API's cursors, they run both ways and in any order."""

from dataclasses import dataclass
from typing import Self

PAGE_SIZE = 20


@dataclass(frozen=True)
class Pager:
    number: int
    """From 1."""
    total: int
    size: int

    @classmethod
    def of(cls, wanted: int, total: int, size: int = PAGE_SIZE) -> Self:
        """The nearest page that exists, since a list may have shrunk since its link was made."""
        return cls(max(1, min(wanted, -(-total // size))), total, size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

    @property
    def items(self) -> slice:
        return slice(self.start, self.stop)
