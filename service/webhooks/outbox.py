"""The events that await delivery. Any number of processes may send from it at once."""

import logging
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from service.storage.database import Database, insert_if_absent, shared_clock
from service.storage.tables import events, now, subscriptions
from service.telemetry.logs import fields

logger = logging.getLogger(__name__)

_LIFETIME = timedelta(days=7)
_LONGEST_PAUSE_SECONDS = 900
_SUBSCRIPTION = "webhook"


@dataclass(frozen=True)
class Event:
    id: str
    body: str
    created_at: datetime
    attempts: int
    """With the one that is being made."""


def subscribe(database: Database) -> None:
    """Have every process record events, until nobody has called this for an event's lifetime."""
    with database.write() as connection:
        if not insert_if_absent(connection, subscriptions, name=_SUBSCRIPTION, renewed_at=now()):
            connection.execute(subscriptions.update().values(renewed_at=now()))


def drop_if_abandoned(database: Database) -> None:
    lapsed = subscriptions.c.renewed_at < now() - _LIFETIME
    with database.read() as connection:
        if not connection.scalar(sa.select(sa.exists().where(lapsed))):
            return
    with database.write() as connection:
        if connection.execute(subscriptions.delete().where(lapsed)).rowcount:
            n_events = connection.execute(events.delete()).rowcount
            logger.warning("No server has a webhook any more", extra=fields(n_dropped=n_events))


def claim(database: Database, limit: int, seconds: float) -> list[Event]:
    """Events that are due, oldest first. If this process dies, they are due again in `seconds`."""
    with database.read() as connection:  # Nearly always there are none, and a read takes no lock.
        if connection.execute(_due(connection).limit(1)).first() is None:
            return []
    with database.write() as connection:
        first = _due(connection).order_by(events.c.due_at).limit(limit)
        ids = connection.scalars(first.with_for_update(skip_locked=True)).all()
        taken = events.update().where(events.c.id.in_(ids))
        taken = taken.values(attempts=events.c.attempts + 1, due_at=_after(connection, seconds))
        rows = connection.execute(
            taken.returning(*events.c["id", "body", "created_at", "attempts"])
        )
        return sorted((Event(*row) for row in rows), key=lambda event: event.id)


def remove(database: Database, event: Event) -> None:
    with database.write() as connection:
        connection.execute(events.delete().filter_by(id=event.id))


def postpone(database: Database, event: Event, seconds: float) -> None:
    with database.write() as connection:
        own = events.update().filter_by(id=event.id, attempts=event.attempts)
        connection.execute(own.values(due_at=_after(connection, seconds)))


def retry_or_give_up(database: Database, event: Event, asked_seconds: float) -> None:
    if now() - event.created_at > _LIFETIME:
        logger.error("Event given up", extra=fields(event_id=event.id, attempts=event.attempts))
        remove(database, event)
    else:
        postpone(database, event, pause_after(event.attempts, asked_seconds))


def pause_after(attempts: int, asked_seconds: float) -> float:
    """It doubles from a second, and varies, so that events that failed together spread out."""
    seconds = max(2 ** min(attempts - 1, 20), asked_seconds)
    return float(min(seconds, _LONGEST_PAUSE_SECONDS)) * random.uniform(1, 1.25)


def _due(connection: sa.Connection) -> sa.Select[str]:
    return sa.select(events.c.id).where(events.c.due_at <= shared_clock(connection))


def _after(connection: sa.Connection, seconds: float) -> datetime | sa.ColumnElement[datetime]:
    return shared_clock(connection) + timedelta(seconds=seconds)
