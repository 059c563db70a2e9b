"""Adding, reading and cancelling jobs. What workers do to them is in `transitions`."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from service.errors import ServiceCode
from service.jobs.endings import after_end
from service.jobs.kinds.interface import JobKind, JobSpec
from service.jobs.kinds.registry import KINDS
from service.jobs.schemas import Job, JobsQuery, Progress
from service.jobs.transitions import UNFINISHED, add, clear_parts
from service.schemas import Page, Search
from service.storage.annotations import (
    Condition,
    annotate,
    annotation_columns,
    annotations_in,
    has_tags,
    has_words,
)
from service.storage.database import take_turn
from service.storage.paging import fetch_page
from service.storage.tables import dataset_names, job_annotations, jobs, now, removed_jobs
from service.telemetry.logs import fields
from service.telemetry.tracing import current_carrier
from svmd_core.errors import ProblemError, quoted
from svmd_core.notices import Notice

if TYPE_CHECKING:  # Solver processes use this module, and start sooner without DBOS.
    from service.jobs.queue import JobQueue

logger = logging.getLogger(__name__)


_SHOWN = jobs.select().where(jobs.c.parent_id.is_(None))
DESCRIBED_JOBS = (
    _SHOWN.add_columns(
        dataset_names.c.name.label("dataset_name"), *annotation_columns(job_annotations)
    )
    .outerjoin(job_annotations, job_annotations.c.id == jobs.c.id)
    .outerjoin(dataset_names, dataset_names.c.id == jobs.c.dataset_id)
)
"""Selects the rows that `job_of` reads."""


def add_job(
    connection: sa.Connection,
    queue: "JobQueue",
    job_id: str,
    kind: JobKind[Any],
    spec: JobSpec,
    warnings: list[Notice],
) -> None:
    model, stored = kind.model_of(spec), spec.stored()
    add(
        connection,
        queue,
        job_id,
        kind=kind.name,
        dataset_id=spec.dataset,
        model=model,
        spec=stored,
        trace_context=current_carrier(),
        warnings=[warning.model_dump(mode="json") for warning in warnings],
    )
    description, tags, target = map(stored.get, ("description", "tags", "target"))
    annotate(connection, job_annotations, {"id": job_id}, description, tags or {}, target)
    logger.info("Job queued", extra=fields(job_id=job_id, model=model))


def require_room_in_queue(connection: sa.Connection, limit: int) -> None:
    """Call this in a write transaction; no other can fill the queue until that one ends."""
    take_turn(connection, "queue")
    queued = sa.select(sa.func.count()).select_from(_SHOWN.filter_by(status="queued").subquery())
    if connection.scalars(queued).one() >= limit:
        raise ProblemError(
            ServiceCode.QUEUE_FULL,
            f"The queue is at its limit of {limit} jobs; wait, cancel some, add workers, "
            "or raise SVMD_MAX_QUEUED_JOBS.",
        )


def count_by_status(connection: sa.Connection) -> Counter[str]:
    """Removed jobs count too."""
    query = sa.select(jobs.c.status, sa.func.count()).where(jobs.c.parent_id.is_(None))
    present = Counter(dict(connection.execute(query.group_by(jobs.c.status)).all()))
    return present + Counter(dict(connection.execute(removed_jobs.select()).all()))


def get_job(connection: sa.Connection, job_id: str) -> Job:
    row = connection.execute(DESCRIBED_JOBS.where(jobs.c.id == job_id)).first()
    if row is None:
        raise ProblemError(
            ServiceCode.JOB_NOT_FOUND, f"There is no job {quoted(job_id)}; GET /jobs lists the ids."
        )
    return job_of(row)


def get_task(
    connection: sa.Connection, job_id: str
) -> tuple[JobKind[Any], JobSpec, str | None] | None:
    """A job's kind and spec and, for an assistant, whose it is. None for a dismissed assistant."""
    query = sa.select(jobs.c.kind, jobs.c.spec, jobs.c.parent_id).filter_by(id=job_id)
    if (row := connection.execute(query).first()) is None:
        return None
    kind = KINDS[row.kind]
    return kind, kind.spec.model_validate(row.spec), row.parent_id


def jobs_needing(connection: sa.Connection, dataset_id: str) -> Sequence[str]:
    unfinished = sa.select(jobs.c.id).where(jobs.c.status.in_(UNFINISHED))
    return connection.scalars(unfinished.filter_by(dataset_id=dataset_id, parent_id=None)).all()


def list_jobs(connection: sa.Connection, query: JobsQuery) -> Page[Job]:
    filters = query.model_dump(include={"status", "model"}, exclude_none=True)
    equal = (jobs.c[name] == value for name, value in filters.items())
    matching = DESCRIBED_JOBS.where(*equal, job_matches(query))
    rows, cursor = fetch_page(connection, matching, jobs.c.id, query.cursor, query.limit)
    return Page(items=[job_of(row) for row in rows], next=cursor)


def job_matches(search: Search) -> Condition:
    """For `DESCRIBED_JOBS`."""
    names = jobs.c.id, jobs.c.kind, jobs.c.dataset_id, sa.func.lower(jobs.c.model)
    texts = job_annotations.c.search_text, dataset_names.c.search_text
    return has_words(search.q, *names, *texts) & has_tags(job_annotations, search.tag)


def cancel_job(connection: sa.Connection, job_id: str) -> Job:
    """The job's worker sees this at its next heartbeat, and kills the solver."""
    unfinished = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
    was_unfinished = connection.execute(
        unfinished.values(status="cancelled", progress_message="Cancelled", finished_at=now())
    ).rowcount
    job = get_job(connection, job_id)
    if job.status != "cancelled":
        raise ProblemError(
            ServiceCode.JOB_ENDED,
            f"Job {job_id} has already {job.status}, so there is nothing to cancel.",
        )
    clear_parts(connection, job_id)
    if was_unfinished:
        after_end(connection, job_id)
    logger.info("Job cancelled", extra=fields(job_id=job_id))
    return job


def job_of(row: sa.Row[*tuple[Any, ...]]) -> Job:
    return Job(
        id=row.id,
        kind=row.kind,
        status=row.status,
        dataset=row.dataset_id,
        dataset_name=row.dataset_name,
        model=row.model,
        target=row.spec.get("target"),
        **annotations_in(row),
        progress=Progress(
            fraction=row.progress_fraction,
            message=row.progress_message,
            seconds_left=row.progress_seconds_left if row.status == "running" else None,
        ),
        result=row.result,
        error=row.error,
        warnings=row.warnings,
        attempts=row.attempts,
        created_at=row.created_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
        erased_at=row.erased_at,
    )
