"""A job's changes of state. On the workers' side, each is a compare-and-set on the lease."""

import logging
from collections.abc import Set
from datetime import timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from service.errors import ServiceCode
from service.jobs.endings import after_end
from service.jobs.lease import Lease
from service.storage.blobs import delete_blob
from service.storage.database import Database, shared_clock
from service.storage.removal import discard
from service.storage.tables import jobs, now, search_parts
from service.telemetry.logs import fields
from svmd_core.errors import ProblemError

if TYPE_CHECKING:  # Solver processes use this module, and start sooner without DBOS.
    from service.jobs.queue import JobQueue

logger = logging.getLogger(__name__)

UNFINISHED = ("queued", "running")
FIT_PREFIX = "fit-"
"""Begins the key of each part of a fit. One that is on offer has its rows in a blob."""
ROWS_PREFIX = "rows-"
"""Begins the key of each part of a batch prediction. They write to the job's `unfinished_blob`."""


def add(connection: sa.Connection, queue: "JobQueue", job_id: str, **values: object) -> None:
    lease = Lease(job_id, 1)
    connection.execute(
        jobs.insert().values(
            id=job_id,
            status="queued",
            attempts=0,
            lease=lease.number,
            heartbeat_at=shared_clock(connection),
            progress_fraction=0.0,
            progress_message="Queued",
            created_at=now(),
            **values,
        )
    )
    queue.enqueue(connection, lease)


def claim(connection: sa.Connection, lease: Lease, host: str) -> bool:
    """Safe to repeat, as after a commit whose reply was lost: one worker alone gets a lease."""
    return holds(connection, lease) or _start(connection, lease, host)


def claim_out_of_order(connection: sa.Connection, waiting: Lease, host: str) -> Lease | None:
    """Start a job that is still in the queue. It gets a new lease, which voids its entry there."""
    following = Lease(waiting.job_id, waiting.number + 1)
    return following if _start(connection, waiting, host, lease=following.number) else None


def time_limit_of(connection: sa.Connection, job_id: str) -> float | None:
    spec = connection.scalar(sa.select(jobs.c.spec).filter_by(id=job_id))
    return spec.get("time_limit") if spec else None


def heartbeat(
    connection: sa.Connection,
    lease: Lease,
    fraction: float,
    message: str,
    seconds_left: float | None = None,
) -> bool:
    """Record progress. False means that the job has ended, was cancelled or was handed on."""
    return _update(
        connection,
        lease,
        "running",
        progress_fraction=fraction,
        progress_message=message,
        progress_seconds_left=seconds_left,
    )


def holds(connection: sa.Connection, lease: Lease) -> bool:
    """Whether the lease is current; if so, it stays so until this transaction ends."""
    return _update(connection, lease, "running")


def succeed(connection: sa.Connection, lease: Lease, result: object, warnings: object) -> None:
    _end(
        connection,
        lease,
        None,
        status="succeeded",
        result=result,
        warnings=warnings,
        progress_fraction=1.0,
        progress_message="Done",
    )


def fail(connection: sa.Connection, lease: Lease, problem: ProblemError) -> None:
    error = {"code": problem.code, "detail": problem.detail} | problem.place()
    _end(connection, lease, problem.code, status="failed", error=error, progress_message="Failed")


def unfinished_blob(job_id: str) -> str:
    return f"blob_{job_id}"


def clear_parts(connection: sa.Connection, job_id: str) -> None:
    """Drop an ended job's parts, and dismiss its assistants: their next heartbeat fails."""
    connection.execute(jobs.delete().filter_by(parent_id=job_id))
    on_offer = sa.select(search_parts.c.key).filter_by(job_id=job_id, result=None)
    for key in connection.scalars(on_offer.where(search_parts.c.key.startswith(FIT_PREFIX))).all():
        task = sa.select(search_parts.c.task).filter_by(job_id=job_id, key=key)
        delete_blob(connection, connection.scalars(task).one()["blob"])
    dropped = search_parts.delete().filter_by(job_id=job_id).returning(search_parts.c.key)
    if any(key.startswith(ROWS_PREFIX) for key in connection.scalars(dropped).all()):
        discard(connection, unfinished_blob(job_id))


def hand_back(connection: sa.Connection, queue: "JobQueue", lease: Lease) -> None:
    """Queue a running job again through no fault of its own, so without using up an attempt."""
    _requeue(
        connection, queue, lease, "running", "it was handed back", attempts=jobs.c.attempts - 1
    )


def set_aside(connection: sa.Connection, queue: "JobQueue", lease: Lease) -> None:
    """`hand_back` for a job that has outlasted its turn beside another, and gets no second one."""
    _requeue(
        connection,
        queue,
        lease,
        "running",
        "it needs a worker of its own",
        attempts=jobs.c.attempts - 1,
        is_long=True,
        progress_message="Waiting for a free worker",
    )


