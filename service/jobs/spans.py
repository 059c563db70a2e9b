"""The span of one attempt at a job. The worker holds it, since it outlives a killed solver."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from service.jobs.lease import Lease
from service.jobs.transitions import UNFINISHED
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.tables import jobs
from service.telemetry import tracing


class AttemptSpan:
    """A child of the request that submitted the job. With tracing off it makes no query."""

    def __init__(self, database: Database, lease: Lease) -> None:
        self._database, self._lease = database, lease
        self._span = None
        if tracing.is_on() and (job := self._read("kind", "model", "parent_id", "trace_context")):
            attributes = {
                "svmd.job.id": job.parent_id or lease.job_id,
                "svmd.job.lease": lease.number,
            }
            if job.model:
                attributes["svmd.model"] = job.model
            name = f"{'assist' if job.parent_id else 'job'} {job.kind}"
            self._span = tracing.begin(name, "CONSUMER", job.trace_context or {}, attributes)

    @property
    def carrier(self) -> tracing.Carrier | None:
        return self._span.carrier if self._span else None

    def end(self) -> None:
        if self._span is None:
            return
        if (job := self._read("status", "lease", "error")) is None:
            self._span.end({}, None)
            return
        has_ended = job.lease == self._lease.number and job.status not in UNFINISHED
        error_type = job.error["code"] if has_ended and job.error else None
        self._span.end({"svmd.job.outcome": job.status if has_ended else "requeued"}, error_type)

    def _read(self, *columns: str) -> sa.Row[*tuple[Any, ...]] | None:
        """None in an outage, and for an assistant that has been dismissed."""
        query = sa.select(*jobs.c[columns]).where(jobs.c.id == self._lease.job_id)
        with suppress(DatabaseUnavailableError), self._database.read() as connection:
            return connection.execute(query).first()
        return None
