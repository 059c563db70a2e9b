"""API keys in the database, which holds only their hashes."""

import hashlib
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from service.access.schemas import Key, KeyRequest
from service.access.scopes import Scope
from service.errors import ServiceCode
from service.schemas import Page, PageQuery
from service.storage.idempotency import IdempotencyKey
from service.storage.paging import fetch_page
from service.storage.tables import api_keys, new_id, now
from svmd_core.errors import ProblemError, quoted

_ALL = sa.select(api_keys.c.digest, api_keys.c.scope, api_keys.c.revoked_at)


@dataclass(frozen=True)
class StoredKeys:
    scopes: dict[str, Scope]
    """By digest, of the keys that are not revoked."""
    exist: bool


def digest_of(secret: str) -> str:
    """A fast hash is enough: a secret has 256 random bits, so there is nothing to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(
    connection: sa.Connection, request: KeyRequest, idempotency_key: str | None = None
) -> Key:
    key_id, secret = new_id("key"), f"svmd_{secrets.token_urlsafe(32)}"
    if idempotency_key is not None:
        retry = IdempotencyKey("/keys", idempotency_key, digest_of(request.model_dump_json()))
        if earlier := retry.claim(connection, key_id):
            return get_key(connection, earlier)
    values = {"id": key_id, "digest": digest_of(secret), "created_at": now(), **dict(request)}
    connection.execute(api_keys.insert().values(values))
    return get_key(connection, key_id).model_copy(update={"secret": secret})


def get_key(connection: sa.Connection, key_id: str) -> Key:
    row = connection.execute(api_keys.select().filter_by(id=key_id)).first()
    if row is None:
        # Not echoed if it is a secret, since messages end up in other people's logs.
        shown = "with that id" if key_id.startswith("svmd_") else quoted(key_id)
        raise ProblemError(
            ServiceCode.KEY_NOT_FOUND, f"There is no key {shown}; `svmd keys list` shows the ids."
        )
    return Key.model_validate(row._asdict())


def list_keys(connection: sa.Connection, page: PageQuery) -> Page[Key]:
    rows, cursor = fetch_page(connection, api_keys.select(), api_keys.c.id, page.cursor, page.limit)
    return Page(items=[Key.model_validate(row._asdict()) for row in rows], next=cursor)


def revoke_key(connection: sa.Connection, key_id: str) -> None:
    get_key(connection, key_id)
    connection.execute(
        api_keys.update().filter_by(id=key_id, revoked_at=None).values(revoked_at=now())
    )


def read_keys(connection: sa.Connection) -> StoredKeys:
    rows = connection.execute(_ALL).all()
    return StoredKeys({row.digest: row.scope for row in rows if row.revoked_at is None}, bool(rows))
