"""Removing jobs that have ended, on request or by age. What they stored stays."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from service.errors import ServiceCode
from service.jobs.store import get_job
from service.jobs.transitions import UNFINISHED
from service.storage.database import Database, insert_if_absent
from service.storage.idempotency import release_keys
from service.storage.removal import discard, removing
from service.storage.tables import jobs, now, removed_jobs
from service.telemetry.logs import fields
from svmd_core.errors import ProblemError

logger = logging.getLogger(__name__)

_JOBS_AT_ONCE = 100


def delete_job(connection: sa.Connection, job_id: str) -> None:
    if (status := get_job(connection, job_id).status) in UNFINISHED:
        raise ProblemError(
            ServiceCode.JOB_NOT_ENDED, f"Job {job_id} is still {status}; wait for it or cancel it."
        )
    _remove(connection, [job_id])
    logger.info("Job deleted", extra=fields(job_id=job_id))


def remove_old_jobs(database: Database, days: float) -> None:
    is_old = jobs.c.finished_at < now() - timedelta(days=days)
    old = sa.select(jobs.c.id).where(is_old, jobs.c.parent_id.is_(None)).limit(_JOBS_AT_ONCE)
    while True:
        with database.read() as connection:
            if not (job_ids := connection.scalars(old).all()):
                return
        with removing(database) as connection:
            _remove(connection, job_ids)
        logger.info("Old jobs removed", extra=fields(n_jobs=len(job_ids)))


def _remove(connection: sa.Connection, job_ids: Sequence[str]) -> None:
    """Another process may remove the same jobs, so only those deleted here are counted."""
    delete = jobs.delete().where(jobs.c.id.in_(job_ids))
    removed = connection.execute(delete.returning(jobs.c.id, jobs.c.status)).all()
    for job in removed:
        release_keys(connection, job.id)
        discard(connection, job.id)
    for status, n_jobs in sorted(Counter(job.status for job in removed).items()):
        insert_if_absent(connection, removed_jobs, status=status, n_jobs=0)
        count = removed_jobs.update().filter_by(status=status)
        connection.execute(count.values(n_jobs=removed_jobs.c.n_jobs + n_jobs))
