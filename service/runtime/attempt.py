"""One attempt at a job, as its worker sees it."""

import time

from service.errors import ServiceCode
from service.jobs.lease import Lease
from service.jobs.spans import AttemptSpan
from service.jobs.time_left import TimeLeft
from service.runtime.messages import Assignment, Update
from service.runtime.solver_process import SolverProcess
from service.settings import Settings
from svmd_core.errors import ProblemError


class Attempt:
    def __init__(
        self,
        lease: Lease,
        solver: SolverProcess,
        host: str,
        time_limit: float | None,
        span: AttemptSpan,
    ) -> None:
        self.lease, self.solver, self.span = lease, solver, span
        self.is_on_turn = False
        """Whether it began beside another job, and has no claim to the worker yet."""
        self.latest = Update(state="busy", message="Starting")
        self._time_left = TimeLeft(time_limit)
        self.assigned_at = time.monotonic()
        solver.assign(
            Assignment(job_id=lease.job_id, lease=lease.number, host=host, trace=span.carrier)
        )

    @property
    def seconds(self) -> float:
        """How long it has run. The start of its solver process does not count."""
        warm_at = self.solver.warm_at
        return 0.0 if warm_at is None else time.monotonic() - max(warm_at, self.assigned_at)

    def follow(self, seconds: float) -> None:
        """Note the solver's updates for so long, or until it is no longer busy."""
        due = time.monotonic() + seconds
        while self.latest.state == "busy" and (left := due - time.monotonic()) > 0:
            self.latest = self.solver.next_update(left) or self.latest

    def seconds_left(self) -> float | None:
        return self._time_left.at(self.seconds, self.latest.fraction, self.latest.stage)

    def excess(self, settings: Settings) -> ProblemError | None:
        most_seconds, most_bytes = settings.job_max_seconds, settings.job_max_memory_bytes
        if self.seconds > most_seconds:
            return ProblemError(
                ServiceCode.OUT_OF_TIME,
                f"The job ran for longer than the limit of {most_seconds:g} seconds; give it a "
                "`time_limit`, which keeps the model so far, or raise SVMD_JOB_MAX_SECONDS.",
            )
        if self.solver.resident_bytes > most_bytes:
            return ProblemError(
                ServiceCode.OUT_OF_MEMORY,
                f"The job took more than the limit of {most_bytes} bytes of memory; train on "
                "fewer rows or columns, set `learner.cells` if it has none, or raise "
                "SVMD_JOB_MAX_MEMORY_BYTES.",
            )
        return None
