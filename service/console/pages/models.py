"""The list of models, and importing one."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Query, Request, Response

from service.console import listings
from service.console.kept_files import KeptFile
from service.console.model_names import given_name, must_be_told, name_in_use
from service.console.once import form_key
from service.console.rendering import redirect, render
from service.console.routing import REFUSALS, Fields, Form, new_router, refusal
from service.console.uploads import chosen_file, keep_upload, required
from service.models import store
from service.models.importing import import_version
from service.models.upload import Upload
from service.storage.database import Database
from service.web.dependencies import AppDatabase, provided
from service.web.offloading import AppOffloader, Offloader
from service.web.parameters import ModelName
from service.web.received import ReceivedFile
from svmd_core.errors import ProblemError

router = new_router()


@router.get("/console/models")
def list_page(
    request: Request, database: AppDatabase, asked: Annotated[listings.ModelsQuery, Query()]
) -> Response:
    with database.read() as connection:
        return render(request, "models", listing=listings.list_models(connection, asked))


@router.get("/console/models/{name}")
def answering_version(database: AppDatabase, name: ModelName) -> Response:
    with database.read() as connection:
        return redirect(f"/console/models/{name}/versions/{store.resolve(connection, name, None)}")


@router.get("/console/import")
def import_page(request: Request) -> Response:
    return _import_page(request, {}, {}, None)


@router.post("/console/import")
async def import_model(
    request: Request, offloader: AppOffloader, form: Form, fields: Fields
) -> Response:
    database, files, problem = offloader.database, {}, None
    async with AsyncExitStack() as spools:
        try:
            for field in ("file", "range"):
                files[field] = await spools.enter_async_context(chosen_file(database, form, field))
            key = await run_sync(form_key, fields, *files.values())
            name, file = given_name(fields), required(files["file"])
            if not await run_sync(must_be_told, database, fields, key):
                return await _import(offloader, name, file, files["range"], key)
        except REFUSALS as error:
            problem = refusal(request, error)
        kept = {field: await keep_upload(database, each) for field, each in files.items()}
    return await run_sync(_import_page, request, fields, kept, problem)


async def _import(
    offloader: Offloader,
    name: str,
    file: ReceivedFile,
    ranges: ReceivedFile | None,
    key: str | None,
) -> Response:
    upload = Upload(file.path, ranges.path if ranges else None)
    n_bytes = upload.most_bytes(offloader.settings.max_body_bytes)
    version = await offloader.run(n_bytes, import_version, name, upload.file, upload.range, key)
    return redirect(f"/console/models/{name}/versions/{version.version}")


def _import_page(
    request: Request,
    given: Mapping[str, str],
    kept: Mapping[str, KeptFile | None],
    error: ProblemError | None,
) -> Response:
    with provided(request, Database).read() as connection:
        in_use = name_in_use(connection, given)
    return render(request, "import", error, given=given, kept=kept, in_use=in_use)
