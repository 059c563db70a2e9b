from typing import Annotated, TypeAlias

from fastapi import Body, Path, Query, Request, Response

from service.access.identity import CallerKey
from service.access.routing import needs, new_router
from service.models import aliases, evaluations, history, store
from service.models.importing import import_version
from service.models.schemas import (
    Alias,
    AliasMove,
    AliasRemoval,
    AliasRollback,
    Evaluation,
    Model,
    ModelsQuery,
    RecordedMove,
    VersionsQuery,
)
from service.models.upload import receive_upload
from service.schemas import (
    NAME_PATTERN,
    AnnotationPatch,
    NumberedPageQuery,
    Page,
    PageQuery,
    VersionNumber,
)
from service.storage.removal import removing
from service.web.dependencies import AppDatabase, AppSettings
from service.web.offloading import AppOffloader
from service.web.openapi import FILE, file_content
from service.web.parameters import IdempotencyHeader, ModelName, Reference
from svmd_core.schemas import QueryOptions
from svmd_core.versions.description import Version

router = new_router("models")
importing = new_router("exchange")

AliasName: TypeAlias = Annotated[str, Path(pattern=NAME_PATTERN, examples=["production"])]
_ANNOTATIONS = {"description": "Tells apples from plums.", "tags": {"team": "orchard"}}
Patch: TypeAlias = Annotated[
    AnnotationPatch, Body(openapi_examples={"fruit": {"value": _ANNOTATIONS}})
]


# Written out because the route reads the body itself.
_IMPORT_BODY = {
    "required": True,
    "content": file_content(
        file=FILE | {"description": "A LIBSVM model file, or an export of svmd."},
        range=FILE | {"description": "What `svm-scale -s` saved for that model."},
    ),
}


class AliasCondition(QueryOptions):
    if_version: VersionNumber | None = None


@router.get("/models")
@needs("train")
def list_models(database: AppDatabase, page: Annotated[ModelsQuery, Query()]) -> Page[Model]:
    """In order of name."""
    with database.read() as connection:
        return store.list_models(connection, page)


@router.get("/models/{name}")
@needs("train")
def get_model(database: AppDatabase, name: ModelName) -> Model:
    with database.read() as connection:
        return store.get_model(connection, name)


@router.patch("/models/{name}")
@needs("train")
def annotate_model(database: AppDatabase, name: ModelName, patch: Patch) -> Model:
    """Change the model's description and tags."""
    with database.write() as connection:
        return store.annotate_model(connection, name, patch)


@router.delete("/models/{name}", status_code=204)
@needs("admin")
def delete_model(database: AppDatabase, name: ModelName) -> None:
    """Delete every version. Refused while the model has an alias."""
    with removing(database) as connection:
        store.delete_versions(connection, name, None)


@router.get("/models/{name}/versions")
@needs("train")
def list_versions(
    database: AppDatabase, name: ModelName, page: Annotated[VersionsQuery, Query()]
) -> Page[Version]:
    """Oldest first."""
    with database.read() as connection:
        return store.list_versions(connection, name, page)


@router.get("/models/{name}/versions/{version}")
@needs("predict")
def get_version(database: AppDatabase, name: ModelName, version: Reference) -> Version:
    with database.read() as connection:
        return store.get_version(connection, name, store.resolve(connection, name, version))


@router.patch("/models/{name}/versions/{version}")
@needs("train")
def annotate_version(
    database: AppDatabase, name: ModelName, version: Reference, patch: Patch
) -> Version:
    """Change the version's description and tags. Nothing else about it can change."""
    with database.write() as connection:
        return store.annotate_version(connection, name, version, patch)


@router.get("/models/{name}/versions/{version}/evaluations")
@needs("train")
def list_evaluations(
    database: AppDatabase, name: ModelName, version: Reference, page: Annotated[PageQuery, Query()]
) -> Page[Evaluation]:
    """Newest first. Deleting a dataset leaves only the scores and the verdict of those on it."""
    with database.read() as connection:
        number = store.resolve(connection, name, version)
        return evaluations.list_evaluations(connection, name, number, page)


@router.delete("/models/{name}/versions/{version}", status_code=204)
@needs("admin")
def delete_version(database: AppDatabase, name: ModelName, version: Reference) -> None:
    """Refused while an alias points at the version. Its number is never used again."""
    with removing(database) as connection:
        store.delete_versions(connection, name, version)


@router.put("/models/{name}/aliases/{alias}")
@needs("admin")
def put_alias(
    database: AppDatabase,
    settings: AppSettings,
    key: CallerKey,
    name: ModelName,
    alias: AliasName,
    move: Annotated[AliasMove, Body(openapi_examples={"first": {"value": {"version": 1}}})],
) -> Alias:
    """Point an alias at a version. `production` answers predictions that name no version."""
    with database.write() as connection:
        return aliases.move_alias(connection, settings, name, alias, move, key)


@router.get("/models/{name}/aliases/{alias}/history")
@needs("train")
def list_alias_moves(
    database: AppDatabase,
    name: ModelName,
    alias: AliasName,
    page: Annotated[NumberedPageQuery, Query()],
) -> Page[RecordedMove]:
    """Each move of the alias, newest first, with its time and key."""
    with database.read() as connection:
        return history.list_moves(connection, name, alias, page)


@router.post("/models/{name}/aliases/{alias}/rollback")
@needs("admin")
def roll_back_alias(
    database: AppDatabase,
    key: CallerKey,
    name: ModelName,
    alias: AliasName,
    body: Annotated[AliasRollback | None, Body(openapi_examples={"last": {"value": {}}})] = None,
) -> Alias:
    """Undo the alias's last move. That is a move too, so a second rollback undoes the first."""
    with database.write() as connection:
        return aliases.roll_back(connection, name, alias, body.if_version if body else None, key)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
@needs("admin")
def delete_alias(
    database: AppDatabase,
    key: CallerKey,
    name: ModelName,
    alias: AliasName,
    query: Annotated[AliasCondition, Query()],
    body: AliasRemoval | None = None,
) -> None:
    """`if_version` may come in the body or, for clients that send none, in the query."""
    if_version = query.if_version if body is None else body.if_version or query.if_version
    with removing(database) as connection:
        aliases.delete_alias(connection, name, alias, if_version, key)


@importing.post(
    "/models/{name}/import", status_code=201, openapi_extra={"requestBody": _IMPORT_BODY}
)
@needs("train")
async def import_model(
    request: Request,
    response: Response,
    settings: AppSettings,
    offloader: AppOffloader,
    name: ModelName,
    idempotency_key: IdempotencyHeader = None,
) -> Version:
    """Store a model file as a new version."""
    async with receive_upload(request) as upload:
        n_bytes = upload.most_bytes(settings.max_body_bytes)
        version = await offloader.run(
            n_bytes, import_version, name, upload.file, upload.range, idempotency_key
        )
    response.headers["Location"] = f"/models/{name}/versions/{version.version}"
    return version
