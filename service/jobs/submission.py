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
from service.models.store import resolve
from service.storage.idempotency import IdempotencyKey
from service.storage.tables import new_id
from service.training.plan import make_plan
from service.training.spec import Spec, TrainSpec, UpdateRequest, UpdateSpec
from service.training.updating import plan_update
from service.training.warm_start import earlier_pipeline
from service.web.resources import Resources
from svmd_core.notices import Notice
from svmd_core.schemas import Body

_SHORTEST_POLL_SECONDS = 0.015
_LONGEST_POLL_SECONDS = 0.25


def submit(resources: Resources, spec: Spec, idempotency_key: str | None = None) -> str:
    """Check all that can be checked without training, queue the job and return its id."""
    database = resources.database
    key = _key("/jobs" if isinstance(spec, TrainSpec) else "/crossval", spec, idempotency_key)
    if earlier := _find(resources, key):
        return earlier

    if spec.cv is None and not isinstance(spec, TrainSpec):
        spec = spec.model_copy(update={"cv": CvSpec()})
    plan = make_plan(spec, read_table(database, spec.dataset), resources.settings)
    warnings = plan.warnings
    if spec.cv is not None:
        warnings = warnings + make_design(spec.cv, plan, resources.settings).warnings
    if isinstance(spec, TrainSpec) and spec.warm_start is not None:
        earlier_pipeline(database, spec.model, spec.warm_start, plan)
    return _enqueue(resources, spec, warnings, key)


def submit_update(
    resources: Resources,
    model: str,
    reference: str,
    request: UpdateRequest,
    idempotency_key: str | None,
) -> str:
    """As `submit`. The key goes with `reference` as given, since a retry finds `latest` moved."""
    database = resources.database
    key = _key("/update", request, idempotency_key, model=model, version=reference)
    if earlier := _find(resources, key):
        return earlier
    with database.read() as connection:
        spec = UpdateSpec(
            model=model, version=resolve(connection, model, reference), **dict(request)
        )
    plan = plan_update(database, spec, read_table(database, spec.dataset), resources.settings)
    return _enqueue(resources, spec, plan.warnings, key)


def _find(resources: Resources, key: IdempotencyKey | None) -> str | None:
    if key is None:
        return None
    with resources.database.read() as connection:
        return key.find(connection)


def _enqueue(
    resources: Resources, spec: store.Work, warnings: list[Notice], key: IdempotencyKey | None
) -> str:
    job_id = new_id("job")
    with resources.database.write() as connection:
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


def _key(route: str, request: Body, key: str | None, **path: str) -> IdempotencyKey | None:
    if key is None:
        return None
    # Without defaults, so that a field added by a later release does not change the fingerprint.
    body = orjson.dumps(
        request.model_dump(exclude_defaults=True) | path, option=orjson.OPT_SORT_KEYS
    )
    return IdempotencyKey(route, key, hashlib.sha256(body).hexdigest())
