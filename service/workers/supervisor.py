"""Keeps the server's worker processes running."""

import logging
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from service.settings import Settings
from service.workers.children import hang_up, start_child

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0
_GRACE_SECONDS = 10.0


@contextmanager
def supervised_workers(settings: Settings) -> Iterator[None]:
    workers = [_start(settings) for _ in range(settings.workers)]
    stopping = Event()

    def replace_the_dead() -> None:
        while not stopping.wait(_CHECK_SECONDS):
            for slot, worker in enumerate(workers):
                if (status := worker.poll()) is not None:
                    logger.warning("Worker %d ended with status %d; restarting", worker.pid, status)
                    hang_up(worker)
                    workers[slot] = _start(settings)

    watcher = Thread(target=replace_the_dead, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        for worker in workers:
            hang_up(worker)
        for worker in workers:
            try:
                worker.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()


def _start(settings: Settings) -> "subprocess.Popen[str]":
    return start_child("service.workers.worker", settings, replies=False)
