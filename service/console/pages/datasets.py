"""Uploading a file, seeing how it was read, and starting to train on it."""

from importlib.resources import as_file, files
from typing import Annotated

from fastapi import Query, Request, Response

from service.console.charts.columns import profile
from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, Form, new_router, refusal
from service.console.train_form import LEAVE_OUT, suggested_name, train_spec
from service.console.uploads import chosen_file, required
from service.datasets import store
from service.datasets.ingestion import ingest
from service.datasets.schemas import ReadOptions
from service.errors import ServiceCode
from service.jobs.submission import submit
from service.schemas import PageQuery
from service.web.received import ReceivedFile
from service.web.resources import AppResources, Resources
from svmd_core.errors import ProblemError
from svmd_core.readers.reading import reading_cost

router = new_router()

_MOST_COLUMNS = 100
_PREVIEW_ROWS = 10


@router.get("/console/datasets")
def list_page(request: Request, resources: AppResources, cursor: str | None = None) -> Response:
    with resources.database.read() as connection:
        page = store.list_datasets(connection, PageQuery(limit=PAGE_SIZE, cursor=cursor))
    return render(request, "datasets", page=page)


@router.get("/console/upload")
def upload_page(request: Request) -> Response:
    return render(request, "upload", given={})


@router.post("/console/upload")
async def upload(request: Request, resources: AppResources, form: Form, fields: Fields) -> Response:
    try:
        async with chosen_file(form, "file") as file:
            return await _store(resources, required(file), ReadOptions.model_validate(fields))
    except REFUSALS as error:
        return render(request, "upload", refusal(request, error), given=fields)


@router.post("/console/upload/example")
async def upload_example(resources: AppResources) -> Response:
    with as_file(files("service.demo") / "penguins.csv") as path:
        return await _store(resources, ReceivedFile(path, path.name), ReadOptions())


@router.get("/console/datasets/{id}")
def dataset_page(
    request: Request, resources: AppResources, id: str, row: Annotated[int, Query(ge=0)] = 0
) -> Response:
    return _dataset_page(request, resources, id, first_row=row)


@router.post("/console/datasets/{id}")
def train(request: Request, resources: AppResources, id: str, fields: Fields) -> Response:
    try:
        spec = train_spec(id, store.read_table(resources.database, id), fields)
        return redirect(f"/console/jobs/{submit(resources, spec)}?follow=1")
    except REFUSALS as error:
        return _dataset_page(request, resources, id, refusal(request, error), fields)


@router.post("/console/datasets/{id}/delete", dependencies=ADMIN_ONLY)
def delete(resources: AppResources, id: str) -> Response:
    with resources.database.write() as connection:
        store.delete_dataset(connection, id)
    return redirect("/console/datasets")


async def _store(resources: Resources, file: ReceivedFile, options: ReadOptions) -> Response:
    dataset = await resources.offloader.run(reading_cost(file.path), ingest, file, options, None)
    return redirect(f"/console/datasets/{dataset.id}")


def _dataset_page(
    request: Request,
    resources: Resources,
    id: str,
    error: ProblemError | None = None,
    given: dict[str, str] | None = None,
    first_row: int = 0,
) -> Response:
    with resources.database.read() as connection:
        dataset = store.get_dataset(connection, id)
    table = store.read_table(resources.database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    first_row = min(first_row, table.n_rows - 1)
    defaults = {"model": suggested_name(dataset)} | ({"target": "0"} if table.sparse else {})
    return render(
        request,
        "dataset",
        error,
        dataset=dataset,
        profiles=[profile(column) for column in table.columns[:_MOST_COLUMNS]],
        rows=table.slice(first_row, first_row + _PREVIEW_ROWS).records(),
        first_row=first_row,
        step=_PREVIEW_ROWS,
        given=given or defaults,
        leave_out=LEAVE_OUT,
    )
