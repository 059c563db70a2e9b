"""The time, threads and stretch of the progress bar that a piece of work may use."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from solver import available_cpus
from solver.sweep import Effort
from svmd_core.parts import Schedule

_SHORTEST_FIT_SECONDS = 1e-3


@dataclass(frozen=True)
class Budget:
    report: Callable[[float, str], None] = lambda fraction, message: None
    """Receives the whole job's fraction done, and what it is doing."""
    threads: Callable[[], int] = available_cpus
    """Asked before each fit, since other jobs come and go."""
    deadline: float | None = None
    """On the monotonic clock."""
    start: float = 0.0
    stop: float = 1.0
    message: str = ""
    exchange: Callable[[Schedule, "Budget"], None] = lambda schedule, budget: None
    """Called often during a fit in parts, to keep its results and trade with other workers."""
    begin_stage: Callable[[bool], None] = lambda is_foreseeable: None
    """Called where the pace of progress changes, with whether it will tell the time left."""
    effort: Effort = "full"
    """How far a sweep takes each fit."""
    meanwhile: Callable[[], object] = lambda: None
    """Work that is needed after the fit. A fit in parts does it while other workers are busy."""

    def limited_to(self, seconds: float | None) -> "Budget":
        return replace(self, deadline=None if seconds is None else time.monotonic() + seconds)

    def with_share_of_time(self, share: float) -> "Budget":
        left = self.seconds_left()
        return self.limited_to(None if left is None else left * share)

    def stretch(self, start: float, stop: float, message: str | None = None) -> "Budget":
        """The budget for that part of the progress bar, with the same deadline."""
        length = self.stop - self.start
        start, stop = self.start + start * length, self.start + stop * length
        return replace(self, start=start, stop=stop, message=message or self.message)

    def share(self, first: int, last: int, total: int, message: str | None = None) -> "Budget":
        """The progress bar and the time for steps `first` to `last` (exclusive) of `total`.

        Time that the earlier steps did not use carries over.
        """
        part = self.stretch(first / total, last / total, message)
        return part.with_share_of_time((last - first) / (total - first))

    def seconds_left(self) -> float | None:
        if self.deadline is None:
            return None
        return max(self.deadline - time.monotonic(), _SHORTEST_FIT_SECONDS)

    def expired(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def progress(self, fraction: float) -> None:
        self.report(self.start + fraction * (self.stop - self.start), self.message)
