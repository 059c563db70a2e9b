"""What an API process holds, and how routes reach it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from threading import Event, Thread
from typing import Annotated, TypeAlias, cast

from fastapi import Depends, Request

from service.access.guard import Guard
from service.jobs.queue import JobQueue
from service.mirror import POLL_SECONDS, Mirror
from service.monitoring.logs import NoRepeats
from service.monitoring.presence import RENEWALS_PER_STALE_PERIOD, Presence
from service.prediction.cache import ModelCache
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.web.offloading import Offloader

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())


@dataclass(frozen=True)
class Resources:
    settings: Settings
    database: Database
    queue: JobQueue
    mirror: Mirror
    guard: Guard
    cache: ModelCache
    offloader: Offloader
    stopping: Event
    """Set when the server begins to shut down."""


async def resources_of(request: Request) -> Resources:
    return cast(Resources, request.app.state.resources)


AppResources: TypeAlias = Annotated[Resources, Depends(resources_of)]


@contextmanager
def open_resources(settings: Settings, stopping: Event) -> Iterator[Resources]:
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(settings.database_url)))
        # With connections of its own, so that a burst of requests cannot starve it.
        mirrored = stack.enter_context(closing(Database(settings.database_url)))
        mirror = Mirror(mirrored, settings.outage_seconds)
        mirror.refresh()
        presence = Presence(database, "api")
        stack.callback(presence.withdraw)
        stack.enter_context(_repeating(mirror.refresh, POLL_SECONDS))
        # Being a write, this also finds a database that is full or read-only.
        pause = settings.job_stale_seconds / RENEWALS_PER_STALE_PERIOD
        stack.enter_context(_repeating(presence.renew, pause))
        yield Resources(
            settings=settings,
            database=database,
            queue=JobQueue(database),
            mirror=mirror,
            guard=Guard(settings, mirror),
            cache=ModelCache(database, mirror, settings.model_cache_bytes),
            offloader=stack.enter_context(closing(Offloader(database, settings))),
            stopping=stopping,
        )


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
