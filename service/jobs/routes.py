from typing import Annotated, Any, TypeAlias

from fastapi import Body, Query, Response
from fastapi.openapi.models import Example
from starlette.concurrency import run_in_threadpool

from service.jobs import store
from service.jobs.schemas import Job, JobsQuery, WaitQuery
from service.jobs.submission import submit, wait_for_job
from service.jobs.transitions import UNFINISHED
from service.schemas import EXAMPLE_DATASET_ID, Page
from service.training.spec import Spec, TrainSpec
from service.web.requests import IdempotencyHeader, new_router
from service.web.resources import AppResources, Resources

router = new_router("jobs")

Wait: TypeAlias = Annotated[WaitQuery, Query()]

_ENDED: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job ended within `wait`."}
}
_DATA = {"dataset": EXAMPLE_DATASET_ID, "target": "fruit"}
_LEARNER = {"type": "c_svc", "C": 10, "kernel": {"type": "rbf", "gamma": 0.5}, "probability": True}
_TRAIN_EXAMPLES: dict[str, Example] = {
    "defaults": {"value": _DATA | {"model": "fruit"}},
    "explicit": {"value": _DATA | {"model": "fruit", "learner": _LEARNER, "cv": {"folds": 4}}},
    "network": {"value": _DATA | {"model": "fruit-network", "learner": {"type": "rbf_network"}}},
    "tuned": {"value": _DATA | {"model": "fruit", "cv": {"folds": 4, "grid": "auto"}}},
}
_CROSSVAL_EXAMPLES: dict[str, Example] = {
    "fruit": {"value": _DATA | {"cv": {"folds": 4, "metric": "f1"}, "positive": "plum"}},
    "grid": {"value": _DATA | {"cv": {"folds": 4, "grid": {"kernel": ["linear", "rbf"]}}}},
}


@router.post("/jobs", status_code=202, responses=_ENDED)
async def train(
    resources: AppResources,
    response: Response,
    spec: Annotated[TrainSpec, Body(openapi_examples=_TRAIN_EXAMPLES)],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Train and store a new version of `model`."""
    return await _accept(resources, response, spec, query.wait, idempotency_key)


@router.post("/crossval", status_code=202, responses=_ENDED)
async def crossval(
    resources: AppResources,
    response: Response,
    spec: Annotated[Spec, Body(openapi_examples=_CROSSVAL_EXAMPLES)],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Score a learner on held-out folds. No model is stored."""
    return await _accept(resources, response, spec, query.wait, idempotency_key)


@router.get("/jobs")
def list_jobs(resources: AppResources, query: Annotated[JobsQuery, Query()]) -> Page[Job]:
    """Newest first."""
    with resources.database.read() as connection:
        return store.list_jobs(connection, query)


@router.get("/jobs/{id}")
async def get_job(resources: AppResources, id: str, query: Wait) -> Job:
    return await wait_for_job(resources, id, query.wait)


@router.post("/jobs/{id}/cancel")
def cancel_job(resources: AppResources, id: str) -> Job:
    """Stop a queued or running job. It stores nothing."""
    with resources.database.write() as connection:
        return store.cancel_job(connection, id)


async def _accept(
    resources: Resources, response: Response, spec: Spec, wait: float, idempotency_key: str | None
) -> Job:
    job_id = await run_in_threadpool(submit, resources, spec, idempotency_key)
    job = await wait_for_job(resources, job_id, wait)
    response.headers["Location"] = f"/jobs/{job.id}"
    if wait and job.status not in UNFINISHED:
        response.status_code = 200
    return job
