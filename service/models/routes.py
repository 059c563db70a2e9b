from typing import Annotated, TypeAlias

from fastapi import Body, Path, Query, Response

from service.datasets.store import read_table
from service.models import aliases, store
from service.models.evaluation import evaluate
from service.models.parameters import Parameters, parameters_json
from service.models.schemas import (
    Alias,
    AliasMove,
    AliasRemoval,
    EvaluateRequest,
    Evaluation,
    Model,
    Version,
)
from service.schemas import (
    EXAMPLE_DATASET_ID,
    NAME_PATTERN,
    NumberedPageQuery,
    Page,
    PageQuery,
    VersionNumber,
)
from service.web.resources import AppResources
from service.web.routing import new_router
from svmd_core.schemas import QueryOptions

router = new_router("models")

ModelName: TypeAlias = Annotated[str, Path(pattern=NAME_PATTERN, examples=["fruit"])]
AliasName: TypeAlias = Annotated[str, Path(pattern=NAME_PATTERN, examples=["production"])]
Reference: TypeAlias = Annotated[
    str, Path(pattern=NAME_PATTERN, description="A number, an alias or `latest`.", examples=["1"])
]


class AliasCondition(QueryOptions):
    if_version: VersionNumber | None = None


@router.get("/models")
def list_models(resources: AppResources, page: Annotated[PageQuery, Query()]) -> Page[Model]:
    """In order of name."""
    with resources.database.read() as connection:
        return store.list_models(connection, page)


@router.get("/models/{name}")
def get_model(resources: AppResources, name: ModelName) -> Model:
    with resources.database.read() as connection:
        return store.get_model(connection, name)


@router.delete("/models/{name}", status_code=204)
def delete_model(resources: AppResources, name: ModelName) -> None:
    """Delete every version. Refused while the model has an alias."""
    with resources.database.write() as connection:
        store.delete_versions(connection, name, None)


@router.get("/models/{name}/versions")
def list_versions(
    resources: AppResources, name: ModelName, page: Annotated[NumberedPageQuery, Query()]
) -> Page[Version]:
    """Oldest first."""
    with resources.database.read() as connection:
        return store.list_versions(connection, name, page)


@router.get("/models/{name}/versions/{version}")
def get_version(resources: AppResources, name: ModelName, version: Reference) -> Version:
    with resources.database.read() as connection:
        return store.get_version(connection, name, store.resolve(connection, name, version))


@router.delete("/models/{name}/versions/{version}", status_code=204)
def delete_version(resources: AppResources, name: ModelName, version: Reference) -> None:
    """Refused while an alias points at the version. Its number is never used again."""
    with resources.database.write() as connection:
        store.delete_versions(connection, name, version)


@router.get("/models/{name}/versions/{version}/parameters", response_model=Parameters)
async def get_parameters(resources: AppResources, name: ModelName, version: Reference) -> Response:
    """The preprocessing, support vectors and coefficients."""
    loaded = await resources.cache.fetch(name, version)
    # A model of a few megabytes is written out too quickly to be worth a reader process.
    body = await resources.offloader.run(
        loaded.n_bytes // 10, parameters_json, name, loaded.version
    )
    return Response(body, media_type="application/json")


@router.post("/models/{name}/versions/{version}/evaluate")
def evaluate_version(
    resources: AppResources,
    name: ModelName,
    version: Reference,
    request: Annotated[
        EvaluateRequest,
        Body(openapi_examples={"fruit": {"value": {"dataset": EXAMPLE_DATASET_ID}}}),
    ],
) -> Evaluation:
    """Score the version on a dataset that has its target column."""
    loaded = resources.cache.get(name, version)
    table = read_table(resources.database, request.dataset)
    return evaluate(loaded, table, request.threshold, resources.settings)


@router.put("/models/{name}/aliases/{alias}")
def put_alias(
    resources: AppResources,
    name: ModelName,
    alias: AliasName,
    move: Annotated[AliasMove, Body(openapi_examples={"first": {"value": {"version": 1}}})],
) -> Alias:
    """Point an alias at a version. `production` answers predictions that name no version."""
    with resources.database.write() as connection:
        return aliases.move_alias(connection, name, alias, move)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
def delete_alias(
    resources: AppResources,
    name: ModelName,
    alias: AliasName,
    query: Annotated[AliasCondition, Query()],
    body: AliasRemoval | None = None,
) -> None:
    """`if_version` may come in the body or, for clients that send none, in the query."""
    if_version = query.if_version if body is None else body.if_version or query.if_version
    with resources.database.write() as connection:
        aliases.delete_alias(connection, name, alias, if_version)
