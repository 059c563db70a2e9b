"""What every API process does in the background, so that no one process is needed for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from threading import Event, Thread

from service.console.kept_files import remove_old_files
from service.jobs.queue import JobQueue
from service.jobs.removal import remove_old_jobs
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.removal import reclaim
from service.telemetry.logs import NoRepeats
from service.webhooks import outbox

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())

_OFTEN_SECONDS = 3.0
_SELDOM_SECONDS = 60.0


@contextmanager
def keeping_house(database: Database, settings: Settings, queue: JobQueue) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(repeating(partial(reclaim, database), _OFTEN_SECONDS))
        stack.enter_context(repeating(queue.forget_ended, _SELDOM_SECONDS))
        stack.enter_context(repeating(partial(remove_old_files, database), _SELDOM_SECONDS))
        if days := settings.job_retention_days:
            pause = min(max(days * 86_400, _OFTEN_SECONDS), _SELDOM_SECONDS)
            stack.enter_context(repeating(partial(remove_old_jobs, database, days), pause))
        renew = partial(outbox.drop_if_abandoned, database)
        if settings.webhook_url:
            # Imported here, so that other servers do not load an HTTP client.
            from service.webhooks.sending import sending

            renew = partial(outbox.subscribe, database)
            with suppress(DatabaseUnavailableError):
                renew()  # Before the first request, whose events would else go unrecorded.
            stack.enter_context(sending(database, settings))
        stack.enter_context(repeating(renew, _SELDOM_SECONDS))
        yield


@contextmanager
def repeating(chore: Callable[[], None], pause: float) -> Iterator[None]:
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
