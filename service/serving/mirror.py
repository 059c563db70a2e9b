"""What a prediction needs from the database, kept in memory: keys, versions and aliases.

A thread polls for changes, which works alike on both databases and through connection poolers.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

import sqlalchemy as sa
from anyio.to_thread import run_sync

from service.access.store import StoredKeys, read_keys
from service.models.references import References, read_references
from service.storage.database import Database, DatabaseUnavailableError
from service.storage.tables import models

POLL_SECONDS = 0.25

_IN_STEP_SECONDS = 2.0
_PATIENCE_SECONDS = 5.0
_REVISIONS = sa.select(models.c.name, models.c.revision).where(
    models.c.name.in_(sa.bindparam("names", expanding=True))
)


class Mirror:
    """Any thread may read `keys` and `models`; each is replaced whole, never changed."""

    def __init__(self, database: Database, outage_seconds: float) -> None:
        self.keys = StoredKeys({}, exist=True)
        self.models: dict[str, References] = {}
        """Those that this process has been asked about."""
        self.on_change: Callable[[], None] = lambda: None
        self._database = database
        self._lifetime = max(outage_seconds, 4 * POLL_SECONDS)
        self._revisions: dict[str, int] = {}
        self._read_at = -math.inf
        self._lock = Lock()

    @property
    def lagging(self) -> bool:
        recent = time.monotonic() - _IN_STEP_SECONDS
        return self._read_at < max(recent, self._database.failed_at)

    @property
    def expired(self) -> bool:
        """Too old to answer from: a key may have been revoked, or a model withdrawn."""
        return time.monotonic() - self._read_at > self._lifetime

    async def catch_up(self) -> None:
        await run_sync(self._refresh, time.monotonic(), ())

    async def catch_up_if_possible(self) -> None:
        with suppress(DatabaseUnavailableError):
            await self.catch_up()

    async def require_current(self) -> None:
        """Raises once the database has been out of reach for longer than the mirror may serve."""
        if self.expired:
            await self.catch_up()

    def refresh(self, *also: str) -> None:
        """Take in all that was committed before this call, for the models named in `also` too."""
        self._refresh(time.monotonic(), also)

    def _refresh(self, asked_at: float, also: tuple[str, ...]) -> None:
        # Otherwise requests that queue for a thread would each wait out a silent database in turn.
        if self._database.failed_at > asked_at:
            raise DatabaseUnavailableError("it failed while this request waited")
        if not self._lock.acquire(timeout=_PATIENCE_SECONDS):
            self._database.failed_at = time.monotonic()
            raise DatabaseUnavailableError("it does not answer")
        try:
            if self._read_at < asked_at or not self.models.keys() >= set(also):
                self._read([*self.models, *also])
        finally:
            self._lock.release()

    def _read(self, names: list[str]) -> None:
        started_at = time.monotonic()
        with self._database.read() as connection:
            keys = read_keys(connection)
            rows = connection.execute(_REVISIONS, {"names": names}) if names else ()
            revisions = {row.name: row.revision for row in rows}
            current = {
                name: self.models[name]
                if revision == self._revisions.get(name)
                else read_references(connection, name)
                for name, revision in revisions.items()
            }
        changed = revisions != self._revisions
        self.keys, self.models, self._revisions = keys, current, revisions
        self._read_at = started_at
        if changed:
            self.on_change()
