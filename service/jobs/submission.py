"""Accepting a job, and waiting for it."""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from threading import Event
from typing import Annotated, Any, TypeAlias

import orjson
from anyio import from_thread
from starlette.concurrency import run_in_threadpool

from service.datasets.store import hold_dataset
from service.jobs import store
from service.jobs.checking import TooLargeError, check, check_if_light
from service.jobs.kinds.interface import Accepted, JobKind, JobSpec
from service.jobs.queue import JobQueue
from service.jobs.schemas import Job
from service.jobs.transitions import UNFINISHED
from service.models.store import resolve
from service.settings import Settings
from service.storage.database import Database
from service.storage.idempotency import IdempotencyKey
from service.storage.tables import new_id
from service.web.dependencies import inject
from service.web.offloading import Offloader
from svmd_core.cancellation import stop_if_cancelled

_SHORTEST_POLL_SECONDS = 0.015
_LONGEST_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Jobs:
    database: Database
    settings: Settings
    queue: JobQueue
    offloader: Offloader
    stopping: Event
    """Set when the server begins to shut down."""

    def submit(
        self, kind: JobKind[Any], request: JobSpec, idempotency_key: str | None = None, **about: str
    ) -> str:
        """Check and queue a job, and return its id. `about` may name a `model` and a `version`."""
        key = None if idempotency_key is None else _key(kind, request, idempotency_key, about)
        spec = request
        with self.database.read() as connection:
            if key and (earlier := key.find(connection)):
                return earlier
            if about:
                number = resolve(connection, about["model"], about["version"])
                spec = kind.spec(model=about["model"], version=number, **dict(request))
        accepted = self._check(kind, spec)

        job_id = new_id("job")
        with self.database.write() as connection:
            if key and (earlier := key.claim(connection, job_id)):
                return earlier
            store.require_room_in_queue(connection, self.settings.max_queued_jobs)
            hold_dataset(connection, spec.dataset)
            store.add_job(connection, self.queue, job_id, kind, accepted.spec, accepted.warnings)
        return job_id

    def _check(self, kind: JobKind[Any], spec: JobSpec) -> Accepted[Any]:
        with suppress(TooLargeError):
            return check_if_light(self.database, self.settings, kind.name, spec)
        return from_thread.run(self.offloader.run_apart, check, kind.name, spec)

    async def wait_for(self, job_id: str, seconds: float) -> Job:
        """The job once it has ended, the time is up, or the server begins to stop."""

        def fetch() -> Job:
            with self.database.read() as connection:
                return store.get_job(connection, job_id)

        start = time.monotonic()
        while True:
            job = await run_in_threadpool(fetch)
            waited = time.monotonic() - start
            if job.status not in UNFINISHED or waited >= seconds or self.stopping.is_set():
                return job
            stop_if_cancelled()
            # Polling adds about 5% to the wait, however long the job takes.
            pause = min(max(waited / 20, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS)
            await asyncio.sleep(min(pause, seconds - waited))


AppJobs: TypeAlias = Annotated[Jobs, inject(Jobs)]


def _key(kind: JobKind[Any], request: JobSpec, key: str, about: dict[str, str]) -> IdempotencyKey:
    """A version counts as the caller named it, since a retry may find that `latest` has moved."""
    # Without defaults, so that a field added by a later release does not change the fingerprint.
    fields = request.model_dump(exclude_defaults=True) | about
    if fields.get("auto"):  # There a default that is given differs from one that is left open.
        fields = request.stored()
    fingerprint = hashlib.sha256(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)).hexdigest()
    return IdempotencyKey("/" + kind.route.path.rpartition("/")[2], key, fingerprint)
