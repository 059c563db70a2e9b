"""The first page, and the one for an address that does not exist."""

from fastapi import Request, Response

from service.console.listings import DatasetsQuery, JobsQuery, list_datasets, list_jobs
from service.console.rendering import redirect, render
from service.console.routing import new_router
from service.errors import ServiceCode
from service.web.dependencies import AppDatabase
from svmd_core.errors import ProblemError

router = new_router()

_RECENT = 4


@router.get("/")
def home(request: Request, database: AppDatabase) -> Response:
    with database.read() as connection:
        datasets = list_datasets(connection, DatasetsQuery(), _RECENT).items
        jobs = list_jobs(connection, JobsQuery(), _RECENT).items
    return render(request, "home", datasets=datasets, jobs=jobs)


@router.get("/console/{rest:path}")
def elsewhere(rest: str) -> Response:
    if not rest:
        return redirect("/")
    raise ProblemError(
        ServiceCode.ROUTE_NOT_FOUND, "Nothing is at this address; check its spelling."
    )
