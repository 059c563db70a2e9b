"""The list of models, and a model's versions side by side with their aliases."""

from itertools import islice
from typing import Annotated

import sqlalchemy as sa
from fastapi import Query, Request, Response

from service.access.identity import CallerKey
from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, Form, new_router, refusal
from service.console.uploads import chosen_file, required
from service.errors import ServiceCode
from service.models import aliases, store
from service.models.importing import import_version
from service.models.references import DEFAULT_ALIAS, read_references
from service.models.schemas import AliasMove, ModelsQuery
from service.models.upload import Upload
from service.schemas import Name, VersionNumber
from service.web.dependencies import AppDatabase, AppSettings
from service.web.offloading import AppOffloader
from service.web.parameters import ModelName, Reference
from svmd_core.errors import Code, ProblemError
from svmd_core.schemas import QueryOptions
from svmd_core.versions.description import Version

router = new_router()

_SIDE_BY_SIDE = 4
_FORCIBLE = (ServiceCode.VERSION_UNCONVERGED, ServiceCode.VERSION_INCOMPATIBLE)


class _ImportForm(QueryOptions):
    model: Name


class _AliasForm(QueryOptions):
    alias: Name
    if_version: VersionNumber | None = None
    """Where the page showed the alias, so that nobody undoes a move that they have not seen."""


class _MoveForm(_AliasForm):
    version: VersionNumber
    force: bool = False


@router.get("/console/models")
def list_page(request: Request, database: AppDatabase, cursor: str | None = None) -> Response:
    with database.read() as connection:
        page = store.list_models(connection, ModelsQuery(limit=PAGE_SIZE, cursor=cursor))
        answering = {
            model.name: _readable(
                connection, model.name, model.aliases.get(DEFAULT_ALIAS, model.latest_version)
            )
            for model in page.items
        }
    return render(request, "models", page=page, answering=answering)


@router.get("/console/import")
def import_page(request: Request) -> Response:
    return render(request, "import", given={})


@router.post("/console/import")
async def import_model(
    request: Request, settings: AppSettings, offloader: AppOffloader, form: Form, fields: Fields
) -> Response:
    try:
        name = _ImportForm.model_validate(fields).model
        async with chosen_file(form, "file") as file, chosen_file(form, "range") as ranges:
            upload = Upload(required(file).path, ranges.path if ranges else None)
            n_bytes = upload.most_bytes(settings.max_body_bytes)
            version = await offloader.run(
                n_bytes, import_version, name, upload.file, upload.range, None
            )
    except REFUSALS as error:
        return render(request, "import", refusal(request, error), given=fields)
    return redirect(f"/console/models/{name}/versions/{version.version}")


@router.get("/console/models/{name}")
def answering_version(database: AppDatabase, name: ModelName) -> Response:
    with database.read() as connection:
        return redirect(f"/console/models/{name}/versions/{store.resolve(connection, name, None)}")


@router.get("/console/models/{name}/versions")
def versions_page(
    request: Request,
    database: AppDatabase,
    name: ModelName,
    cursor: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    with database.read() as connection:
        model, references = store.get_model(connection, name), read_references(connection, name)
        answering, numbers = references.resolve(None), sorted(references.versions, reverse=True)
        older = (_readable(connection, name, n) for n in numbers if cursor is None or n < cursor)
        found = list(islice(filter(None, older), _SIDE_BY_SIDE + 1))
        heading = _readable(connection, name, answering) or (
            found[0] if found else store.get_version(connection, name, answering)
        )
    shown = found[:_SIDE_BY_SIDE]
    return render(
        request,
        "versions",
        model=model,
        version=heading,
        answering=answering,
        versions=shown,
        numbers=numbers,
        next=shown[-1].version if len(found) > len(shown) else None,
    )


@router.post("/console/models/{name}/aliases", dependencies=ADMIN_ONLY)
def move_alias(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    key: CallerKey,
    name: ModelName,
    fields: Fields,
) -> Response:
    form = _MoveForm.model_validate(fields)
    move = AliasMove(version=form.version, if_version=form.if_version, force=form.force)
    try:
        with database.write() as connection:
            aliases.move_alias(connection, settings, name, form.alias, move, key)
    except ProblemError as error:
        if error.code not in _FORCIBLE:
            raise
        return render(request, "force", error, name=name, move=form)
    return redirect(f"/console/models/{name}/versions")


@router.post("/console/models/{name}/aliases/delete", dependencies=ADMIN_ONLY)
def delete_alias(
    database: AppDatabase, key: CallerKey, name: ModelName, fields: Fields
) -> Response:
    form = _AliasForm.model_validate(fields)
    with database.write() as connection:
        aliases.delete_alias(connection, name, form.alias, form.if_version, key)
    return redirect(f"/console/models/{name}/versions")


@router.post("/console/models/{name}/delete", dependencies=ADMIN_ONLY)
def delete_model(database: AppDatabase, name: ModelName) -> Response:
    with database.write() as connection:
        store.delete_versions(connection, name, None)
    return redirect("/console/models")


@router.post("/console/models/{name}/versions/{version}/delete", dependencies=ADMIN_ONLY)
def delete_version(database: AppDatabase, name: ModelName, version: Reference) -> Response:
    with database.write() as connection:
        store.delete_versions(connection, name, version)
        any_left = bool(read_references(connection, name).versions)
    return redirect(f"/console/models/{name}/versions" if any_left else "/console/models")


def _readable(connection: sa.Connection, name: str, number: int) -> Version | None:
    """None if a later release stored it, so that a downgrade still shows the other versions."""
    try:
        return store.get_version(connection, name, number)
    except ProblemError as error:
        if error.code is not Code.UNSUPPORTED_STORAGE_FORMAT:
            raise
        return None
