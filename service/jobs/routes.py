from typing import Annotated, Any, TypeAlias

from fastapi import Body, Depends, Header, Path, Query, Request, Response
from fastapi.openapi.models import Example
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from service.access.routing import needs, new_router, when_query_has
from service.jobs import file_route, prediction_store, removal, store
from service.jobs.kinds.interface import JobKind, JobSpec
from service.jobs.kinds.registry import KINDS
from service.jobs.kinds.train import Train
from service.jobs.schemas import Job, JobsQuery, PredictionsQuery, WaitQuery
from service.jobs.submission import AppJobs, Jobs
from service.jobs.transitions import UNFINISHED
from service.schemas import NAME_PATTERN, Page
from service.serving.replies import wants_csv
from service.storage.removal import removing
from service.web.dependencies import AppDatabase
from service.web.offloading import AppOffloader
from service.web.parameters import IdempotencyHeader, Reference
from svmd_core.selection.predictions import HeldOutPrediction

router = new_router("jobs")

Wait: TypeAlias = Annotated[WaitQuery, Query()]

_ENDED: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job ended within `wait`."}
}


async def _accepted(jobs: Jobs, job_id: str, wait: float, response: Response) -> Job:
    job = await jobs.wait_for(job_id, wait)
    response.headers["Location"] = f"/jobs/{job.id}"
    if wait and job.status not in UNFINISHED:
        response.status_code = 200
    return job


@needs("train")
async def train_on_file(
    request: Request,
    response: Response,
    jobs: AppJobs,
    offloader: AppOffloader,
    query: Annotated[file_route.FileJobQuery, Query()],
    idempotency_key: IdempotencyHeader = None,
) -> Job:
    job_id = await file_route.submit_file(request, jobs, offloader, query, idempotency_key)
    return await _accepted(jobs, job_id, query.wait, response)


# OpenAPI allows one operation for a path, so the route for JSON documents this one too.
router.add_api_route(
    Train.route.path,
    train_on_file,
    methods=["POST"],
    status_code=202,
    include_in_schema=False,
    route_class_override=when_query_has(file_route.MARKS),
)


def _add_submission_route(kind: JobKind[Any]) -> None:
    route = kind.route

    async def nothing() -> dict[str, str]:
        return {}

    async def version_in_path(
        name: Annotated[str, Path(pattern=NAME_PATTERN, examples=[route.example_model])],
        version: Reference,
    ) -> dict[str, str]:
        return {"model": name, "version": version}

    @needs("train")
    async def submit(
        jobs: AppJobs,
        response: Response,
        about: Annotated[
            dict[str, str], Depends(version_in_path if "{version}" in route.path else nothing)
        ],
        request: JobSpec,
        query: Wait,
        idempotency_key: IdempotencyHeader = None,
    ) -> Job:
        job_id = await run_in_threadpool(jobs.submit, kind, request, idempotency_key, **about)
        return await _accepted(jobs, job_id, query.wait, response)

    # FastAPI takes the body's type from the annotation, and each kind has its own.
    examples = {name: Example(value=value) for name, value in route.examples.items()}
    submit.__annotations__["request"] = Annotated[route.body, Body(openapi_examples=examples)]
    router.post(
        route.path,
        name=route.operation_id,
        description=route.description,
        status_code=202,
        responses=_ENDED,
        openapi_extra=file_route.OPENAPI if route is Train.route else None,
    )(submit)


for _kind in KINDS.values():
    _add_submission_route(_kind)


@router.get("/jobs")
@needs("train")
def list_jobs(database: AppDatabase, query: Annotated[JobsQuery, Query()]) -> Page[Job]:
    """Newest first."""
    with database.read() as connection:
        return store.list_jobs(connection, query)


@router.get("/jobs/{id}")
@needs("train")
async def get_job(jobs: AppJobs, id: str, query: Wait) -> Job:
    return await jobs.wait_for(id, query.wait)


@router.get(
    "/jobs/{id}/predictions",
    response_model=Page[HeldOutPrediction],
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
@needs("train")
def list_held_out_predictions(
    database: AppDatabase,
    id: str,
    query: Annotated[PredictionsQuery, Query()],
    accept: Annotated[str | None, Header(include_in_schema=False)] = None,
) -> Page[HeldOutPrediction] | Response:
    """The winner's prediction for each held-out row of a job that has cross-validated."""
    prediction_store.require_predictions(database, id)
    if query.format == "csv" or (query.format is None and wants_csv(accept)):
        return StreamingResponse(prediction_store.read_csv(database, id), media_type="text/csv")
    return prediction_store.read_page(database, id, int(query.cursor or 0), query.limit)


@router.post("/jobs/{id}/cancel")
@needs("train")
def cancel_job(database: AppDatabase, id: str) -> Job:
    """Stop a queued or running job. It stores nothing."""
    with removing(database) as connection:
        return store.cancel_job(connection, id)


@router.delete("/jobs/{id}", status_code=204)
@needs("admin")
def delete_job(database: AppDatabase, id: str) -> None:
    """Delete a job that has ended, with its result. A version or dataset that it made stays."""
    with removing(database) as connection:
        removal.delete_job(connection, id)
