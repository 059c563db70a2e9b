from typing import Annotated

from fastapi import Body, Query

from service.access import store
from service.access.routing import needs, new_router
from service.access.schemas import Key, KeyRequest
from service.schemas import Page, PageQuery
from service.web.dependencies import AppDatabase
from service.web.parameters import IdempotencyHeader

router = new_router("keys")

_EXAMPLE = {"scope": "predict", "name": "checkout service"}


@router.post("/keys", status_code=201)
@needs("admin")
def create_key(
    database: AppDatabase,
    request: Annotated[KeyRequest, Body(openapi_examples={"service": {"value": _EXAMPLE}})],
    idempotency_key: IdempotencyHeader = None,
) -> Key:
    """Make a key. The first one turns keys on for good, so let it have the scope `admin`."""
    with database.write() as connection:
        return store.create_key(connection, request, idempotency_key)


@router.get("/keys")
@needs("admin")
def list_keys(database: AppDatabase, page: Annotated[PageQuery, Query()]) -> Page[Key]:
    """Newest first, revoked ones too."""
    with database.read() as connection:
        return store.list_keys(connection, page)


@router.delete("/keys/{id}", status_code=204)
@needs("admin")
def revoke_key(database: AppDatabase, id: str) -> None:
    """Every server refuses the key within a second."""
    with database.write() as connection:
        store.revoke_key(connection, id)
