from typing import Annotated, Any, TypeAlias

from fastapi import Body, Path, Query, Response
from fastapi.openapi.models import Example
from starlette.concurrency import run_in_threadpool

from service.jobs import store
from service.jobs.schemas import Job, JobsQuery, WaitQuery
from service.jobs.submission import submit, submit_update, wait_for_job
from service.jobs.transitions import UNFINISHED
from service.models.routes import Reference
from service.schemas import EXAMPLE_DATASET_ID, NAME_PATTERN, Page
from service.training.spec import Spec, TrainSpec, UpdateRequest
from service.web.resources import AppResources, Resources
from service.web.routing import IdempotencyHeader, new_router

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
_UPDATE_EXAMPLES: dict[str, Example] = {"fruit": {"value": {"dataset": EXAMPLE_DATASET_ID}}}


@router.post("/jobs", status_code=202, responses=_ENDED)
async def train(
    resources: AppResources,
    response: Response,
    spec: Annotated[TrainSpec, Body(openapi_examples=_TRAIN_EXAMPLES)],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Train and store a new version of `model`."""
    job_id = await run_in_threadpool(submit, resources, spec, idempotency_key)
    return await _accepted(resources, response, job_id, query.wait)


@router.post("/crossval", status_code=202, responses=_ENDED)
async def crossval(
    resources: AppResources,
    response: Response,
    spec: Annotated[Spec, Body(openapi_examples=_CROSSVAL_EXAMPLES)],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Score a learner on held-out folds. No model is stored."""
    job_id = await run_in_threadpool(submit, resources, spec, idempotency_key)
    return await _accepted(resources, response, job_id, query.wait)


@router.post("/models/{name}/versions/{version}/update", status_code=202, responses=_ENDED)
async def update_version(
    resources: AppResources,
    response: Response,
    name: Annotated[str, Path(pattern=NAME_PATTERN, examples=["fruit-network"])],
    version: Reference,
    request: Annotated[UpdateRequest, Body(openapi_examples=_UPDATE_EXAMPLES)],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Go on training an `rbf_network` on these rows alone, and store it as a new version."""
    job_id = await run_in_threadpool(
        submit_update, resources, name, version, request, idempotency_key
    )
    return await _accepted(resources, response, job_id, query.wait)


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


async def _accepted(resources: Resources, response: Response, job_id: str, wait: float) -> Job:
    job = await wait_for_job(resources, job_id, wait)
    response.headers["Location"] = f"/jobs/{job.id}"
    if wait and job.status not in UNFINISHED:
        response.status_code = 200
    return job
