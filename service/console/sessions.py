"""Sessions. The cookie holds a random token, and the database only its hash.

A session ends at logout, after SVMD_CONSOLE_SESSION_HOURS, or with its key.
"""

import hmac
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from service.access.scopes import Scope
from service.access.store import digest_of
from service.errors import ServiceCode
from service.settings import Settings
from service.storage.database import Database
from service.storage.tables import api_keys, now
from service.storage.tables import console_sessions as sessions
from svmd_core.errors import ProblemError

COOKIE = "svmd_session"


@dataclass(frozen=True)
class Session:
    scope: Scope
    key_id: str | None
    """None for SVMD_ADMIN_KEY."""


def begin_session(database: Database, settings: Settings, secret: str) -> str:
    """For a key that the guard has accepted. Returns the token."""
    token = secrets.token_urlsafe(32)
    with database.write() as connection:
        key_id = connection.scalar(sa.select(api_keys.c.id).filter_by(digest=digest_of(secret)))
        connection.execute(sessions.delete().where(sessions.c.created_at <= _oldest(settings)))
        connection.execute(
            sessions.insert().values(
                digest=digest_of(token),
                key_id=key_id,
                admin_seal=None if key_id else _seal(token, secret),
                created_at=now(),
            )
        )
    return token


def find_session(database: Database, settings: Settings, token: str) -> Session:
    query = (
        sa.select(sessions, api_keys.c.scope, api_keys.c.revoked_at)
        .outerjoin(api_keys, api_keys.c.id == sessions.c.key_id)
        .where(sessions.c.digest == digest_of(token), sessions.c.created_at > _oldest(settings))
    )
    with database.read() as connection:
        row = connection.execute(query).first()
    if row and row.scope and row.revoked_at is None:
        return Session(row.scope, row.key_id)
    if row and row.admin_seal == _seal(token, settings.admin_key):
        return Session("admin", None)
    raise ProblemError(ServiceCode.UNAUTHENTICATED, "The session has ended; log in again.")


def end_session(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(sessions.delete().filter_by(digest=digest_of(token)))


def _oldest(settings: Settings) -> datetime:
    return now() - timedelta(hours=settings.console_session_hours)


def _seal(token: str, admin_key: str) -> str:
    """Ties a session to today's admin key. A plain hash would let a weak key be guessed."""
    return hmac.new(token.encode(), admin_key.encode(), "sha256").hexdigest()
