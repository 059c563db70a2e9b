import statistics
import time
from collections.abc import Callable


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians_in_turns(*works: Callable[[], object], turns: int = 11) -> list[float]:
    """A shared machine's speed drifts within seconds, so short rivals take turns."""
    rounds = [[seconds_of(work) for work in works] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
