"""Which key made a request, for the records of who changed what."""

from typing import Annotated, TypeAlias

import sqlalchemy as sa
from fastapi import Depends, Request

from service.access.guard import bearer
from service.access.store import digest_of
from service.storage.tables import api_keys
from service.web.dependencies import AppDatabase, AppSettings

ADMIN_KEY_ID = "SVMD_ADMIN_KEY"
"""Stands for the operator's own key, which is not stored and so has no id."""


def _key_id(request: Request, database: AppDatabase, settings: AppSettings) -> str | None:
    if of_session := request.scope.get("key_id"):
        return str(of_session)
    if not (secret := bearer(request.headers.get("authorization"))):
        return None
    digest = digest_of(secret)
    if digest == digest_of(settings.admin_key):
        return ADMIN_KEY_ID
    with database.read() as connection:
        found: str | None = connection.scalar(sa.select(api_keys.c.id).filter_by(digest=digest))
    return found


CallerKey: TypeAlias = Annotated[str | None, Depends(_key_id)]
"""The id of the request's key, or None while keys are off."""
