"""What follows a job's end, in the same transaction, however it ended."""

import sqlalchemy as sa

from service.storage.erasure import erase_if_version_is_gone
from service.storage.events import record_event
from service.storage.tables import jobs


def after_end(connection: sa.Connection, job_id: str) -> None:
    job = connection.execute(jobs.select().filter_by(id=job_id)).one()
    if job.parent_id is not None:
        return
    record_event(
        connection,
        "job.ended",
        job=job.id,
        kind=job.kind,
        status=job.status,
        dataset=job.dataset_id,
        model=job.model,
        version=(job.result or {}).get("version"),
        error=job.error and job.error["code"],
    )
    erase_if_version_is_gone(connection, job)
