"""Whether a load balancer should send this process predictions."""

import time
from typing import Literal

from service.monitoring.presence import RENEWALS_PER_STALE_PERIOD
from service.web.resources import Resources


async def readiness(resources: Resources) -> Literal["ok", "degraded"]:
    """Raises once the database has been out of reach for longer than the cache may serve."""
    if resources.mirror.expired:
        await resources.mirror.catch_up()
    # The process writes once in each of these periods, so a full disk keeps it degraded.
    period = resources.settings.job_stale_seconds / RENEWALS_PER_STALE_PERIOD
    failing = time.monotonic() - resources.database.failed_at < 1.5 * period
    return "degraded" if failing or resources.mirror.lagging else "ok"
