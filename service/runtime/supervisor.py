"""Keeps a server's child processes running."""

import logging
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread

from service.runtime.children import Child, hang_up, kill

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0
_GRACE_SECONDS = 15.0


@contextmanager
def supervising(starters: Sequence[Callable[[], Child]], stopping: Event) -> Iterator[None]:
    """Start one child with each starter, and another whenever it dies, until `stopping` is set."""
    children = [start() for start in starters]

    def replace_the_dead() -> None:
        while not stopping.wait(_CHECK_SECONDS):
            for slot, child in enumerate(children):
                if (status := child.poll()) is not None:
                    logger.warning("Process %d ended with status %d; restarting", child.pid, status)
                    hang_up(child)
                    children[slot] = starters[slot]()
        # At once, so that jobs are handed back while requests still drain.
        for child in children:
            hang_up(child)

    watcher = Thread(target=replace_the_dead, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        for child in children:
            try:
                child.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                kill(child)
