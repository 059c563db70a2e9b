from typing import Annotated

from fastapi import Body, Query

from service.access import store
from service.access.schemas import Key, KeyRequest
from service.schemas import Page, PageQuery
from service.web.resources import AppResources
from service.web.routing import IdempotencyHeader, new_router

router = new_router("keys")

_EXAMPLE = {"scope": "predict", "name": "checkout service"}


@router.post("/keys", status_code=201)
def create_key(
    resources: AppResources,
    request: Annotated[KeyRequest, Body(openapi_examples={"service": {"value": _EXAMPLE}})],
    idempotency_key: IdempotencyHeader = None,
) -> Key:
    """Make a key. The first one turns keys on for good, so let it have the scope `admin`."""
    with resources.database.write() as connection:
        return store.create_key(connection, request, idempotency_key)


@router.get("/keys")
def list_keys(resources: AppResources, page: Annotated[PageQuery, Query()]) -> Page[Key]:
    """Newest first, revoked ones too."""
    with resources.database.read() as connection:
        return store.list_keys(connection, page)


@router.delete("/keys/{id}", status_code=204)
def revoke_key(resources: AppResources, id: str) -> None:
    """Every server refuses the key within a second."""
    with resources.database.write() as connection:
        store.revoke_key(connection, id)
