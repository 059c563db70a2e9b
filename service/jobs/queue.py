"""The one module that knows DBOS, which queues jobs durably and hands each to one worker.

Each lease of a job is its own workflow. Handing a job on is then an enqueue in the transaction
that updates its row, which DBOS's resume cannot join. Only ids are passed, as JSON.
"""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from service.jobs.lease import Lease
from service.storage.database import Database

_APPLICATION = "svmd"
# DBOS gives a workflow only to its own version, by default a hash of the code. Fixed, so that
# jobs queued before an upgrade run after it.
_APPLICATION_VERSION = "1"
_QUEUE = "jobs"
_WORKFLOW = "run_job"
_POLL_SECONDS = 0.05


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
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
            # A job that is queued again has waited its turn once, so it goes first.
            "priority": 2 if lease.number == 1 else 1,
        }
        self._client.enqueue_in_transaction(connection, options, lease.job_id, lease.number)

    def not_waiting(self, leases: Sequence[Lease]) -> list[Lease]:
        """Those of the leases that a worker has taken off the queue."""
        if not leases:
            return []
        with self._database.reporting_outages():
            waiting = self._client.list_workflows(
                status="ENQUEUED", name=_WORKFLOW, load_input=False, load_output=False
            )
        ids = {workflow.workflow_id for workflow in waiting}
        return [lease for lease in leases if _workflow_id(lease) not in ids]


def migrate_queue(database: Database) -> None:
    DBOS.migrate(database.url)
    JobQueue(database).register()


@contextmanager
def consuming(database: Database, run: Callable[[Lease], None]) -> Iterator[None]:
    """Call `run` for one queued lease after another, on a background thread."""
    dbos = DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": database.url,
            # We pass our engine for its timeouts: DBOS's waits many minutes on a vanished host.
            "system_database_engine": database.engine,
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

    DBOS.launch()
    # Only DBOS's client has an option for this. Its retries pause for up to 90 s after an outage,
    # and keep a stopping worker alive during one; the next poll and the reaper do their work.
    dbos._sys_db._retry_connection_errors = False
    try:
        yield
    finally:
        # Let DBOS record a workflow that is just ending. Any wait takes it a whole second.
        DBOS.destroy(workflow_completion_timeout_sec=5 if time.monotonic() < quiet_from else 0)


def _workflow_id(lease: Lease) -> str:
    return f"{lease.job_id}.{lease.number}"
