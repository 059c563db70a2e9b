"""Working through a fit's parts on this process's threads, beside any workers that assist."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

from svmd_core.budget import Budget
from svmd_core.parts import Part, Schedule

P = TypeVar("P", bound=Part)
R = TypeVar("R")

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.03, 0.5
"""In seconds, between rounds. Each round may query a database."""


def run_parts(
    parts: Sequence[P],
    run: Callable[[P, Budget], bytes],
    read: Callable[[P, bytes], R],
    budget: Budget,
) -> list[R]:
    """Each part's result, in order. A part has a thread of its own, or several if few are left.

    Results are `read` as they come, since the assistants are idle after the last.
    """
    schedule, ended = Schedule(parts), Event()
    running: dict[Future[bytes], int] = {}
    found: dict[int, R] = {}
    fractions = [0.0] * len(parts)
    total = sum(part.size for part in parts)

    def own_budget(at: int, n_threads: int) -> Budget:
        def report(fraction: float, _: str) -> None:
            if ended.is_set():
                raise CancelledError
            fractions[at] = max(fractions[at], fraction)

        n_left = len(parts) - len(schedule.results)
        deadline = budget.with_share_of_time(schedule.share_of_time(at, n_threads)).deadline
        return Budget(report, lambda: max(1, n_threads // n_left), deadline)

    def read_new_results() -> None:
        for at in sorted(schedule.results.keys() - found):
            found[at] = read(parts[at], schedule.results[at])

    budget.exchange(schedule, budget)
    pause, chores = _SHORTEST_PAUSE, [budget.meanwhile]
    with ThreadPoolExecutor(max(1, len(parts)), "part") as pool:
        try:
            while len(schedule.results) < len(parts):
                n_threads, n_finished = budget.threads(), len(schedule.results)
                while schedule.waiting and len(running) < n_threads:
                    at = schedule.waiting.popleft()
                    running[pool.submit(run, parts[at], own_budget(at, n_threads))] = at
                schedule.idle_threads = max(0, n_threads - len(running))
                budget.exchange(schedule, budget)
                if chores and schedule.offered:
                    chores.pop()()
                read_new_results()
                # Halving and doubling keeps the rounds about as frequent as assistants' results.
                pause *= 2 if len(schedule.results) == n_finished else 1 / 2
                is_urgent = schedule.idle_threads or (schedule.waiting and not schedule.offered)
                longest = _SHORTEST_PAUSE if is_urgent else _LONGEST_PAUSE
                pause = min(max(pause, _SHORTEST_PAUSE), longest)
                if running:
                    for future in wait(running, pause, FIRST_COMPLETED).done:
                        schedule.results[running.pop(future)] = future.result()
                elif schedule.offered and not schedule.waiting:
                    time.sleep(pause)
                for at in schedule.results:
                    fractions[at] = 1.0
                done = sum(part.size * own for part, own in zip(parts, fractions, strict=True))
                budget.progress(done / total)
        finally:
            ended.set()
    read_new_results()
    return [found[at] for at in range(len(parts))]
