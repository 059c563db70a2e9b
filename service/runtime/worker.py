"""A worker: takes one job at a time off the queue, and watches its solver process run it.

Beside a long job it gives waiting jobs a turn, in a second solver process (`jobs/turns.py`).
It imports none of the maths, so it starts quickly and stays responsive whatever the jobs do.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread

import sqlalchemy as sa

from service.cgroups import cpu_pool, find_memory
from service.errors import StartupError
from service.jobs import transitions, turns
from service.jobs.lease import Lease
from service.jobs.part_store import call_for_help
from service.jobs.queue import JobQueue, consuming
from service.jobs.spans import AttemptSpan
from service.runtime.attempt import Attempt
from service.runtime.children import (
    on_hang_up,
    resume_collection,
    settings_from_parent,
    stop_on_signals,
)
from service.runtime.reaper import reap_until
from service.runtime.solver_process import SolverProcess
from service.settings import Settings
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.presence import Presence
from service.telemetry import logs, tracing
from svmd_core.limits import MIB

logger = logging.getLogger(__name__)
outage_logger = logger.getChild("outage")
outage_logger.addFilter(logs.NoRepeats())

_HEARTBEAT_SECONDS = 0.25
_RESTART_PAUSE_SECONDS = 0.5
_IDLE_CHECK_SECONDS = 1.0
_RESERVE = 0.05
"""The share of a container's memory that is kept free."""
_ROOM_FOR_A_SOLVER = 512 * MIB