def retry(
    connection: sa.Connection, queue: "JobQueue", lease: Lease, cause: str, max_attempts: int
) -> None:
    """Queue a running job again after a crash, or fail it if that was its last attempt."""
    attempts = connection.scalar(sa.select(jobs.c.attempts).filter_by(id=lease.job_id)) or 0
    if attempts < max_attempts:
        _requeue(connection, queue, lease, "running", cause)
        return
    detail = (
        f"The job was given up after attempt {attempts} because {cause}; "
        "check the worker's memory and log, or train on fewer rows."
    )
    fail(connection, lease, ProblemError(ServiceCode.ATTEMPTS_EXHAUSTED, detail))


def reap(
    database: Database,
    queue: "JobQueue",
    stale_seconds: float,
    max_attempts: int,
    suspects: Set[Lease] = frozenset(),
) -> Set[Lease]:
    """Hand on the jobs of dead workers. Any number of reapers may run at once.

    A worker can also die between taking a job off the queue and claiming its row. A live one is
    in that state for a moment too, so such leases are returned, as the next round's `suspects`.
    """
    query = sa.select(jobs.c.id, jobs.c.lease, jobs.c.status)
    with database.read() as connection:
        stale = jobs.c.heartbeat_at < shared_clock(connection) - timedelta(seconds=stale_seconds)
        rows = connection.execute(query.where(jobs.c.status.in_(UNFINISHED), stale)).all()
    running = [Lease(row.id, row.lease) for row in rows if row.status == "running"]
    queued = [Lease(row.id, row.lease) for row in rows if row.status == "queued"]
    unclaimed = set(queue.not_waiting(queued))

    for lease in [*running, *(unclaimed & suspects)]:
        with database.write() as connection:
            still_stale = query.filter_by(id=lease.job_id, lease=lease.number).where(stale)
            # A frozen worker may hold the row, until PostgreSQL ends its transaction.
            row = connection.execute(still_stale.with_for_update(skip_locked=True)).first()
            if row is None or row.status not in UNFINISHED:
                continue
            if row.status == "running":
                retry(connection, queue, lease, "its worker stopped responding", max_attempts)
            else:
                _requeue(connection, queue, lease, "queued", "no worker claimed it")
    return unclaimed


def is_any_job_silent(connection: sa.Connection, seconds: float) -> bool:
    silent = jobs.c.heartbeat_at < shared_clock(connection) - timedelta(seconds=seconds)
    return bool(connection.scalar(sa.select(sa.exists().where(jobs.c.status == "running", silent))))


def count_running(connection: sa.Connection, host: str) -> int:
    query = sa.select(sa.func.count()).where(jobs.c.status == "running", jobs.c.host == host)
    return connection.scalars(query).one()


def _start(connection: sa.Connection, waiting: Lease, host: str, **values: object) -> bool:
    return _update(
        connection,
        waiting,
        "queued",
        status="running",
        attempts=jobs.c.attempts + 1,
        is_long=False,
        host=host,
        started_at=sa.func.coalesce(jobs.c.started_at, sa.literal(now(), jobs.c.started_at.type)),
        progress_message="Starting",
        progress_seconds_left=None,
        **values,
    )


def _end(connection: sa.Connection, lease: Lease, code: str | None, **values: object) -> None:
    if _update(connection, lease, "running", finished_at=now(), **values):
        clear_parts(connection, lease.job_id)
        after_end(connection, lease.job_id)
        logger.info("Job %s", values["status"], extra=fields(job_id=lease.job_id, code=code))


def _requeue(
    connection: sa.Connection,
    queue: "JobQueue",
    lease: Lease,
    current: str,
    cause: str,
    **values: object,
) -> None:
    following = Lease(lease.job_id, lease.number + 1)
    if _update(
        connection,
        lease,
        current,
        status="queued",
        lease=following.number,
        progress_fraction=0.0,
        **{"progress_message": "Queued again"} | values,
    ):
        queue.enqueue(connection, following)
        logger.warning("Job queued again: %s", cause, extra=fields(job_id=lease.job_id))


def _update(connection: sa.Connection, held: Lease, current: str, /, **values: object) -> bool:
    update = jobs.update().filter_by(id=held.job_id, lease=held.number, status=current)
    update = update.values(heartbeat_at=shared_clock(connection), **values)
    return connection.execute(update).rowcount == 1


def is_any_job_waiting(connection: sa.Connection) -> bool:
    return (
        connection.execute(
            sa.select(jobs.c.id).filter_by(status="queued", parent_id=None).limit(1)
        ).first()
        is not None
    )
