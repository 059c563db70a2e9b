"""The list of models, and a model's versions side by side with their aliases."""

from typing import Annotated

from fastapi import Query, Request, Response

from service.console.rendering import PAGE_SIZE, redirect, render
from service.console.routing import ADMIN_ONLY, REFUSALS, Fields, Form, new_router, refusal
from service.console.uploads import chosen_file, required
from service.console.verdict import judge
from service.errors import Code, ServiceError
from service.exchange.importing import import_version
from service.exchange.upload import Upload
from service.models import aliases, store
from service.models.references import DEFAULT_ALIAS, read_references
from service.models.routes import ModelName, Reference
from service.models.schemas import AliasMove
from service.schemas import Name, NumberedPageQuery, PageQuery, QueryOptions, VersionNumber
from service.web.resources import AppResources

router = new_router()

_SIDE_BY_SIDE = 4
_FORCIBLE = (Code.VERSION_UNCONVERGED, Code.VERSION_INCOMPATIBLE)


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
def list_page(request: Request, resources: AppResources, cursor: str | None = None) -> Response:
    with resources.database.read() as connection:
        page = store.list_models(connection, PageQuery(limit=PAGE_SIZE, cursor=cursor))
        answering = {}
        for model in page.items:
            number = model.aliases.get(DEFAULT_ALIAS, model.latest_version)
            only = NumberedPageQuery(limit=1, cursor=str(number - 1))
            # Unlike `get_version`, this passes over a version that a later release stored.
            for version in store.list_versions(connection, model.name, only).items:
                answering[model.name] = version
    return render(request, "models", page=page, answering=answering, judge=judge)


@router.get("/console/import")
def import_page(request: Request) -> Response:
    return render(request, "import", given={})


@router.post("/console/import")
async def import_model(
    request: Request, resources: AppResources, form: Form, fields: Fields
) -> Response:
    try:
        name = _ImportForm.model_validate(fields).model
        async with chosen_file(form, "file") as file, chosen_file(form, "range") as ranges:
            upload = Upload(required(file).path, ranges.path if ranges else None)
            n_bytes = upload.most_bytes(resources.settings.max_body_bytes)
            version = await resources.offloader.run(
                n_bytes, import_version, name, upload.file, upload.range, None
            )
    except REFUSALS as error:
        return render(request, "import", refusal(request, error), given=fields)
    return redirect(f"/console/models/{name}/versions/{version.version}")


@router.get("/console/models/{name}")
def answering_version(resources: AppResources, name: ModelName) -> Response:
    with resources.database.read() as connection:
        return redirect(f"/console/models/{name}/versions/{store.resolve(connection, name, None)}")


@router.get("/console/models/{name}/versions")
def versions_page(
    request: Request,
    resources: AppResources,
    name: ModelName,
    cursor: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    with resources.database.read() as connection:
        model, references = store.get_model(connection, name), read_references(connection, name)
        answering = store.get_version(connection, name, references.resolve(None))
        numbers = sorted(references.versions, reverse=True)
        older = [number for number in numbers if cursor is None or number < cursor]
        shown = [store.get_version(connection, name, number) for number in older[:_SIDE_BY_SIDE]]
    return render(
        request,
        "versions",
        model=model,
        version=answering,
        versions=shown,
        numbers=numbers,
        next=shown[-1].version if len(older) > len(shown) else None,
        judge=judge,
    )


@router.post("/console/models/{name}/aliases", dependencies=ADMIN_ONLY)
def move_alias(
    request: Request, resources: AppResources, name: ModelName, fields: Fields
) -> Response:
    form = _MoveForm.model_validate(fields)
    move = AliasMove(version=form.version, if_version=form.if_version, force=form.force)
    try:
        with resources.database.write() as connection:
            aliases.move_alias(connection, name, form.alias, move)
    except ServiceError as error:
        if error.code not in _FORCIBLE:
            raise
        return render(request, "force", error, name=name, move=form)
    return redirect(f"/console/models/{name}/versions")


@router.post("/console/models/{name}/aliases/delete", dependencies=ADMIN_ONLY)
def delete_alias(resources: AppResources, name: ModelName, fields: Fields) -> Response:
    form = _AliasForm.model_validate(fields)
    with resources.database.write() as connection:
        aliases.delete_alias(connection, name, form.alias, form.if_version)
    return redirect(f"/console/models/{name}/versions")


@router.post("/console/models/{name}/delete", dependencies=ADMIN_ONLY)
def delete_model(resources: AppResources, name: ModelName) -> Response:
    with resources.database.write() as connection:
        store.delete_versions(connection, name, None)
    return redirect("/console/models")


@router.post("/console/models/{name}/versions/{version}/delete", dependencies=ADMIN_ONLY)
def delete_version(resources: AppResources, name: ModelName, version: Reference) -> Response:
    with resources.database.write() as connection:
        store.delete_versions(connection, name, version)
        any_left = bool(read_references(connection, name).versions)
    return redirect(f"/console/models/{name}/versions" if any_left else "/console/models")
