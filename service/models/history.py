"""The record of every move of an alias."""

from typing import Any

import sqlalchemy as sa

from service.models.references import no_alias
from service.models.schemas import MoveAction, RecordedMove
from service.models.store import get_model
from service.schemas import NumberedPageQuery, Page
from service.storage.events import record_event
from service.storage.paging import fetch_page
from service.storage.tables import alias_moves, api_keys, now

_MOVES = sa.select(alias_moves, api_keys.c.name.label("key_name")).outerjoin(
    api_keys, api_keys.c.id == alias_moves.c.key_id
)


def record_move(
    connection: sa.Connection,
    name: str,
    alias: str,
    action: MoveAction,
    *,
    version: int | None,
    previous: int | None,
    key: str | None,
) -> None:
    """The caller holds the model's lock."""
    last = sa.select(sa.func.max(alias_moves.c.number)).filter_by(model=name, alias=alias)
    connection.execute(
        alias_moves.insert().values(
            model=name,
            alias=alias,
            number=(connection.scalar(last) or 0) + 1,
            action=action,
            version=version,
            previous_version=previous,
            key_id=key,
            created_at=now(),
        )
    )
    record_event(
        connection, "alias.moved", model=name, alias=alias, version=version, previous=previous
    )


def list_moves(
    connection: sa.Connection, name: str, alias: str, page: NumberedPageQuery
) -> Page[RecordedMove]:
    """Newest first. An alias that has been deleted still has its history."""
    get_model(connection, name)
    query = _MOVES.where(alias_moves.c.model == name, alias_moves.c.alias == alias)
    before = None if page.cursor is None else int(page.cursor)
    rows, cursor = fetch_page(connection, query, alias_moves.c.number, before, page.limit)
    if not rows and before is None:
        raise no_alias(name, alias)
    return Page(items=list(map(_move, rows)), next=cursor)


def _move(row: sa.Row[*tuple[Any, ...]]) -> RecordedMove:
    return RecordedMove(
        model=row.model,
        alias=row.alias,
        action=row.action,
        version=row.version,
        previous_version=row.previous_version,
        key=row.key_id,
        key_name=row.key_name,
        created_at=row.created_at,
    )
