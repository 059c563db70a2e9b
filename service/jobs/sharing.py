"""Running a search's parts: in memory while it is short, and through the database once it is not.

The job's own worker always works through the parts, so it never waits for a queue. Assistants,
which are queued like jobs, take open parts beside it.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from service.jobs import part_store, transitions
from service.jobs.lease import Lease
from service.jobs.transitions import is_any_job_waiting
from service.storage.database import Database
from service.storage.tables import now
from svmd_core.budget import Budget
from svmd_core.selection.parts import Part, PartResult, run_part
from svmd_core.selection.plan import CrossValidationPlan

_POLL_SECONDS = 0.03


class LeaseLostError(Exception):
    """The job was cancelled, has ended or was handed on, so there is nothing left to do for it."""


class SharedRunner:
    """A `Runner` for the job under `lease`."""

    def __init__(
        self, database: Database, lease: Lease, cv_plan: CrossValidationPlan, after: float
    ) -> None:
        self._database, self._lease, self._cv_plan = database, lease, cv_plan
        self._share_at = time.monotonic() + after
        with database.read() as connection:
            self._shared = part_store.has_parts(connection, lease.job_id)
        self._unsaved: dict[str, tuple[Part, PartResult]] = {}

    def __call__(self, parts: Sequence[Part], budget: Budget) -> list[PartResult]:
        batch = {part.key: part for part in parts}
        done: dict[str, PartResult] = {}
        if self._shared:
            self._publish(batch, budget, None)
        while self._collect(batch, done):
            message = f"{budget.message}: part {len(done) + 1} of {len(batch)}"
            step = budget.share(len(done), len(done) + 1, len(batch), message)
            part = self._claim() if self._shared else batch[next(k for k in batch if k not in done)]
            if part is None:
                step.progress(0.0)
                time.sleep(_POLL_SECONDS)
                continue
            result = self._run(part, batch, budget, step)
            # After a restart, a part of a later batch may come open first.
            if part.key in batch:
                done[part.key] = result
        return [done[key] for key in batch]

    def _run(self, part: Part, batch: dict[str, Part], budget: Budget, step: Budget) -> PartResult:
        def report(fraction: float, message: str) -> None:
            if not self._shared and time.monotonic() >= self._share_at:
                self._publish(batch, budget, part)
            budget.report(fraction, message)

        result = run_part(self._cv_plan, part, replace(step, report=report))
        if self._shared:
            with fenced(self._database, self._lease) as connection:
                part_store.finish(connection, self._lease.job_id, part.key, result.to_bytes())
        else:
            self._unsaved[part.key] = (part, result)
        return result

    def _publish(self, batch: dict[str, Part], budget: Budget, running: Part | None) -> None:
        job_id, left = self._lease.job_id, budget.seconds_left()
        deadline = None if left is None else now() + timedelta(seconds=min(left, 1e9))
        parts = {key: part for key, (part, _) in self._unsaved.items()} | batch
        with fenced(self._database, self._lease) as connection:
            tasks = {key: part.model_dump() for key, part in parts.items()}
            part_store.publish(connection, job_id, tasks, deadline)
            for key, (_, result) in self._unsaved.items():
                part_store.finish(connection, job_id, key, result.to_bytes())
            if running is not None:
                part_store.claim(connection, job_id, self._lease, running.key)
        self._shared, self._unsaved = True, {}

    def _collect(self, batch: dict[str, Part], done: dict[str, PartResult]) -> bool:
        """Add what others have finished to `done`, and say whether anything is still missing."""
        if self._shared:
            with self._database.read() as connection:
                found = part_store.results(connection, self._lease.job_id, batch.keys() - done)
            done |= {key: PartResult.from_bytes(data) for key, data in found.items()}
        return len(done) < len(batch)

    def _claim(self) -> Part | None:
        with fenced(self._database, self._lease) as connection:
            row = part_store.claim(connection, self._lease.job_id, self._lease)
        return None if row is None else Part.model_validate(row.task)


def assist(
    database: Database, lease: Lease, job_id: str, cv_plan: CrossValidationPlan, budget: Budget
) -> None:
    """Work on another job's parts until none is open, or a job is waiting for this worker."""
    while True:
        with fenced(database, lease) as connection:
            n_open = part_store.count_open(connection, job_id)
            row = part_store.claim(connection, job_id, lease)
        if row is None:
            return
        part = Part.model_validate(row.task)
        seconds = row.deadline and (row.deadline - now()).total_seconds() / max(1, n_open)
        result = run_part(cv_plan, part, budget.limited_to(seconds))
        with fenced(database, lease) as connection:
            part_store.finish(connection, job_id, part.key, result.to_bytes())
            if is_any_job_waiting(connection):
                return


@contextmanager
def fenced(database: Database, lease: Lease) -> Iterator[sa.Connection]:
    with database.write() as connection:
        if not transitions.holds(connection, lease):
            raise LeaseLostError
        yield connection
