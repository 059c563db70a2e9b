from typing import Annotated

from fastapi import Body, Path, Response
from starlette.concurrency import run_in_threadpool

from service.jobs.routes import Wait
from service.jobs.schemas import Job
from service.jobs.submission import submit_update, wait_for_job
from service.jobs.transitions import UNFINISHED
from service.models.routes import Reference
from service.schemas import EXAMPLE_DATASET_ID, NAME_PATTERN
from service.training.spec import UpdateRequest
from service.web.requests import IdempotencyHeader, new_router
from service.web.resources import AppResources

router = new_router("jobs")


@router.post(
    "/models/{name}/versions/{version}/update",
    status_code=202,
    responses={200: {"model": Job, "description": "The job ended within `wait`."}},
)
async def update_version(
    resources: AppResources,
    response: Response,
    name: Annotated[str, Path(pattern=NAME_PATTERN, examples=["fruit-network"])],
    version: Reference,
    request: Annotated[
        UpdateRequest, Body(openapi_examples={"fruit": {"value": {"dataset": EXAMPLE_DATASET_ID}}})
    ],
    query: Wait,
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    """Go on training an `rbf_network` on these rows alone, and store it as a new version."""
    job_id = await run_in_threadpool(
        submit_update, resources, name, version, request, idempotency_key
    )
    job = await wait_for_job(resources, job_id, query.wait)
    response.headers["Location"] = f"/jobs/{job.id}"
    if query.wait and job.status not in UNFINISHED:
        response.status_code = 200
    return job
