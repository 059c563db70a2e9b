"""Listing, watching and cancelling jobs."""

from fastapi import Request, Response

from service.console.charts.heat_map import heat_map
from service.console.charts.mistakes import held_out_confusion
from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import new_router
from service.console.verdict import judge
from service.errors import ServiceCode
from service.jobs import store
from service.jobs.schemas import JobsQuery, Progress, Status
from service.jobs.submission import wait_for_job
from service.jobs.transitions import UNFINISHED
from service.models.schemas import Version
from service.web.resources import AppResources
from svmd_core.errors import ProblemError

router = new_router()

_POLL_SECONDS = 0.7


@router.get("/console/jobs")
def list_page(
    request: Request,
    resources: AppResources,
    status: Status | None = None,
    cursor: str | None = None,
) -> Response:
    with resources.database.read() as connection:
        page = store.list_jobs(connection, JobsQuery(limit=PAGE_SIZE, cursor=cursor, status=status))
    return render(request, "jobs", page=page, status=status)


@router.get("/console/jobs/{id}")
def job_page(request: Request, resources: AppResources, id: str, follow: bool = False) -> Response:
    """With `follow`, a job that has made a version gives way to that version's page."""
    with resources.database.read() as connection:
        job = store.get_job(connection, id)
    if follow and isinstance(job.result, Version):
        return redirect(f"/console/models/{job.result.model}/versions/{job.result.version}")
    cv = job.result.cv if isinstance(job.result, Version) else job.result
    return render(
        request,
        "job",
        job=job,
        unfinished=job.status in UNFINISHED,
        cv=cv,
        verdict=judge(cv),
        confusion=held_out_confusion(cv),
        heat_map=heat_map(cv),
    )


@router.get("/console/jobs/{id}/progress")
async def progress(resources: AppResources, id: str) -> dict[str, Status | Progress]:
    job = await wait_for_job(resources, id, _POLL_SECONDS)
    return {"status": job.status, "progress": job.progress}


@router.post("/console/jobs/{id}/cancel")
def cancel(resources: AppResources, id: str) -> Response:
    try:
        with resources.database.write() as connection:
            store.cancel_job(connection, id)
    except ProblemError as error:
        if error.code is not ServiceCode.JOB_ENDED:  # Then its page says how it ended.
            raise
    return redirect(f"/console/jobs/{id}")
