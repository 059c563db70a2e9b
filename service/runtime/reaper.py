"""A worker's watch on the others: it says that it is alive, and hands on the jobs of the dead."""

import logging
import math
import time
from collections.abc import Set
from threading import Event

from service.jobs import transitions
from service.jobs.lease import Lease
from service.jobs.queue import JobQueue
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.presence import RENEWALS_PER_STALE_PERIOD, Presence
from service.telemetry import logs

logger = logging.getLogger(__name__)
logger.addFilter(logs.NoRepeats())

_CLOSER_LOOKS = 6
"""Rounds are this much shorter while a job is about to go stale."""


def reap_until(
    stopping: Event, database: Database, queue: JobQueue, presence: Presence, settings: Settings
) -> None:
    stale_seconds, most = settings.job_stale_seconds, settings.job_max_attempts
    usual_pause = stale_seconds / RENEWALS_PER_STALE_PERIOD
    renewed_at = -math.inf
    suspects: Set[Lease] = set()
    while not stopping.is_set():
        pause = usual_pause
        try:
            presence.renew()
            previous, renewed_at = renewed_at, time.monotonic()
            # After an outage, or a pause of the whole machine, every heartbeat is old, so
            # live workers get one round to renew theirs.
            if renewed_at - previous < 2 * usual_pause:
                suspects = transitions.reap(database, queue, stale_seconds, most, suspects)
                with database.read() as connection:
                    if transitions.is_any_job_silent(connection, stale_seconds - usual_pause):
                        pause /= _CLOSER_LOOKS
        except DatabaseUnavailableError as error:
            logger.warning("The database is unavailable: %s", error)
            renewed_at = -math.inf
        stopping.wait(pause)
