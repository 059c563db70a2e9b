"""The first page, and the one for an address that does not exist."""

from fastapi import Request, Response

from service.console.rendering import redirect, render
from service.console.routing import new_router
from service.datasets.store import list_datasets
from service.errors import ServiceCode
from service.jobs.schemas import JobsQuery
from service.jobs.store import list_jobs
from service.schemas import PageQuery
from service.web.dependencies import AppDatabase
from svmd_core.errors import ProblemError

router = new_router()

_RECENT = 4


@router.get("/")
def home(request: Request, database: AppDatabase) -> Response:
    with database.read() as connection:
        datasets = list_datasets(connection, PageQuery(limit=_RECENT)).items
        jobs = list_jobs(connection, JobsQuery(limit=_RECENT)).items
    return render(request, "home", datasets=datasets, jobs=jobs)


@router.get("/console/{rest:path}")
def elsewhere(rest: str) -> Response:
    if not rest:
        return redirect("/")
    raise ProblemError(
        ServiceCode.ROUTE_NOT_FOUND, "Nothing is at this address; check its spelling."
    )
