"""The server's keys and health."""

from datetime import datetime

from pydantic import Field

from svmd.results._base import Result


class Key(Result):
    id: str
    name: str | None
    scope: str
    created_at: datetime
    revoked_at: datetime | None
    secret: str | None = Field(default=None, repr=False)
    """The secret is present only in the reply to the call that makes the key."""


class Health(Result):
    status: str
    """The status is ok, or degraded while the server predicts from its cache alone."""
