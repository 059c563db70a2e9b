"""The list of datasets, and a dataset's page with its Train form."""

import secrets
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlencode

import numpy as np
from fastapi import Query, Request, Response

from service.console import drafts, listings
from service.console.charts.columns import profiles
from service.console.column_page import ColumnPage, place_in
from service.console.drafts import Draft
from service.console.model_names import must_be_told, name_in_use, suggested_name
from service.console.once import form_key
from service.console.rendering import redirect, render, set_cookie
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, new_router, refusal
from service.console.row_numbers import RowNumbers
from service.console.train_form import train_spec
from service.datasets import store
from service.datasets.contents import open_table
from service.datasets.exporting import download
from service.datasets.routes import AppDatasetUse
from service.datasets.schemas import TableExport
from service.errors import ServiceCode
from service.jobs.kinds.train import Train
from service.jobs.submission import AppJobs, Jobs
from service.storage.database import Database
from service.storage.removal import removing
from service.web.dependencies import AppDatabase, provided
from service.web.offloading import AppOffloader
from svmd_core.errors import ProblemError
from svmd_core.tables.table import Table

router = new_router()

_PREVIEW_ROWS = 10
_A_YEAR = 365 * 86_400


@router.get("/console/datasets")
def list_page(
    request: Request, database: AppDatabase, asked: Annotated[listings.DatasetsQuery, Query()]
) -> Response:
    with database.read() as connection:
        return render(request, "datasets", listing=listings.list_datasets(connection, asked))


@router.get("/console/datasets/{id}")
def dataset_page(request: Request, id: str) -> Response:
    return _dataset_page(request, id, request.query_params)


@router.post("/console/datasets/{id}")
def submit(
    request: Request, database: AppDatabase, jobs: AppJobs, id: str, fields: Fields
) -> Response:
    """Every button of the page sends the whole form, so that no choice is lost on the way."""
    draft, pressed = Draft.of(fields), fields.get("go", "train")
    browser = drafts.browser_of(request.cookies) or secrets.token_urlsafe(16)
    with database.write() as connection:
        dataset = store.get_dataset(connection, id)
        if pressed in ("leave_out", "use"):
            columns = ColumnPage.asked_for(dataset.columns, fields)
            draft = draft.ticking(columns.matching, pressed == "leave_out")
        drafts.save_draft(connection, id, browser, draft)
    if pressed == "train":
        response = _train(request, jobs, id, fields, draft)
    elif pressed == "save":
        response = Response(status_code=204)
    else:
        view = {name: place_in(fields, name, 0) for name in ("row", "page")}
        query = urlencode({k: v for k, v in (view | {"find": fields.get("find")}).items() if v})
        section = "rows" if pressed.startswith("row") else "columns"
        response = redirect(f"/console/datasets/{id}?{query}#{section}")
    set_cookie(request, response, drafts.COOKIE, browser, _A_YEAR)
    return response


@router.get("/console/datasets/{id}/export")
async def export(
    offloader: AppOffloader, id: str, options: Annotated[TableExport, Query()]
) -> Response:
    """The API's own download, which does not take the console's cookie."""
    return await download(offloader, id, options.format)


@router.post("/console/datasets/{id}/delete", dependencies=ADMIN_ONLY)
def delete(request: Request, database: AppDatabase, in_use: AppDatasetUse, id: str) -> Response:
    try:
        with removing(database) as connection:
            store.delete_dataset(connection, id, in_use)
    except ProblemError as error:
        return _dataset_page(request, id, {}, error=error, about="delete")
    return redirect("/console/datasets")


def _train(request: Request, jobs: Jobs, id: str, fields: dict[str, str], draft: Draft) -> Response:
    try:
        spec = train_spec(id, open_table(jobs.database, id), draft, jobs.settings)
        if must_be_told(jobs.database, fields, key := form_key(fields)):
            return _dataset_page(request, id, fields, draft, about="name")
        return redirect(f"/console/jobs/{jobs.submit(Train(), spec, key)}?follow=1")
    except REFUSALS as error:
        return _dataset_page(request, id, fields, draft, refusal(request, error), "train")


def _dataset_page(
    request: Request,
    id: str,
    view: Mapping[str, str],
    draft: Draft | None = None,
    error: ProblemError | None = None,
    about: str | None = None,
) -> Response:
    database = provided(request, Database)
    with database.read() as connection:
        dataset = store.get_dataset(connection, id)
        draft = draft or drafts.load_draft(connection, id, drafts.browser_of(request.cookies))
        if draft is None:
            label = {} if dataset.n_features is None else {"target": "0"}
            draft = Draft(fields={"model": suggested_name(connection, dataset.name)} | label)
        in_use, numbers = name_in_use(connection, draft.fields), RowNumbers.of(connection, dataset)
    table = open_table(database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    columns = ColumnPage.asked_for(dataset.columns, view)
    first_row = min(place_in(view, "row", 0), table.n_rows - 1)
    rows = table.slice(first_row, first_row + _PREVIEW_ROWS)
    preview = Table(rows.n_rows, tuple(rows.columns[at] for at in columns.shown), rows.sparse)
    left_out = {at: each.name for at, each in enumerate(table.columns) if at in draft.left_out}
    return render(
        request,
        "dataset",
        error,
        about=about,
        dataset=dataset,
        columns=columns,
        profiles=profiles(table, list(columns.shown)),
        rows=zip(numbers.at(first_row + np.arange(rows.n_rows)), preview.records(), strict=True),
        numbers=numbers,
        first_row=first_row,
        step=_PREVIEW_ROWS,
        draft=draft,
        left_out=list(left_out.values()),
        left_out_elsewhere=[left_out[at] for at in sorted(left_out.keys() - columns.shown.keys())],
        in_use=in_use,
    )
