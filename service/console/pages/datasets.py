"""Uploading a file, seeing how it was read, and starting to train on it."""

from importlib.resources import as_file, files
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Request, Response

from service.console.charts.columns import profile
from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, Form, new_router, refusal
from service.console.train_form import LEAVE_OUT, suggested_name, train_spec
from service.console.uploads import chosen_file, required
from service.datasets import store
from service.datasets.contents import open_table
from service.datasets.ingestion import ingest, ingestion_cost
from service.datasets.routes import AppDatasetUse
from service.datasets.schemas import ReadOptions
from service.errors import ServiceCode
from service.jobs.kinds.train import Train
from service.jobs.submission import AppJobs
from service.schemas import PageQuery
from service.storage.database import Database
from service.web.dependencies import AppDatabase
from service.web.offloading import AppOffloader, Offloader
from service.web.received import ReceivedFile
from svmd_core.errors import ProblemError

router = new_router()

_PREVIEW_ROWS = 10


@router.get("/console/datasets")
def list_page(request: Request, database: AppDatabase, cursor: str | None = None) -> Response:
    with database.read() as connection:
        page = store.list_datasets(connection, PageQuery(limit=PAGE_SIZE, cursor=cursor))
    return render(request, "datasets", page=page)


@router.get("/console/upload")
def upload_page(request: Request) -> Response:
    return render(request, "upload", given={})


@router.post("/console/upload")
async def upload(request: Request, offloader: AppOffloader, form: Form, fields: Fields) -> Response:
    try:
        async with chosen_file(form, "file") as file:
            return await _store(offloader, required(file), ReadOptions.model_validate(fields))
    except REFUSALS as error:
        return render(request, "upload", refusal(request, error), given=fields)


@router.post("/console/upload/example")
async def upload_example(offloader: AppOffloader) -> Response:
    with as_file(files("service.demo") / "penguins.csv") as path:
        return await _store(offloader, ReceivedFile(path, path.name), ReadOptions())


@router.get("/console/datasets/{id}")
def dataset_page(
    request: Request, database: AppDatabase, id: str, row: Annotated[int, Query(ge=0)] = 0
) -> Response:
    return _dataset_page(request, database, id, first_row=row)


@router.post("/console/datasets/{id}")
def train(
    request: Request, database: AppDatabase, jobs: AppJobs, id: str, fields: Fields
) -> Response:
    try:
        spec = train_spec(id, open_table(database, id), fields)
        return redirect(f"/console/jobs/{jobs.submit(Train(), spec)}?follow=1")
    except REFUSALS as error:
        return _dataset_page(request, database, id, refusal(request, error), fields)


@router.post("/console/datasets/{id}/delete", dependencies=ADMIN_ONLY)
def delete(database: AppDatabase, in_use: AppDatasetUse, id: str) -> Response:
    with database.write() as connection:
        store.delete_dataset(connection, id, in_use)
    return redirect("/console/datasets")


async def _store(offloader: Offloader, file: ReceivedFile, options: ReadOptions) -> Response:
    n_bytes = await run_sync(ingestion_cost, offloader.database, file, options)
    dataset = await offloader.run(n_bytes, ingest, file, options, None)
    return redirect(f"/console/datasets/{dataset.id}")


def _dataset_page(
    request: Request,
    database: Database,
    id: str,
    error: ProblemError | None = None,
    given: dict[str, str] | None = None,
    first_row: int = 0,
) -> Response:
    with database.read() as connection:
        dataset = store.get_dataset(connection, id)
    table = open_table(database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    first_row = min(first_row, table.n_rows - 1)
    defaults = {"model": suggested_name(dataset)} | ({"target": "0"} if table.sparse else {})
    return render(
        request,
        "dataset",
        error,
        dataset=dataset,
        profiles=list(map(profile, table.columns, table.overviews())),
        rows=table.slice(first_row, first_row + _PREVIEW_ROWS).records(),
        first_row=first_row,
        step=_PREVIEW_ROWS,
        given=given or defaults,
        leave_out=LEAVE_OUT,
    )
