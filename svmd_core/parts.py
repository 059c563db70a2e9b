"""The parts of one fit, each of which any process can work on alone."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

_LEEWAY = 2.0
"""Under a time limit, a part may take this many times its even share of what is left."""


class Part(Protocol):
    @property
    def size(self) -> int:
        """Its rows, which stand for its cost."""

    @property
    def key(self) -> str:
        """The same in every run of the job, and only for the same work."""

    def pack(self) -> bytes:
        """All that another process needs, the part's rows included."""


class Schedule:
    """Where each part is, by its position. One that is in none of these places is running here."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        # With the largest first, the workers finish at about the same time.
        self.waiting = deque(sorted(range(len(parts)), key=lambda at: -parts[at].size))
        self.offered: set[int] = set()
        """To other workers."""
        self.results: dict[int, bytes] = {}
        self.idle_threads = 0
        self.n_assistants = 0

    def share_of_time(self, at: int, n_threads: int) -> float:
        """Of the time that is left, for a part that is about to start."""
        size = self.parts[at].size
        left = sum(self.parts[other].size for other in {at, *self.waiting})
        return min(1.0, _LEEWAY * (n_threads + self.n_assistants) * size / left)
