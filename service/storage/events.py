"""Events for the operator's webhook, which commit or fail with the change that they report."""

from typing import Literal, TypeAlias

import orjson
import sqlalchemy as sa

from service.storage.database import shared_clock
from service.storage.tables import events, new_id, now, subscriptions

EventType: TypeAlias = Literal["job.ended", "version.created", "alias.moved", "drift.detected"]


def record_event(connection: sa.Connection, type_: EventType, **data: object) -> None:
    """Call this in the change's own write transaction. Without a webhook it stores nothing.

    `data` holds ids, names and counts, and never a dataset's values, since it leaves the service.
    """
    if connection.execute(subscriptions.select()).first() is None:
        return
    created_at = now()
    payload = {"type": type_, "timestamp": created_at, "data": data}
    connection.execute(
        events.insert().values(
            id=new_id("msg"),
            body=orjson.dumps(payload, option=orjson.OPT_UTC_Z).decode(),
            created_at=created_at,
            attempts=0,
            due_at=shared_clock(connection),
        )
    )


def count_events(connection: sa.Connection) -> int:
    return connection.scalars(sa.select(sa.func.count()).select_from(events)).one()
