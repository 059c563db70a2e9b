"""What an API process holds, and how its layers are joined."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event

from service.access.guard import Guard
from service.datasets.store import DatasetUse
from service.jobs.queue import JobQueue
from service.jobs.store import jobs_needing
from service.jobs.submission import Jobs
from service.runtime.chores import keeping_house, repeating
from service.runtime.reader_pool import ReaderPool
from service.serving.cache import ModelCache
from service.serving.dispatch import Dispatcher
from service.serving.mirror import POLL_SECONDS, Mirror
from service.serving.traffic import STORE_SECONDS, TRAFFIC
from service.settings import Settings
from service.storage.database import Database
from service.storage.presence import RENEWALS_PER_STALE_PERIOD, Presence
from service.web.dependencies import AfterShowingState
from service.web.in_flight import InFlight
from service.web.offloading import Offloader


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
        stack.enter_context(repeating(mirror.refresh, POLL_SECONDS))
        # Renewing is a write, so it also finds a database that is full or read-only.
        pause = settings.job_stale_seconds / RENEWALS_PER_STALE_PERIOD
        stack.enter_context(repeating(presence.renew, pause))
        stack.callback(TRAFFIC.store, database, check_all=True)
        stack.enter_context(repeating(lambda: TRAFFIC.store_when_due(database), STORE_SECONDS))
        queue = JobQueue(database)
        stack.enter_context(keeping_house(database, settings, queue))
        readers = stack.enter_context(closing(ReaderPool(settings)))
        if settings.idle_process_seconds:
            stack.enter_context(repeating(readers.end_idle, 1.0))
        cache = ModelCache(
            database,
            mirror,
            settings.model_cache_bytes,
            require_promotion=settings.require_promotion,
        )
        offloader = Offloader(database, settings, readers.call)
        yield [
            settings,
            database,
            mirror,
            Guard(settings, lambda: mirror.keys, mirror.require_current, POLL_SECONDS),
            AfterShowingState(mirror.catch_up_if_possible),
            cache,
            Dispatcher(cache, mirror, offloader),
            InFlight(settings.max_in_flight_bytes),
            offloader,
            Jobs(database, settings, queue, offloader, stopping),
            DatasetUse(jobs_needing),
        ]
