"""A worker: takes one job at a time off the queue, and watches its solver process run it.

It imports none of the maths, so it starts quickly and stays responsive whatever the job does.
"""

import logging
import math
import socket
import time
from collections.abc import Callable, Set
from threading import Event, Lock

import sqlalchemy as sa

from service.errors import ServiceCode, StartupError
from service.jobs import transitions
from service.jobs.lease import Lease
from service.jobs.part_store import call_for_help
from service.jobs.queue import JobQueue, consuming
from service.jobs.time_left import TimeLeft
from service.runtime.children import (
    on_hang_up,
    resume_collection,
    settings_from_parent,
    stop_on_signals,
)
from service.runtime.messages import Assignment, Update
from service.runtime.solver_process import SolverProcess
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.presence import RENEWALS_PER_STALE_PERIOD, Presence
from service.telemetry import logs
from svmd_core.errors import ProblemError

logger = logging.getLogger(__name__)
outage_logger = logger.getChild("outage")
outage_logger.addFilter(logs.NoRepeats())

_HEARTBEAT_SECONDS = 0.25
_RESTART_PAUSE_SECONDS = 0.5


class Worker:
    def __init__(self, settings: Settings, stopping: Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._solver = SolverProcess(settings)
        self._database = Database(settings.database_url)
        self._queue = JobQueue(self._database)
        self._presence = Presence(self._database, "worker")
        self._host = socket.gethostname()
        self._busy = Lock()

    def run(self) -> None:
        """Work until `stopping` is set, then hand back the job in hand."""
        try:
            if not self._await_warm_solver():
                if self._stopping.is_set():
                    return
                raise StartupError(f"The worker cannot start: {self._solver.cause_of_death()}.")
            # DBOS cannot start in an outage.
            if not self._write_patiently(lambda connection: True):
                return
            with consuming(self._database, self._run_job):
                logger.info("Worker ready")
                self._reap_until_stopped()
                with self._busy:
                    self._solver.kill()
        finally:
            self._solver.kill()
            self._presence.withdraw()
            self._database.close()

    def _reap_until_stopped(self) -> None:
        stale_seconds, most = self._settings.job_stale_seconds, self._settings.job_max_attempts
        pause = stale_seconds / RENEWALS_PER_STALE_PERIOD
        renewed_at = -math.inf
        suspects: Set[Lease] = set()
        while not self._stopping.is_set():
            try:
                self._presence.renew()
                previous, renewed_at = renewed_at, time.monotonic()
                # After an outage, or a pause of the whole machine, every heartbeat is old, so
                # live workers get one round to renew theirs.
                if renewed_at - previous < 2 * pause:
                    suspects = transitions.reap(
                        self._database, self._queue, stale_seconds, most, suspects
                    )
            except DatabaseUnavailableError as error:
                outage_logger.warning("The database is unavailable: %s", error)
                renewed_at = -math.inf
            self._stopping.wait(pause)

    def _run_job(self, lease: Lease) -> None:
        time_limit: float | None = None

        def claim(connection: sa.Connection) -> bool:
            nonlocal time_limit
            time_limit = transitions.time_limit_of(connection, lease.job_id)
            claimed = transitions.claim(connection, lease, self._host)
            if claimed and self._stopping.is_set():
                transitions.hand_back(connection, self._queue, lease)
                return False
            return claimed

        logs.job_id.set(lease.job_id)
        with self._busy:
            self._replace_dead_solver()
            if not self._write_patiently(claim):
                return
            logger.info("Job started", extra=logs.fields(lease=lease.number))
            try:
                self._watch(lease, TimeLeft(time_limit))
            except BaseException:
                self._solver.kill()
                raise
            # Before returning, so that the next job goes to a worker that is ready for it.
            self._replace_dead_solver()

    def _watch(self, lease: Lease, time_left: TimeLeft) -> None:
        started_at = time.monotonic()
        self._solver.assign(Assignment(job_id=lease.job_id, lease=lease.number, host=self._host))
        latest = Update(state="busy", message="Starting")
        while (latest := self._follow(latest)).state == "busy":
            if self._stopping.is_set():
                self._solver.kill()
                self._write_patiently(transitions.hand_back, self._queue, lease)
                return
            if excess := self._excess(time.monotonic() - started_at):
                self._solver.kill()
                self._write_patiently(transitions.fail, lease, excess)
                return
            left = time_left.at(time.monotonic() - started_at, latest.fraction, latest.stage)
            if not self._heartbeat(lease, latest, left):
                # The job may just have ended by itself, and a warm process is worth keeping.
                if self._follow(latest).state != "idle":
                    self._solver.kill()
                return
        if latest.state == "dead":
            cause, most = self._solver.cause_of_death(), self._settings.job_max_attempts
            self._write_patiently(transitions.retry, self._queue, lease, cause, most)

    def _heartbeat(self, lease: Lease, latest: Update, seconds_left: float | None) -> bool:
        """Whether to go on. In an outage the solver does, since the lease fences its result."""
        try:
            with self._database.write() as connection:
                held = transitions.heartbeat(
                    connection, lease, latest.fraction, latest.message, seconds_left
                )
                if held:
                    call_for_help(connection, self._queue, lease.job_id)
        except DatabaseUnavailableError:
            return True
        return held

    def _excess(self, seconds: float) -> ProblemError | None:
        most_seconds, most_bytes = (
            self._settings.job_max_seconds,
            self._settings.job_max_memory_bytes,
        )
        if seconds > most_seconds:
            return ProblemError(
                ServiceCode.OUT_OF_TIME,
                f"The job ran for longer than the limit of {most_seconds:g} seconds; give it a "
                "`time_limit`, which keeps the model so far, or raise SVMD_JOB_MAX_SECONDS.",
            )
        if self._solver.resident_bytes > most_bytes:
            return ProblemError(
                ServiceCode.OUT_OF_MEMORY,
                f"The job took more than the limit of {most_bytes} bytes of memory; set "
                "`learner.cells`, train on fewer rows or columns, or raise "
                "SVMD_JOB_MAX_MEMORY_BYTES.",
            )
        return None

    def _write_patiently(self, change: Callable[..., bool | None], *arguments: object) -> bool:
        """Make the change once the database is there, unless the worker is stopped first."""
        while True:
            try:
                with self._database.write() as connection:
                    return bool(change(connection, *arguments))
            except DatabaseUnavailableError as error:
                outage_logger.warning("Waiting for the database: %s", error)
                if self._stopping.wait(_HEARTBEAT_SECONDS):
                    return False

    def _follow(self, latest: Update) -> Update:
        """The solver's latest update, once a heartbeat is due or it is no longer busy."""
        due = time.monotonic() + _HEARTBEAT_SECONDS
        while latest.state == "busy" and (left := due - time.monotonic()) > 0:
            latest = self._solver.next_update(left) or latest
        return latest

    def _replace_dead_solver(self) -> None:
        """Return with a warm solver process, unless the worker is stopping."""
        while not self._solver.alive and not self._stopping.is_set():
            self._solver.kill()
            self._solver = SolverProcess(self._settings)
            if not self._await_warm_solver() and not self._stopping.is_set():
                logger.error("The worker is not ready: %s", self._solver.cause_of_death())
                self._stopping.wait(_RESTART_PAUSE_SECONDS)

    def _await_warm_solver(self) -> bool:
        while not self._stopping.is_set():
            if update := self._solver.next_update(_HEARTBEAT_SECONDS):
                return update.state == "idle"
        return False


def main() -> None:
    """Run as a child of `serve`."""
    stopping = stop_on_signals()
    settings = settings_from_parent()
    resume_collection()
    on_hang_up(stopping.set)
    Worker(settings, stopping).run()
