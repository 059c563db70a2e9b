"""Connections and transactions, the same on SQLite and PostgreSQL."""

import math
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from service.storage.sqlite_file import STEP_BYTES, SqliteFile
from service.storage.tables import now

IDLE_TRANSACTION_SECONDS = 10
"""After this PostgreSQL ends a transaction, so that a frozen process cannot keep its locks."""

_WAIT_SECONDS = 60
_PAGE_BYTES = 16384
_READ_ONLY_AFTER_FAILOVER = "25006"
_PROGRAM_LIMITS = "54"
_SCHEMA = "(SELECT oid::int FROM pg_namespace WHERE nspname = current_schema())"
"""Half the key of each advisory lock, so that two installations in one database share none."""


class DatabaseUnavailableError(Exception):
    """The database is down, full or overloaded: no fault of the request or the job."""


class Database:
    def __init__(self, url: str, statement_seconds: float = _WAIT_SECONDS) -> None:
        self.url = url
        parsed = sa.make_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self.failed_at = -math.inf
        """When it was last unavailable, on the monotonic clock."""
        options: dict[str, Any] = {
            "json_serializer": lambda value: orjson.dumps(value).decode(),
            "json_deserializer": orjson.loads,
            "hide_parameters": True,
        }
        if self.is_sqlite:
            # Its connections cost nothing, and a reader must not queue behind waiting writers.
            self.engine = sa.create_engine(parsed, max_overflow=-1, **options)
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            # Imported here, so that a process on SQLite does not load PostgreSQL's driver.
            from service.storage.postgresql import create_engine

            seconds = IDLE_TRANSACTION_SECONDS, statement_seconds
            self.engine = create_engine(parsed, *seconds, **options)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction whose statements all see one snapshot."""
        with self.reporting_outages(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that commits unless the block raises."""
        with self.reporting_outages(), self.engine.begin() as connection:
            if not self.is_sqlite:
                yield connection
                return
            # Take the write lock first. A read that later writes would fail instead of waiting.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            n_pages = _count_pages(connection)
            yield connection
            has_grown = connection.in_transaction() and _count_pages(connection) > n_pages
            if has_grown and not SqliteFile(connection).has_room_for_log:
                raise self._outage("its disk is full")

    @contextmanager
    def outside_transaction(self) -> Iterator[sa.Connection]:
        """For statements such as VACUUM."""
        with self.reporting_outages(), self.engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def reporting_outages(self) -> Iterator[None]:
        """Turn the drivers' many errors for an outage into DatabaseUnavailableError."""
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise self._outage("all connections are busy") from error
        except sa.exc.DBAPIError as error:
            if not _may_pass(error):
                raise
            raise self._outage(str(error.orig).partition("\n")[0]) from error

    def close(self) -> None:
        self.engine.dispose()

    def _outage(self, reason: str) -> DatabaseUnavailableError:
        self.failed_at = time.monotonic()
        return DatabaseUnavailableError(reason)


def insert_if_absent(connection: sa.Connection, table: sa.Table, **values: object) -> bool:
    """Insert a row unless its key is taken, and say whether it was inserted."""
    insert = sqlite.insert if _is_sqlite(connection) else postgresql.insert
    statement = insert(table).values(values).on_conflict_do_nothing().returning(sa.literal(1))
    return connection.execute(statement).first() is not None


def take_turn(connection: sa.Connection, purpose: str) -> None:
    """Wait until no other write transaction with this purpose is open, as SQLite always does."""
    if not _is_sqlite(connection):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_lock_key(purpose)})")


@contextmanager
def taking_long_turn(database: Database, purpose: str) -> Iterator[None]:
    """`take_turn` on PostgreSQL, for work that takes several transactions of its own.

    It polls, since a waiting statement would keep a pooler's connection from the holder, and
    `CREATE INDEX CONCURRENTLY` would wait for it in turn.
    """
    attempt = f"SELECT pg_try_advisory_xact_lock({_lock_key(purpose)})"
    while True:
        with database.write() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
            if connection.exec_driver_sql(attempt).scalar():
                yield
                return
        time.sleep(0.05)


def shared_clock(connection: sa.Connection) -> datetime | sa.ColumnElement[datetime]:
    """The time for heartbeats: the database's own, since machines' clocks disagree."""
    if _is_sqlite(connection):
        return now()
    return sa.func.statement_timestamp(type_=sa.DateTime(timezone=True))


def _may_pass(error: sa.exc.DBAPIError) -> bool:
    """Whether the same statement can succeed later. A job would wait forever on any other."""
    state = getattr(error.orig, "sqlstate", None) or ""
    if error.connection_invalidated or state == _READ_ONLY_AFTER_FAILOVER:
        return True
    # The drivers count these faults of the statement itself as operational too.
    is_wrong = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    is_too_big = state.startswith(_PROGRAM_LIMITS)
    return isinstance(error, sa.exc.OperationalError) and not (is_wrong or is_too_big)


def _count_pages(connection: sa.Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA page_count").scalar_one())


def _lock_key(purpose: str) -> str:
    return f"{_SCHEMA}, {zlib.crc32(purpose.encode()) // 2}"


def _is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
    connection.execute("PRAGMA foreign_keys = ON")
    # Large pages make datasets and models cheaper to write. An existing file keeps its own.
    connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
    connection.execute(f"PRAGMA wal_autocheckpoint = {STEP_BYTES // _PAGE_BYTES}")
    # Otherwise deleted and overwritten values stay in the file until their place is used again.
    connection.execute("PRAGMA secure_delete = ON")
