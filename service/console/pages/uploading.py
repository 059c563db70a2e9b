"""Uploading a file, and reading it again with corrections."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import as_file, files

import orjson
from anyio.to_thread import run_sync
from fastapi import Request, Response
from pydantic import TypeAdapter

from service.access import scopes
from service.access.routing import key_scope
from service.console import drafts
from service.console.column_page import ColumnPage
from service.console.kept_files import KeptFile, find_file
from service.console.listings import is_trained_on
from service.console.once import form_key, made_by
from service.console.rendering import redirect, render
from service.console.routing import REFUSALS, Fields, Form, new_router, refusal
from service.console.uploads import chosen_file, keep_upload, new_file, read_options, required
from service.datasets import store
from service.datasets.ingestion import ingest, ingestion_cost
from service.datasets.routes import AppDatasetUse
from service.datasets.schemas import Dataset, ReadOptions
from service.storage.database import Database
from service.storage.removal import removing
from service.web.dependencies import AppDatabase, provided
from service.web.offloading import AppOffloader, Offloader
from service.web.received import ReceivedFile
from svmd_core.errors import ProblemError
from svmd_core.readers.options import FileOptions

router = new_router()

_AGAIN = "/console/datasets/{id}/again"
_TYPES = TypeAdapter(dict[str, str])


@router.get("/console/upload")
def upload_page(request: Request) -> Response:
    return render(request, "upload", given={}, kept=None)


@router.post("/console/upload")
async def upload(request: Request, offloader: AppOffloader, form: Form, fields: Fields) -> Response:
    kept = None
    try:
        async with chosen_file(offloader.database, form, "file") as file:
            try:
                key = await run_sync(form_key, fields, file)
                return _opened(await _store(offloader, required(file), read_options(fields), key))
            except REFUSALS:
                kept = await keep_upload(offloader.database, file)
                raise
    except REFUSALS as error:
        return render(request, "upload", refusal(request, error), given=fields, kept=kept)


@router.post("/console/upload/example")
async def upload_example(offloader: AppOffloader, fields: Fields) -> Response:
    with as_file(files("service.demo") / "penguins.csv") as path:
        return _opened(await _store(offloader, ReceivedFile(path, path.name), {}, form_key(fields)))


@router.get(_AGAIN)
def again_page(request: Request, database: AppDatabase, id: str, find: str = "") -> Response:
    kept = find_file(database, id)
    given = kept.options if kept else {}
    types = FileOptions.model_validate(given).column_types()
    with database.read() as connection:
        dataset = store.get_dataset(connection, id)
        replace = {} if is_trained_on(connection, id) else {"replace": "on"}
    return _again_page(request, dataset, kept, given | replace | {"find": find}, types)


@router.post(_AGAIN)
async def read_again(
    request: Request,
    offloader: AppOffloader,
    in_use: AppDatasetUse,
    id: str,
    form: Form,
    fields: Fields,
) -> Response:
    database, key = offloader.database, form_key(fields)
    earlier, kept, types, problem = None, None, {}, None
    try:
        earlier = await run_sync(_dataset, database, id)
        kept = await run_sync(find_file, database, fields.get("kept_file", ""))
        types = _picked_types(earlier, fields)
        if "replace" in fields:
            scopes.require(key_scope(request), "admin", "Deleting a dataset")
        pairs = ",".join(f"{name}:{type_}" for name, type_ in types.items())
        query = read_options(fields) | ({"types": pairs} if pairs else {})
        is_paging, is_new = "go" in fields, new_file(form, "file") is not None
        if is_new or not is_paging:
            async with chosen_file(database, form, "file") as file:
                kept = await keep_upload(database, file) if is_new else kept
                if not is_paging:
                    dataset = await _store(offloader, required(file), query, key)
                    await run_sync(_succeed, request, earlier, dataset, in_use, "replace" in fields)
                    return _opened(dataset)
    except REFUSALS as error:
        # The first of two clicks may have deleted the earlier reading, and its file with it.
        if made := await run_sync(_made_by, database, key):
            return redirect(f"/console/datasets/{made}")
        if earlier is None:
            raise
        problem = refusal(request, error)
    return _again_page(request, earlier, kept, fields, types, problem)


async def _store(
    offloader: Offloader, file: ReceivedFile, query: dict[str, str], key: str | None
) -> Dataset:
    options = ReadOptions.model_validate(query)
    n_bytes = await run_sync(ingestion_cost, offloader.database, file, options)
    dataset = await offloader.run(n_bytes, ingest, file, options, key)
    await keep_upload(offloader.database, file, dataset.id, query)
    return dataset


def _opened(dataset: Dataset) -> Response:
    return redirect(f"/console/datasets/{dataset.id}")


def _dataset(database: Database, id: str) -> Dataset:
    with database.read() as connection:
        return store.get_dataset(connection, id)


def _made_by(database: Database, key: str | None) -> str | None:
    with database.read() as connection:
        return made_by(connection, key)


def _picked_types(dataset: Dataset, fields: Mapping[str, str]) -> dict[str, str]:
    """Those of the columns that the page showed, and those that it carried for the others."""
    picked = ((c["name"], fields.get(f"type.{at}")) for at, c in enumerate(dataset.columns))
    elsewhere = _TYPES.validate_json(fields.get("elsewhere", "{}"))
    return elsewhere | {name: type_ for name, type_ in picked if type_}


def _succeed(
    request: Request, earlier: Dataset, new: Dataset, in_use: store.DatasetUse, replace: bool
) -> None:
    """The new reading takes over the Train form's choices and, if asked, the earlier's place."""
    database, browser = provided(request, Database), drafts.browser_of(request.cookies)
    before, after = ([column["name"] for column in each.columns] for each in (earlier, new))
    with database.write() as connection:
        if browser and (draft := drafts.load_draft(connection, earlier.id, browser)):
            drafts.save_draft(connection, new.id, browser, draft.carried_over(before, after))
    if replace:
        # It stays if a job has begun to use it meanwhile.
        with suppress(ProblemError), removing(database) as connection:
            store.delete_dataset(connection, earlier.id, in_use)


def _again_page(
    request: Request,
    dataset: Dataset,
    kept: KeptFile | None,
    given: Mapping[str, str],
    types: Mapping[str, str],
    error: ProblemError | None = None,
) -> Response:
    columns = ColumnPage.asked_for(dataset.columns, given)
    shown = {column["name"] for column in columns.shown.values()}
    elsewhere = {name: type_ for name, type_ in types.items() if name not in shown}
    return render(
        request,
        "again",
        error,
        dataset=dataset,
        kept=kept,
        given=given,
        columns=columns,
        types=types,
        elsewhere=orjson.dumps(elsewhere).decode(),
    )
