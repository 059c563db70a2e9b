"""Which processes are alive: each renews a row of its own."""

from contextlib import suppress
from datetime import timedelta
from typing import Literal, TypeAlias

import sqlalchemy as sa

from service.storage.database import Database, DatabaseUnavailableError, shared_clock
from service.storage.tables import new_id, processes

Role: TypeAlias = Literal["api", "worker"]

RENEWALS_PER_STALE_PERIOD = 5


class Presence:
    def __init__(self, database: Database, role: Role) -> None:
        self._database, self._role, self._id = database, role, new_id(role)

    def renew(self) -> None:
        with self._database.write() as connection:
            seen_at = shared_clock(connection)
            own = processes.update().filter_by(id=self._id).values(seen_at=seen_at)
            if not connection.execute(own).rowcount:
                long_dead = processes.c.seen_at < seen_at - timedelta(days=1)
                connection.execute(processes.delete().where(long_dead))
                row = {"id": self._id, "role": self._role, "seen_at": seen_at}
                connection.execute(processes.insert().values(row))

    def withdraw(self) -> None:
        with suppress(DatabaseUnavailableError), self._database.write() as connection:
            connection.execute(processes.delete().filter_by(id=self._id))


def count_live(connection: sa.Connection, role: Role, stale_seconds: float) -> int:
    recent = processes.c.seen_at > shared_clock(connection) - timedelta(seconds=stale_seconds)
    query = sa.select(sa.func.count()).where(processes.c.role == role, recent)
    return connection.scalars(query).one()