class Worker:
    def __init__(self, settings: Settings, stopping: Event) -> None:
        self._settings = settings
        self._stopping = stopping
        self._free: SolverProcess | None = None
        """A solver process with no job. It starts at need, since it takes 150 MB."""
        self._freed_at = time.monotonic()
        self._attempts: list[Attempt] = []
        """At most two, in the order of their starts."""
        self._database = Database(settings.database_url)
        self._queue = JobQueue(self._database)
        self._presence = Presence(self._database, "worker")
        self._host, self._memory = cpu_pool(), find_memory()
        self._busy = Lock()

    def run(self) -> None:
        """Work until `stopping` is set, then hand back the jobs in hand."""
        tracing.configure_tracing()
        try:
            if self._settings.idle_process_seconds:
                Thread(target=self._end_idle_solvers, daemon=True).start()
            elif cause := self._warm_up():
                raise StartupError(f"The worker cannot start: {cause}.")
            # DBOS cannot start in an outage.
            if self._stopping.is_set() or not self._write_patiently(lambda connection: True):
                return
            with consuming(self._database, self._run_job):
                logger.info("Worker ready")
                reap_until(
                    self._stopping, self._database, self._queue, self._presence, self._settings
                )
                with self._busy:
                    self._end_free_solver()
        finally:
            self._end_free_solver()
            self._presence.withdraw()
            self._database.close()

    def _run_job(self, lease: Lease) -> None:
        """Return once the worker has no job left, so that the queue gives it no other before."""
        time_limit: float | None = None

        def claim(connection: sa.Connection) -> bool:
            nonlocal time_limit
            time_limit = transitions.time_limit_of(connection, lease.job_id)
            claimed = transitions.claim(connection, lease, self._host)
            if claimed and self._stopping.is_set():
                transitions.hand_back(connection, self._queue, lease)
                return False
            return claimed

        with self._busy:
            if not self._write_patiently(claim):
                return
            try:
                self._start(lease, time_limit)
                while self._attempts:
                    for attempt in list(self._attempts):
                        if not self._attend(attempt):
                            self._release(attempt)
                    self._take_turns()
            finally:
                while self._attempts:
                    self._attempts.pop().solver.kill()
            # Before returning, so that the next job goes to a worker that is ready for it.
            while cause := self._warm_up():
                logger.error("The worker is not ready: %s", cause)
                self._stopping.wait(_RESTART_PAUSE_SECONDS)

    def _start(self, lease: Lease, time_limit: float | None) -> None:
        solver, self._free = self._free_solver(), None
        logs.job_id.set(lease.job_id)
        logger.info("Job started", extra=logs.fields(lease=lease.number))
        span = AttemptSpan(self._database, lease)
        self._attempts.append(Attempt(lease, solver, self._host, time_limit, span))

    def _attend(self, attempt: Attempt) -> bool:
        """Follow the attempt until its heartbeat is due, and say whether it goes on."""
        lease, solver, settings = attempt.lease, attempt.solver, self._settings
        logs.job_id.set(lease.job_id)
        attempt.follow(_HEARTBEAT_SECONDS / len(self._attempts))
        if attempt.latest.state == "idle":
            return False
        has_died = attempt.latest.state == "dead"
        # A death during the warm-up is no fault of the job's.
        if self._stopping.is_set() or (has_died and solver.warm_at is None):
            solver.kill()
            self._write_patiently(transitions.hand_back, self._queue, lease)
        elif has_died:
            self._retry(attempt, solver.cause_of_death())
        elif excess := attempt.excess(settings):
            solver.kill()
            self._write_patiently(transitions.fail, lease, excess)
        elif self._is_crowded() and len(self._attempts) > 1 and attempt is self._attempts[1]:
            self._set_aside(attempt)
        elif self._is_crowded() and self._attempts == [attempt] and self._is_largest(solver):
            limit = self._memory.limit
            self._retry(attempt, f"its container had nearly used up its {limit} bytes of memory")
        elif self._heartbeat(attempt):
            return True
        else:
            # The job may just have ended by itself, and a warm process is worth keeping.
            attempt.follow(_HEARTBEAT_SECONDS)
        return False

    def _release(self, attempt: Attempt) -> None:
        self._attempts.remove(attempt)
        attempt.span.end()
        if attempt.latest.state == "idle":
            self._end_free_solver()
            self._free, self._freed_at = attempt.solver, time.monotonic()
        else:
            attempt.solver.kill()

    def _retry(self, attempt: Attempt, cause: str) -> None:
        attempt.solver.kill()
        most = self._settings.job_max_attempts
        self._write_patiently(transitions.retry, self._queue, attempt.lease, cause, most)

    def _set_aside(self, attempt: Attempt) -> None:
        attempt.solver.kill()
        self._write_patiently(transitions.set_aside, self._queue, attempt.lease)

    def _take_turns(self) -> None:
        if not (turn := self._settings.job_turn_seconds) or self._stopping.is_set():
            return
        match self._attempts:
            case [first, second] if second.seconds > turn:
                head_start = second.assigned_at - first.assigned_at
                stale = self._settings.job_stale_seconds
                gives_way = turns.first_gives_way(first.lease, second.lease, head_start, stale)
                self._set_aside(first if gives_way else second)
                self._release(first if gives_way else second)
            case [only]:
                with suppress(DatabaseUnavailableError):
                    if only.is_on_turn:
                        with self._database.read() as connection:
                            only.is_on_turn = turns.has_overtaken(connection, only.lease)
                    if not only.is_on_turn:
                        self._start_beside(only.seconds / turn)
                    elif only.seconds > turn:
                        self._set_aside(only)
                        self._release(only)
                if time.monotonic() - self._freed_at > turn:
                    self._end_free_solver()

    def _start_beside(self, own_turns: float) -> None:
        with self._database.read() as connection:
            waiting = turns.next_in_turn(connection, own_turns)
        if waiting is None or not (self._free or self._memory.free() > _ROOM_FOR_A_SOLVER):
            return
        with self._database.write() as connection:
            time_limit = transitions.time_limit_of(connection, waiting.job_id)
            lease = transitions.claim_out_of_order(connection, waiting, self._host)
        if lease:
            self._start(lease, time_limit)
            self._attempts[-1].is_on_turn = True
            self._queue.withdraw(waiting)

    def _is_crowded(self) -> bool:
        """At its limit the kernel may kill the whole container, whatever oom_score_adj says."""
        memory = self._memory
        return memory.cgroup is not None and memory.free() < _RESERVE * memory.limit

    def _is_largest(self, solver: SolverProcess) -> bool:
        return self._memory.largest_process() == solver.pid

    def _heartbeat(self, attempt: Attempt) -> bool:
        """Whether to go on. In an outage the solver does, since the lease fences its result."""
        lease, latest, seconds_left = attempt.lease, attempt.latest, attempt.seconds_left()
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

    def _free_solver(self) -> SolverProcess:
        if self._free is None or not self._free.alive:
            self._end_free_solver()
            self._free, self._freed_at = SolverProcess(self._settings), time.monotonic()
        return self._free

    def _end_idle_solvers(self) -> None:
        while not self._stopping.wait(_IDLE_CHECK_SECONDS):
            with self._busy:
                if time.monotonic() - self._freed_at > self._settings.idle_process_seconds:
                    self._end_free_solver()

    def _end_free_solver(self) -> None:
        if self._free:
            self._free.kill()
        self._free = None

    def _warm_up(self) -> str | None:
        """Wait for a warm solver process, unless the worker is stopping. Gives why one died."""
        if self._stopping.is_set():
            return None
        solver = self._free_solver()
        while solver.warm_at is None and not self._stopping.wait(0.02):
            if not solver.alive:
                return solver.cause_of_death()
        return None


def main() -> None:
    """Run as a child of `serve`."""
    stopping = stop_on_signals()
    settings = settings_from_parent()
    resume_collection()
    on_hang_up(stopping.set)
    Worker(settings, stopping).run()
