"""The one module that knows DBOS, which queues jobs durably and hands each to one worker.

Each lease of a job is its own workflow. Handing a job on is then an enqueue in the transaction
that updates its row, which DBOS's resume cannot join. Only ids are passed, as JSON.
"""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos._migration import ensure_dbos_schema, run_dbos_migrations, should_migrate

from service.jobs.lease import Lease
from service.storage.database import Database, taking_long_turn
from service.storage.tables import jobs, now

_APPLICATION = "svmd"
# DBOS gives a workflow only to its own version, by default a hash of the code. Fixed, so that
# jobs queued before an upgrade run after it.
_APPLICATION_VERSION = "1"
_QUEUE = "jobs"
_WORKFLOW = "run_job"
_POLL_SECONDS = 0.05
_LAST_PRIORITY, _PRIORITY_EPOCH = 2**31 - 1, datetime(2024, 1, 1, tzinfo=UTC)
_FORGOTTEN_AT_ONCE = 500
_OUR_SCHEMA = sa.text(
    "SELECT nspname FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid "
    "WHERE pg_class.oid = 'jobs'::regclass"
)


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            dbos_system_schema=_schema(database),
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            retry_connection_errors=False,
        )

    def register(self) -> None:
        self._client.register_queue(
            _QUEUE, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS
        )

    def enqueue(self, connection: sa.Connection, lease: Lease) -> None:
        """Takes effect if and when the caller's transaction commits."""
        options: EnqueueOptions = {
            "queue_name": _QUEUE,
            "workflow_name": _WORKFLOW,
            "workflow_id": _workflow_id(lease),
            "app_version": _APPLICATION_VERSION,
            "priority": _priority(connection, lease),
        }
        self._client.enqueue_in_transaction(connection, options, lease.job_id, lease.number)

    def withdraw(self, lease: Lease) -> None:
        """Spare the workers a lease that is no longer current."""
        with self._database.reporting_outages():
            for waiting in self._ids(workflow_ids=[_workflow_id(lease)], status="ENQUEUED"):
                self._client.cancel_workflow(waiting)

    def not_waiting(self, leases: Sequence[Lease]) -> list[Lease]:
        """Those of the leases that a worker has taken off the queue."""
        if not leases:
            return []
        with self._database.reporting_outages():
            ids = set(self._ids(status="ENQUEUED"))
        return [lease for lease in leases if _workflow_id(lease) not in ids]

    def forget_ended(self) -> None:
        """DBOS keeps every workflow for ever. A dead worker's stays pending, so that goes too."""
        ended = {"status": ["SUCCESS", "ERROR", "CANCELLED"], "completed_before": _ago(seconds=10)}
        with self._database.reporting_outages():
            while ids := self._ids(**ended, limit=_FORGOTTEN_AT_ONCE):
                self._client.delete_workflows(ids)
            pending = set(self._ids(status="PENDING", dequeued_before=_ago(days=1)))
            with self._database.read() as connection:
                running = set(map(_workflow_id, _leases(connection, "running")))
            if orphans := pending - running:
                self._client.delete_workflows(list(orphans))

    def _ids(self, **filters: Any) -> list[str]:
        found = self._client.list_workflows(
            name=_WORKFLOW, load_input=False, load_output=False, **filters
        )
        return [workflow.workflow_id for workflow in found]


def migrate_queue(database: Database) -> None:
    if (schema := _schema(database)) is None:
        DBOS.migrate(database.url)
    elif should_migrate(database.engine, schema, use_listen_notify=False):
        # DBOS.migrate would prepare statements and take a session's lock, which a pooler breaks.
        with taking_long_turn(database, "queue migration"):
            ensure_dbos_schema(database.engine, schema)
            run_dbos_migrations(database.engine, schema, use_listen_notify=False)
            _enqueue_waiting_jobs(database)
    JobQueue(database).register()


def _schema(database: Database) -> str | None:
    """DBOS's tables stand beside ours, so they need no more rights and are as private."""
    if database.is_sqlite:
        return None
    with database.read() as connection:
        return str(connection.scalar(_OUR_SCHEMA))


def _enqueue_waiting_jobs(database: Database) -> None:
    """Release 7a02e61 had its queue in the schema `dbos`. A lease that is queued stays as it is."""
    queue = JobQueue(database)
    with database.write() as connection:
        for lease in _leases(connection, "queued"):
            queue.enqueue(connection, lease)


def _leases(connection: sa.Connection, status: str) -> list[Lease]:
    query = sa.select(jobs.c.id, jobs.c.lease).filter_by(status=status).order_by(jobs.c.id)
    return [Lease(*row) for row in connection.execute(query)]


@contextmanager
def consuming(database: Database, run: Callable[[Lease], None]) -> Iterator[None]:
    """Call `run` for one queued lease after another, on a background thread."""
    dbos = DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": database.url,
            # We pass our engine for its timeouts: DBOS's waits many minutes on a vanished host.
            "system_database_engine": database.engine,
            "dbos_system_schema": _schema(database),
            "use_listen_notify": False,
            "application_version": _APPLICATION_VERSION,
            # The id is unique, or a worker would "recover" its peers' running jobs when it starts.
            "executor_id": uuid.uuid4().hex,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )

    quiet_from = 0.0

    # This is a DBOS step because handing a job back enqueues, which only a step may do.
    @DBOS.step(name="run_lease")
    def run_lease(job_id: str, number: int) -> None:
        nonlocal quiet_from
        quiet_from = math.inf
        try:
            run(Lease(job_id, number))
        finally:
            quiet_from = time.monotonic() + 1

    @DBOS.workflow(name=_WORKFLOW)
    def run_job(job_id: str, number: int) -> None:
        run_lease(job_id, number)

    def poll_if_free(queue: Any, **options: Any) -> Any:
        """DBOS would go on polling during a job, and take a twentieth of a core from it."""
        return (queue, []) if quiet_from == math.inf else poll(queue, **options)

    threading.excepthook = _log_end_of_thread
    DBOS.launch()
    # Only DBOS's client has an option for this. Its retries pause for up to 90 s after an outage,
    # and keep a stopping worker alive during one; the next poll and the reaper do their work.
    dbos._sys_db._retry_connection_errors = False
    poll = dbos._sys_db.poll_queue
    vars(dbos._sys_db)["poll_queue"] = poll_if_free
    try:
        yield
    finally:
        # Let DBOS record a workflow that is just ending. Any wait takes it a whole second.
        DBOS.destroy(workflow_completion_timeout_sec=5 if time.monotonic() < quiet_from else 0)


def _log_end_of_thread(ended: threading.ExceptHookArgs) -> None:
    """An outage in mid-dequeue ends DBOS's polling thread, which it restarts within a second."""
    is_polling = ended.thread is not None and ended.thread.name.startswith("queue-worker-")
    logger = logging.getLogger("dbos" if is_polling else __name__)
    logger.warning("A thread has ended with an error", exc_info=ended.exc_value)


def _priority(connection: sa.Connection, lease: Lease) -> int:
    """The lowest goes first. Jobs that are queued again precede new ones, the oldest first."""
    if lease.number == 1:
        return _LAST_PRIORITY
    submitted = connection.scalars(sa.select(jobs.c.created_at).filter_by(id=lease.job_id)).one()
    return max(1, int((submitted - _PRIORITY_EPOCH).total_seconds()))


def _workflow_id(lease: Lease) -> str:
    return f"{lease.job_id}.{lease.number}"


def _ago(**period: float) -> str:
    return (now() - timedelta(**period)).isoformat()
