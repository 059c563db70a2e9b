"""One rising fraction from many machines on many threads."""

import threading
from collections.abc import Callable


class Progress:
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
