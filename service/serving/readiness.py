"""Whether a load balancer should send this process predictions."""

import time
from typing import Literal

from service.serving.mirror import Mirror
from service.settings import Settings
from service.storage.database import Database
from service.storage.presence import RENEWALS_PER_STALE_PERIOD


async def readiness(
    mirror: Mirror, database: Database, settings: Settings
) -> Literal["ok", "degraded"]:
    """Raises once the database has been out of reach for longer than the cache may serve."""
    await mirror.require_current()
    # The process writes once in each of these periods, so a full disk keeps it degraded.
    period = settings.job_stale_seconds / RENEWALS_PER_STALE_PERIOD
    failing = time.monotonic() - database.failed_at < 1.5 * period
    return "degraded" if failing or mirror.lagging else "ok"
