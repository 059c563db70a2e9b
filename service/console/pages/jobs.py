"""Listing, watching and cancelling jobs."""

from fastapi import Request, Response

from service.console.charts.heat_map import heat_map
from service.console.charts.mistakes import held_out_confusion
from service.console.formats import time_left
from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import new_router
from service.errors import ServiceCode
from service.jobs import store
from service.jobs.schemas import JobsQuery, Progress, Status
from service.jobs.submission import AppJobs
from service.jobs.transitions import UNFINISHED
from service.web.dependencies import AppDatabase
from svmd_core.errors import ProblemError
from svmd_core.selection.results import CvResult
from svmd_core.versions.description import Version

router = new_router()

_POLL_SECONDS = 0.7


@router.get("/console/jobs")
def list_page(
    request: Request,
    database: AppDatabase,
    status: Status | None = None,
    cursor: str | None = None,
) -> Response:
    with database.read() as connection:
        page = store.list_jobs(connection, JobsQuery(limit=PAGE_SIZE, cursor=cursor, status=status))
    return render(request, "jobs", page=page, status=status)


@router.get("/console/jobs/{id}")
def job_page(request: Request, database: AppDatabase, id: str, follow: bool = False) -> Response:
    """With `follow`, a job that has made a version gives way to that version's page."""
    with database.read() as connection:
        job = store.get_job(connection, id)
    if follow and isinstance(job.result, Version):
        return redirect(f"/console/models/{job.result.model}/versions/{job.result.version}")
    scores = job.result.cv if isinstance(job.result, Version) else job.result
    cv = scores if isinstance(scores, CvResult) else None
    return render(
        request,
        "job",
        job=job,
        unfinished=job.status in UNFINISHED,
        cv=cv,
        confusion=held_out_confusion(cv),
        heat_map=heat_map(cv),
    )


@router.get("/console/jobs/{id}/progress")
async def progress(jobs: AppJobs, id: str) -> dict[str, str | Progress]:
    job = await jobs.wait_for(id, _POLL_SECONDS)
    left = time_left(job.progress.seconds_left)
    return {"status": job.status, "progress": job.progress, "time_left": left}


@router.post("/console/jobs/{id}/cancel")
def cancel(database: AppDatabase, id: str) -> Response:
    try:
        with database.write() as connection:
            store.cancel_job(connection, id)
    except ProblemError as error:
        if error.code is not ServiceCode.JOB_ENDED:  # If the job has ended, its page says how.
            raise
    return redirect(f"/console/jobs/{id}")
