"""Listing, watching and cancelling jobs."""

from typing import Annotated

from fastapi import Query, Request, Response

from service.console import listings
from service.console.charts.heat_map import heat_map
from service.console.charts.mistakes import held_out_confusion
from service.console.formats import time_left
from service.console.rendering import redirect, render
from service.console.routing import ADMIN_ONLY, new_router
from service.console.row_numbers import RowNumbers
from service.datasets.store import get_dataset
from service.errors import ServiceCode
from service.jobs import store
from service.jobs.removal import delete_job
from service.jobs.schemas import Progress
from service.jobs.submission import AppJobs
from service.jobs.transitions import UNFINISHED
from service.models.references import read_references
from service.storage.removal import removing
from service.web.dependencies import AppDatabase
from svmd_core.errors import ProblemError
from svmd_core.selection.results import CvResult
from svmd_core.versions.description import Version

router = new_router()

_POLL_SECONDS = 0.7
_TABS = {"train": "", "importance": "/importance"}


@router.get("/console/jobs")
def list_page(
    request: Request, database: AppDatabase, asked: Annotated[listings.JobsQuery, Query()]
) -> Response:
    with database.read() as connection:
        listing = listings.list_jobs(connection, asked)
    return render(request, "jobs", listing=listing, status=asked.status)


@router.get("/console/jobs/{id}")
def job_page(request: Request, database: AppDatabase, id: str, follow: bool = False) -> Response:
    """With `follow`, a job that has succeeded gives way to the page that shows its result."""
    with database.read() as connection:
        job, spec = store.get_job(connection, id), listings.job_spec(connection, id)
        made = getattr(job.result, "id", None)
        titles = listings.dataset_titles(connection, [job.dataset, made])
        numbers = (
            RowNumbers.of(connection, get_dataset(connection, job.dataset))
            if job.dataset in titles and (job.error or job.warnings)
            else RowNumbers()
        )
        number = getattr(job.result, "version", spec.get("version"))
        has_version = number in read_references(connection, job.model or "").versions
    url = f"/console/models/{job.model}/versions/{number}" if has_version else None
    if follow and url and job.result and (tab := _TABS.get(job.kind)) is not None:
        return redirect(url + tab)
    scores = job.result.cv if isinstance(job.result, Version) else job.result
    cv = scores if isinstance(scores, CvResult) else None
    return render(
        request,
        "job",
        job=job,
        titles=titles,
        name_row=numbers.name,
        made=made,
        version_url=url,
        version=number,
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
        with removing(database) as connection:
            store.cancel_job(connection, id)
    except ProblemError as error:
        if error.code is not ServiceCode.JOB_ENDED:  # If the job has ended, its page says how.
            raise
    return redirect(f"/console/jobs/{id}")


@router.post("/console/jobs/{id}/delete", dependencies=ADMIN_ONLY)
def delete(database: AppDatabase, id: str) -> Response:
    with removing(database) as connection:
        delete_job(connection, id)
    return redirect("/console/jobs")
