"""Sharing the parts of a large fit: its cells, or its pairs of classes.

The job's own process has every row, so it works from memory and stores only results. It also
keeps a few parts on offer, each with its own rows, so an assistant never reads the dataset.
"""

import time
import weakref
from datetime import timedelta

import sqlalchemy as sa

from service.jobs import part_store
from service.jobs.lease import Lease
from service.jobs.sharing import fenced
from service.jobs.transitions import FIT_PREFIX, is_any_job_waiting
from service.storage.blobs import read_blob
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.tables import now
from svmd_core.budget import Budget
from svmd_core.learners.svm.parts import solve_packed
from svmd_core.parts import Schedule

_POLL_SECONDS = 0.03
_PATIENCE_SECONDS = 0.5
"""How long an assistant waits for the next offer."""
_PAUSE_IN_OUTAGE_SECONDS = 1.0


class FitExchange:
    """The `Budget.exchange` of the job under `lease`. A fit that ends `after` seconds into the job
    writes nothing."""

    def __init__(self, database: Database, lease: Lease, after: float) -> None:
        self._database, self._lease = database, lease
        self._due = time.monotonic() + after
        self._schedule: weakref.ref[Schedule] | None = None
        """Weak, since its parts would keep the encoded rows until the job ends."""
        self._positions: dict[str, int] = {}
        """Of the parts that are in the database, by key."""
        self._stored: set[int] = set()

    def __call__(self, schedule: Schedule, budget: Budget) -> None:
        try:
            if self._schedule is None or schedule is not self._schedule():
                self._schedule, self._positions, self._stored = weakref.ref(schedule), {}, set()
                self._resume(schedule)
            elif time.monotonic() >= self._due:
                self._trade(schedule, budget)
        except DatabaseUnavailableError:
            # The fit goes on alone. If an assistant also finishes a part, the results are equal.
            schedule.waiting.extend(schedule.offered)
            schedule.offered.clear()
            self._due = time.monotonic() + _PAUSE_IN_OUTAGE_SECONDS

    def _resume(self, schedule: Schedule) -> None:
        """Take over what an earlier attempt has finished or offered."""
        with self._database.read() as connection:
            if not (known := part_store.fit_keys(connection, self._lease.job_id)):
                return
            self._due = 0.0
            for at in list(schedule.waiting):
                if (key := _key(schedule, at)) in known:
                    schedule.waiting.remove(at)
                    schedule.offered.add(at)
                    self._positions[key] = at
            self._collect(connection, schedule)

    def _trade(self, schedule: Schedule, budget: Budget) -> None:
        job_id = self._lease.job_id
        if unstored := {_key(schedule, at): at for at in schedule.results.keys() - self._stored}:
            with fenced(self._database, self._lease) as connection:
                for key, at in unstored.items():
                    part_store.finish_fit(connection, job_id, key, schedule.results[at])
            self._stored.update(unstored.values())
        with self._database.read() as connection:
            self._collect(connection, schedule)
            n_open = part_store.count_open(connection, job_id, part_store.OF_FITS)
            schedule.n_assistants = part_store.count_assistants(connection, job_id)
        if schedule.idle_threads and n_open and not schedule.waiting:
            self._take_back(schedule)
            return
        # One more than the assistants can take, which calls for another assistant.
        wanted = schedule.n_assistants + 1 - n_open
        for _ in range(min(wanted, len(schedule.waiting) - schedule.idle_threads)):
            self._offer(schedule, budget)

    def _collect(self, connection: sa.Connection, schedule: Schedule) -> None:
        wanted = {key for key, at in self._positions.items() if at in schedule.offered}
        for key, result in part_store.results(connection, self._lease.job_id, wanted).items():
            at = self._positions[key]
            schedule.offered.remove(at)
            schedule.results[at] = result
            self._stored.add(at)

    def _offer(self, schedule: Schedule, budget: Budget) -> None:
        # Until someone comes, offer the part that would be done last anyway.
        at = schedule.waiting[0 if schedule.n_assistants else -1]
        key, packed, left = _key(schedule, at), schedule.parts[at].pack(), budget.seconds_left()
        deadline = None if left is None else now() + timedelta(seconds=min(left, 1e9))
        share = schedule.share_of_time(at, 1)
        with fenced(self._database, self._lease) as connection:
            place = len(self._positions)
            part_store.offer(connection, self._lease.job_id, key, place, packed, share, deadline)
        schedule.waiting.remove(at)
        schedule.offered.add(at)
        self._positions[key] = at

    def _take_back(self, schedule: Schedule) -> None:
        with fenced(self._database, self._lease) as connection:
            job_id, kind = self._lease.job_id, part_store.OF_FITS
            row = part_store.claim(connection, job_id, self._lease, kind=kind)
        # A part may be left from another candidate's fit, which has failed.
        if row is not None and (at := self._positions.get(row.key)) in schedule.offered:
            schedule.offered.remove(at)
            schedule.waiting.append(at)


def _key(schedule: Schedule, at: int) -> str:
    return (FIT_PREFIX + schedule.parts[at].key)[:64]


def assist_with_fit(database: Database, lease: Lease, job_id: str, budget: Budget) -> None:
    """Solve the parts that another job offers, until none comes or a job is waiting."""
    give_up_at = 0.0
    while True:
        with fenced(database, lease) as connection:
            row = part_store.claim(connection, job_id, lease, kind=part_store.OF_FITS)
        if row is None:
            if time.monotonic() >= give_up_at:
                return
            time.sleep(_POLL_SECONDS)
            continue
        with database.read() as connection:
            if not (packed := read_blob(connection, row.task["blob"])):
                continue  # It has been finished, or its job has ended, in the meantime.
        seconds = row.deadline and (row.deadline - now()).total_seconds() * row.task["share"]
        result = solve_packed(packed, budget.limited_to(seconds))
        with fenced(database, lease) as connection:
            part_store.finish_fit(connection, job_id, row.key, result)
            if is_any_job_waiting(connection):
                return
        give_up_at = time.monotonic() + _PATIENCE_SECONDS
