"""A child of the API that reads large input: at low priority, and within a memory limit.

Calls and results cross its pipe pickled. They are svmd's own objects; users' files stay on disk.
"""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Connection, Pipe
from threading import Thread
from typing import Any

from service.errors import ServiceCode
from service.runtime.children import (
    kill,
    on_hang_up,
    resident_bytes,
    resume_collection,
    settings_from_parent,
    start_child,
    step_back,
)
from service.serving.traffic import TRAFFIC
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.telemetry import logs
from svmd_core.cancellation import CancelledWorkError, is_cancelled
from svmd_core.errors import Code, ProblemError

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.05
_GRACE_SECONDS = 1.0
"""How long cancelled work may go on, since the next caller would wait for a new process."""


class ReaderProcess:
    def __init__(self, settings: Settings) -> None:
        self._limit = settings.max_read_memory_bytes
        self._pipe, far_end = Pipe()
        with far_end:
            self._process = start_child(__name__, settings, descriptor=far_end.fileno())

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, work: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        wanted_at = time.monotonic()
        try:
            self._pipe.send((logs.request_id.get(), work, args, kwargs))
            while not self._pipe.poll(_CHECK_SECONDS):
                if resident_bytes(self._process) > self._limit:
                    self.kill()
                    raise _needs_too_much(self._limit)
                if not is_cancelled():
                    wanted_at = time.monotonic()
                elif time.monotonic() - wanted_at > _GRACE_SECONDS:
                    self.kill()
                    raise CancelledWorkError
            result, error = self._pipe.recv()
        except (EOFError, OSError) as failure:
            self.kill()
            raise ProblemError(
                ServiceCode.READER_FAILED,
                "The process that read the input died, as happens when memory runs out; "
                "try again, or send less.",
            ) from failure
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        kill(self._process)


def _needs_too_much(limit: int) -> ProblemError:
    return ProblemError(
        Code.LIMIT_EXCEEDED,
        f"Reading the input takes more than the limit of {limit} bytes of memory; "
        "send less, or raise SVMD_MAX_READ_MEMORY_BYTES.",
    )


def main() -> None:
    # A service manager signals every process at once; the API must finish its requests first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    settings = settings_from_parent()
    on_hang_up(lambda: os._exit(0))
    step_back(settings)
    resume_collection()
    pipe, database = Connection(int(sys.argv[1])), Database(settings.database_url)
    Thread(target=TRAFFIC.keep_storing, args=(database,), daemon=True).start()
    try:
        while True:
            pipe.send(_outcome(database, settings, *pipe.recv()))
    except (EOFError, OSError):
        os._exit(0)


def _outcome(
    database: Database,
    settings: Settings,
    request_id: str | None,
    work: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> tuple[Any, Exception | None]:
    logs.request_id.set(request_id)
    try:
        return work(database, settings, *args, **kwargs), None
    except (ProblemError, DatabaseUnavailableError, OSError) as error:
        return None, error
    except MemoryError:
        return None, _needs_too_much(settings.max_read_memory_bytes)
    except Exception:
        logger.exception("Reading failed")
        return None, RuntimeError("The reader process failed.")
