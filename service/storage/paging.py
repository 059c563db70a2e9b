"""Keyset paging."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa


def fetch_page(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    key: sa.Column[Any],
    cursor: str | int | None,
    limit: int,
    *,
    descending: bool = True,
) -> tuple[Sequence[sa.Row[*tuple[Any, ...]]], str | None]:
    """Up to `limit` rows past `cursor` in the order of `key`, and the cursor of the next page."""
    if cursor is not None:
        query = query.where(key < cursor if descending else key > cursor)
    query = query.order_by(key.desc() if descending else key).limit(limit + 1)
    rows = connection.execute(query).all()
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], str(getattr(rows[limit - 1], key.name))
