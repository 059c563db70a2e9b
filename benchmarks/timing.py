import math
import statistics
import time
from collections.abc import Callable

Clock = Callable[[], float]


def seconds_of(work: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def medians_in_turns(
    *works: Callable[[], object],
    turns: int = 11,
    patience: float = math.inf,
    clock: Clock = time.perf_counter,
) -> list[float]:
    """A shared machine's speed drifts within seconds, so short rivals take turns.

    No round begins once they have taken `patience` seconds in all.
    """
    rounds: list[list[float]] = []
    while len(rounds) < turns and sum(map(sum, rounds)) < patience:
        rounds.append([seconds_of(work, clock) for work in works])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
