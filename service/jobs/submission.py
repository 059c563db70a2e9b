"""Accepting a job, and waiting for it."""

import asyncio
import hashlib
import time

import orjson
from starlette.concurrency import run_in_threadpool

from service.crossval.design import make_design
from service.crossval.schemas import CvSpec
from service.datasets.store import hold_dataset, read_table
from service.jobs import store
from service.jobs.schemas import Job
from service.jobs.transitions import UNFINISHED
from service.storage.idempotency import IdempotencyKey
from service.storage.tables import new_id
from service.training.plan import make_plan
from service.training.spec import Spec, TrainSpec
from service.training.warm_start import earlier_pipeline
from service.web.resources import Resources

_SHORTEST_POLL_SECONDS = 0.015
_LONGEST_POLL_SECONDS = 0.25


def submit(resources: Resources, spec: Spec, idempotency_key: str | None = None) -> str:
    """Check all that can be checked without training, queue the job and return its id."""
    database = resources.database
    key = None if idempotency_key is None else _key(spec, idempotency_key)
    if key is not None:
        with database.read() as connection:
            if earlier := key.find(connection):
                return earlier

    if spec.cv is None and not isinstance(spec, TrainSpec):
        spec = spec.model_copy(update={"cv": CvSpec()})
    plan = make_plan(spec, read_table(database, spec.dataset), resources.settings)
    warnings = plan.warnings
    if spec.cv is not None:
        warnings = warnings + make_design(spec.cv, plan, resources.settings).warnings
    if isinstance(spec, TrainSpec) and spec.warm_start is not None:
        earlier_pipeline(database, spec.model, spec.warm_start, plan)

    job_id = new_id("job")
    with database.write() as connection:
        if key and (earlier := key.claim(connection, job_id)):
            return earlier
        store.require_room_in_queue(connection, resources.settings.max_queued_jobs)
        hold_dataset(connection, spec.dataset)
        store.add_job(connection, resources.queue, job_id, spec, warnings)
    return job_id


async def wait_for_job(resources: Resources, job_id: str, seconds: float) -> Job:
    """The job once it has ended, the time is up, or the server begins to stop."""

    def fetch() -> Job:
        with resources.database.read() as connection:
            return store.get_job(connection, job_id)

    start = time.monotonic()
    while True:
        job = await run_in_threadpool(fetch)
        waited = time.monotonic() - start
        if job.status not in UNFINISHED or waited >= seconds or resources.stopping.is_set():
            return job
        # Polling adds about 5% to the wait, however long the job takes.
        pause = min(max(waited / 20, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS)
        await asyncio.sleep(min(pause, seconds - waited))


def _key(spec: Spec, key: str) -> IdempotencyKey:
    # Without defaults, so that a field added by a later release does not change the fingerprint.
    body = orjson.dumps(spec.model_dump(exclude_defaults=True), option=orjson.OPT_SORT_KEYS)
    route = "/jobs" if isinstance(spec, TrainSpec) else "/crossval"
    return IdempotencyKey(route, key, hashlib.sha256(body).hexdigest())
