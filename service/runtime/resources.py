"""What an API process holds, and how its layers are joined."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event, Thread

from service.access.guard import Guard
from service.datasets.store import DatasetUse
from service.jobs.queue import JobQueue
from service.jobs.store import jobs_needing
from service.jobs.submission import Jobs
from service.runtime.reader_pool import ReaderPool
from service.serving.cache import ModelCache
from service.serving.mirror import POLL_SECONDS, Mirror
from service.serving.traffic import STORE_SECONDS, TRAFFIC
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.presence import RENEWALS_PER_STALE_PERIOD, Presence
from service.telemetry.logs import NoRepeats
from service.web.dependencies import AfterShowingState
from service.web.offloading import Offloader

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())


@contextmanager
def open_resources(settings: Settings, stopping: Event) -> Iterator[list[object]]:
    """The objects that routes can ask for by their types."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.database_url)))
        # The mirror has its own connections, so that a burst of requests cannot starve it.
        mirrored = stack.enter_context(closing(Database(settings.database_url)))
        mirror = Mirror(mirrored, settings.outage_seconds)
        mirror.refresh()
        presence = Presence(database, "api")
        stack.callback(presence.withdraw)
        stack.enter_context(_repeating(mirror.refresh, POLL_SECONDS))
        # Renewing is a write, so it also finds a database that is full or read-only.
        pause = settings.job_stale_seconds / RENEWALS_PER_STALE_PERIOD
        stack.enter_context(_repeating(presence.renew, pause))
        stack.callback(TRAFFIC.store, database, check_all=True)
        stack.enter_context(_repeating(lambda: TRAFFIC.store_when_due(database), STORE_SECONDS))
        readers = stack.enter_context(closing(ReaderPool(settings)))
        offloader = Offloader(database, settings, readers.call)
        yield [
            settings,
            database,
            mirror,
            Guard(settings, lambda: mirror.keys, mirror.require_current, POLL_SECONDS),
            AfterShowingState(mirror.catch_up_if_possible),
            ModelCache(database, mirror, settings.model_cache_bytes),
            offloader,
            Jobs(database, settings, JobQueue(database), offloader, stopping),
            DatasetUse(jobs_needing),
        ]


@contextmanager
def _repeating(chore: Callable[[], None], pause: float) -> Iterator[None]:
    done = Event()

    def repeat() -> None:
        while not done.is_set():
            try:
                chore()
            except DatabaseUnavailableError as error:
                logger.warning("The database is unavailable: %s", error)
            except Exception:
                logger.exception("A background task failed")
            done.wait(pause)

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(timeout=1)
