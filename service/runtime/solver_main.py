"""The solver process: it stays warm, runs the jobs that its worker assigns, and may be killed."""

import logging
import os
import signal
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import TextIO

import solver
from service.jobs.execution import execute
from service.jobs.kinds.interface import Work
from service.jobs.lease import Lease
from service.jobs.outages import outlast_outages
from service.jobs.transitions import count_running
from service.runtime.children import resume_collection, settings_from_parent, step_back
from service.runtime.messages import Assignment, Update
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.telemetry import logs, tracing
from svmd_core.budget import Budget

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_UPDATES = 0.1


def main() -> None:
    # A service manager signals every process at once; the worker must hand the job back first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    settings = settings_from_parent()
    # Only updates may reach the worker's pipe, whatever a library prints.
    worker = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    assignments: SimpleQueue[Assignment] = SimpleQueue()
    Thread(target=_listen, args=(assignments,), daemon=True).start()

    tracing.configure_tracing()
    database = Database(settings.database_url)
    try:
        solver.warm_up()
        resume_collection()
        step_back(settings)
        while True:
            _send(worker, Update(state="idle"))
            _run(database, settings, assignments.get(), worker)
    except Exception:
        logger.exception("The solver process failed")
    # An orderly exit would abort on the lock that the listener holds on sys.stdin.
    os._exit(1)


def _listen(assignments: SimpleQueue[Assignment]) -> None:
    for line in sys.stdin:
        assignments.put(Assignment.model_validate_json(line))
    os._exit(0)


def _run(database: Database, settings: Settings, assignment: Assignment, worker: TextIO) -> None:
    logs.job_id.set(assignment.job_id)
    last = Update(state="busy")
    next_update, n_stages = 0.0, 0

    def begin_stage(is_foreseeable: bool) -> None:
        nonlocal last, n_stages, next_update
        n_stages, next_update = n_stages + 1, 0.0
        last = last.model_copy(update={"stage": n_stages if is_foreseeable else None})

    def report(fraction: float, message: str) -> None:
        nonlocal last, next_update
        if time.monotonic() >= next_update or message != last.message:
            fraction = max(fraction, last.fraction)
            last = Update(state="busy", fraction=fraction, message=message, stage=last.stage)
            next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            _send(worker, last)

    def threads() -> int:
        busy = 1
        with suppress(DatabaseUnavailableError), database.read() as connection:
            busy = count_running(connection, assignment.host)
        return max(1, solver.available_cpus() // max(1, busy))

    lease = Lease(assignment.job_id, assignment.lease)
    budget = Budget(report, threads, begin_stage=begin_stage)
    # A search goes on from its checkpoint.
    with tracing.span("run", assignment.trace):
        outlast_outages(lambda: execute(Work(database, settings, lease, budget)), budget)


def _send(worker: TextIO, update: Update) -> None:
    try:
        print(update.model_dump_json(), file=worker, flush=True)
    except BrokenPipeError:
        # The worker has died. Raised inside a fit, this would be recorded as the job's failure.
        os._exit(0)
