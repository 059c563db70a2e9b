"""Requests and replies of the key routes."""

from datetime import datetime

from pydantic import Field

from service.access.scopes import Scope
from service.schemas import PRINTABLE_PATTERN
from svmd_core.schemas import Body, Omitted, Reply


class KeyRequest(Body):
    scope: Scope
    name: str | None = Field(
        default=None, max_length=255, pattern=PRINTABLE_PATTERN, description="Whose key it is."
    )


class Key(Reply):
    id: str
    name: str | None
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None
    secret: Omitted[str] = Field(
        default=None, description="What callers send. Only the call that makes the key has it."
    )
