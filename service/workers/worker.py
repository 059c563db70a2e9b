"""A worker: takes one job at a time off the queue, and watches its solver process run it.

It imports none of the maths, so it starts quickly and stays responsive whatever the job does.
"""

import logging
import os
import signal
import socket
import sys
import time
from threading import Event, Lock, Thread

import sqlalchemy as sa

from service.errors import StartupError
from service.jobs import transitions
from service.jobs.lease import Lease
from service.jobs.part_store import call_for_help
from service.jobs.queue import JobQueue, consuming
from service.settings import Settings
from service.storage.database import Database
from service.workers.children import configure_logging, resume_collection, settings_from_parent
from service.workers.messages import Assignment, Update
from service.workers.solver_process import SolverProcess

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25
_REAPS_PER_STALE_PERIOD = 5


class Worker:
    def __init__(self, settings: Settings, stopping: Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._solver = SolverProcess(settings)
        self._database = Database(settings.database_url)
        self._queue = JobQueue(self._database)
        self._host = socket.gethostname()
        self._busy = Lock()

    def run(self) -> None:
        """Work until `stopping` is set, then hand back the job in hand."""
        try:
            if not self._await_warm_solver():
                if self._stopping.is_set():
                    return
                raise StartupError(f"The worker cannot start: {self._solver.cause_of_death()}.")
            with consuming(self._settings.database_url, self._run_job):
                self._reap_until_stopped()
                with self._busy:
                    self._solver.kill()
        finally:
            self._solver.kill()
            self._database.close()

    def _reap_until_stopped(self) -> None:
        stale_seconds = self._settings.job_stale_seconds
        while not self._stopping.wait(stale_seconds / _REAPS_PER_STALE_PERIOD):
            try:
                transitions.reap(
                    self._database, self._queue, stale_seconds, self._settings.job_max_attempts
                )
            except sa.exc.OperationalError as error:
                logger.warning("Cannot look for stale jobs: %s", error.orig)

    def _run_job(self, lease: Lease) -> None:
        with self._busy:
            self._replace_dead_solver()
            with self._database.write() as connection:
                if not transitions.claim(connection, lease, self._host):
                    return
                if self._stopping.is_set():
                    transitions.hand_back(connection, self._queue, lease)
                    return
            try:
                self._watch(lease)
            except BaseException:
                self._solver.kill()
                raise
            # Before returning, so that the next job goes to a worker that is ready for it.
            self._replace_dead_solver()

    def _watch(self, lease: Lease) -> None:
        self._solver.assign(Assignment(job_id=lease.job_id, lease=lease.number, host=self._host))
        latest = Update(state="busy", message="Starting")
        while (latest := self._follow(latest)).state == "busy":
            if self._stopping.is_set():
                self._solver.kill()
                with self._database.write() as connection:
                    transitions.hand_back(connection, self._queue, lease)
                return
            with self._database.write() as connection:
                held = transitions.heartbeat(connection, lease, latest.fraction, latest.message)
                if held:
                    call_for_help(connection, self._queue, lease.job_id)
            if not held:
                # The job may just have ended by itself, and a warm process is worth keeping.
                if self._follow(latest).state != "idle":
                    self._solver.kill()
                return
        if latest.state == "dead":
            cause = self._solver.cause_of_death()
            logger.warning("Job %s was interrupted: %s", lease.job_id, cause)
            with self._database.write() as connection:
                transitions.retry(
                    connection, self._queue, lease, cause, self._settings.job_max_attempts
                )

    def _follow(self, latest: Update) -> Update:
        """The solver's latest word, once a heartbeat is due or it is no longer busy."""
        due = time.monotonic() + _HEARTBEAT_SECONDS
        while latest.state == "busy" and (left := due - time.monotonic()) > 0:
            latest = self._solver.next_update(left) or latest
        return latest

    def _replace_dead_solver(self) -> None:
        if not self._solver.alive and not self._stopping.is_set():
            self._solver.kill()
            self._solver = SolverProcess(self._settings)
            if not self._await_warm_solver():
                self._solver.kill()

    def _await_warm_solver(self) -> bool:
        while not self._stopping.is_set():
            if update := self._solver.next_update(_HEARTBEAT_SECONDS):
                return update.state == "idle"
        return False


def stop_on_signals() -> Event:
    stopping = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread: the handler may interrupt the main thread inside the event's lock.
        signal.signal(number, lambda *_: Thread(target=stopping.set).start())
    return stopping


def main() -> None:
    """Run as a child of `serve`."""
    stopping = stop_on_signals()
    configure_logging()
    settings = settings_from_parent()
    resume_collection()

    def stop_with_parent() -> None:
        # Unbuffered: a daemon thread inside sys.stdin's lock would abort the interpreter's exit.
        os.read(sys.stdin.fileno(), 1)
        stopping.set()

    Thread(target=stop_with_parent, daemon=True).start()
    Worker(settings, stopping).run()
