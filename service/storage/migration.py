"""Brings a database up to this release's schema; safe for several processes at once."""

import logging
import math
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from service.errors import StartupError
from service.storage.database import Database, DatabaseUnavailableError, take_turn
from service.storage.sqlite_file import SqliteFile, release_reserve_if_full

logger = logging.getLogger(__name__)

_WAL_TRIES = 100
_OLDEST_SQLITE = (3, 35)
"""The first with `RETURNING`."""


def migrate_schema(database_url: str, then: Callable[[Database], None]) -> None:
    """Create or upgrade our tables, then those of others. Raises StartupError if that fails."""
    database = _open(database_url)
    shown = database.engine.url.render_as_string(hide_password=True)
    try:
        if database.is_sqlite:
            release_reserve_if_full(Path(str(database.engine.url.database)).resolve())
            _switch_to_wal(database)
        _upgrade(database)
        then(database)
        if database.is_sqlite:
            _let_shrink(database)
    except (sa.exc.DBAPIError, DatabaseUnavailableError) as error:
        reason = str(getattr(error, "orig", error)).splitlines()[0]
        raise StartupError(
            f"Cannot use the database {shown} ({reason}); check --database or SVMD_DATABASE_URL."
        ) from error
    except CommandError as error:
        raise StartupError(
            f"The database {shown} was migrated by a newer release ({error}); upgrade svmd."
        ) from error
    finally:
        database.close()


def _open(database_url: str) -> Database:
    example = "use a URL such as sqlite:///svmd.db"
    try:
        url = sa.make_url(database_url)
        if url.get_backend_name() not in ("sqlite", "postgresql"):
            raise StartupError(f"The database must be SQLite or PostgreSQL; {example}.")
        if url.database in (None, "", ":memory:"):
            raise StartupError(f"The database URL names no file or database; {example}.")
        if url.get_backend_name() == "sqlite" and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StartupError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and svmd needs 3.35 or later; "
                "use a newer Python or system, or PostgreSQL."
            )
        return Database(database_url, statement_seconds=math.inf)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise StartupError(f"The database URL is not valid; {example}.") from error
    except ImportError as error:
        raise StartupError(f"The database driver {error.name} is missing; install it.") from error


def _switch_to_wal(database: Database) -> None:
    """Let readers run beside a writer. SQLite does not wait for the lock that this takes."""
    for tries_left in reversed(range(_WAL_TRIES)):
        try:
            with database.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except sa.exc.OperationalError as error:
            busy = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not (busy and tries_left):
                raise
            time.sleep(0.05)


def _let_shrink(database: Database) -> None:
    """Once for each file. It takes room for a copy, and svmd works without it."""
    try:
        with database.outside_transaction() as connection:
            if not (file := SqliteFile(connection)).can_shrink:
                file.rebuild()
                file.empty_log()
    except DatabaseUnavailableError as error:
        logger.warning("The database's file cannot shrink until a start rebuilds it: %s", error)


def _upgrade(database: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(_scripts()).replace("%", "%%"))
    with database.write() as connection:
        take_turn(connection, "migration")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def _scripts() -> Path:
    """The wheel holds the migrations inside the package, a checkout beside it."""
    package = Path(__file__).parents[1]
    in_wheel = package / "migrations"
    return in_wheel if in_wheel.is_dir() else package.parent / "migrations"
