"""How long work may take, and how far it has come."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Deadline:
    at: float

    @staticmethod
    def after(seconds: float | None) -> "Deadline":
        return Deadline(math.inf if seconds is None else time.perf_counter() + seconds)

    def expired(self) -> bool:
        return time.perf_counter() >= self.at

    def seconds_left(self) -> float | None:
        return None if self.at == math.inf else self.at - time.perf_counter()

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after `fraction` of the time that is left."""
        return Deadline.after((self.at - time.perf_counter()) * fraction)


class Progress:
    """Combines the progress of many parts, on many threads, into one fraction that never falls."""

    def __init__(self, report: Callable[[float], None] | None, n_parts: int) -> None:
        self._report = report
        self._done = [0.0] * n_parts
        self._total = 0.0
        self._lock = threading.Lock()

    def update(self, part: int, fraction: float) -> None:
        if self._report is None:
            return
        with self._lock:
            gain = max(0.0, fraction - self._done[part])
            self._done[part] += gain
            self._total += gain
            self._report(min(1.0, self._total / len(self._done)))
