"""Jobs in the database, on the API's side."""

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from service.errors import Code, ServiceError, quoted
from service.jobs.lease import Lease
from service.jobs.schemas import Job, JobsQuery, Progress
from service.jobs.transitions import UNFINISHED
from service.notices import Notice
from service.schemas import Page
from service.storage.paging import fetch_page
from service.storage.tables import jobs, now
from service.training.spec import Spec, TrainSpec

if TYPE_CHECKING:  # Solver processes use this module, and start sooner without DBOS.
    from service.jobs.queue import JobQueue


def add_job(
    connection: sa.Connection, queue: "JobQueue", job_id: str, spec: Spec, warnings: list[Notice]
) -> None:
    lease = Lease(job_id, 1)
    model = spec.model if isinstance(spec, TrainSpec) else None
    connection.execute(
        jobs.insert().values(
            id=job_id,
            kind="crossval" if model is None else "train",
            status="queued",
            dataset_id=spec.dataset,
            model=model,
            attempts=0,
            lease=lease.number,
            heartbeat_at=now(),
            progress_fraction=0.0,
            progress_message="Queued",
            created_at=now(),
            spec=spec.model_dump(mode="json"),
            warnings=[warning.model_dump(mode="json") for warning in warnings],
        )
    )
    queue.enqueue(connection, lease)


def get_job(connection: sa.Connection, job_id: str) -> Job:
    row = connection.execute(jobs.select().filter_by(id=job_id)).first()
    if row is None:
        raise ServiceError(
            Code.JOB_NOT_FOUND, f"There is no job {quoted(job_id)}; GET /jobs lists the ids."
        )
    return _job(row)


def get_spec(connection: sa.Connection, job_id: str) -> Spec:
    row = connection.execute(sa.select(jobs.c.kind, jobs.c.spec).filter_by(id=job_id)).one()
    return (TrainSpec if row.kind == "train" else Spec).model_validate(row.spec)


def list_jobs(connection: sa.Connection, query: JobsQuery) -> Page[Job]:
    filters = query.model_dump(include={"status", "model"}, exclude_none=True)
    matching = jobs.select().filter_by(**filters)
    rows, cursor = fetch_page(connection, matching, jobs.c.id, query.cursor, query.limit)
    return Page(items=[_job(row) for row in rows], next=cursor)


def cancel_job(connection: sa.Connection, job_id: str) -> Job:
    """The job's worker sees this at its next heartbeat, and kills the solver."""
    unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
    connection.execute(
        unfinished.values(status="cancelled", progress_message="Cancelled", finished_at=now())
    )
    job = get_job(connection, job_id)
    if job.status != "cancelled":
        raise ServiceError(
            Code.JOB_ENDED, f"Job {job_id} has already {job.status}, so there is nothing to cancel."
        )
    return job


def _job(row: sa.Row[*tuple[Any, ...]]) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        status=row.status,
        dataset=row.dataset_id,
        model=row.model,
        progress=Progress(fraction=row.progress_fraction, message=row.progress_message),
        result=row.result,
        error=row.error,
        warnings=row.warnings,
        attempts=row.attempts,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )
