"""The room that an SQLite database takes on its disk.

Every change is written to the log first, so even deleting needs room. A file beside the database
holds that room back, and is given up while something is deleted.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

STEP_BYTES = 2 * 2**20
"""About what one transaction frees or moves, and what the log gathers before it is copied."""

_RESERVE_BYTES = 8 * 2**20
_SHORT_BYTES = 2**30
_LONGEST_LOG_BYTES = 32 * 2**20
_CHECKPOINT_WAIT_MILLISECONDS = 250
_INCREMENTAL = 2


class SqliteFile:
    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._path = Path(connection.exec_driver_sql("PRAGMA database_list").all()[0].file)
        self._reserve = _reserve_of(self._path)

    @property
    def is_short_of_room(self) -> bool:
        return _free_bytes(self._path) < _SHORT_BYTES

    @property
    def has_room_for_log(self) -> bool:
        """A log that cannot be copied into the database can never be emptied, nor reused."""
        growth = self._pragma("page_count") * self._pragma("page_size") - _size(self._path)
        # The page cache may hold about a step that is not yet in the log.
        return growth + STEP_BYTES <= _free_bytes(self._path)

    @property
    def has_room_to_give(self) -> bool:
        unused = self._pragma("freelist_count") * self._pragma("page_size")
        is_bloated = self.can_shrink and unused > _LONGEST_LOG_BYTES
        return is_bloated or _size(Path(f"{self._path}-wal")) > _LONGEST_LOG_BYTES

    @property
    def has_reserve(self) -> bool:
        return _size(self._reserve) >= _RESERVE_BYTES

    @property
    def can_shrink(self) -> bool:
        return self._pragma("auto_vacuum") == _INCREMENTAL

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def fill_reserve(self) -> None:
        """As far as there is room. The bytes are random, since a file system may compress."""
        missing = max(0, _RESERVE_BYTES - _size(self._reserve))
        with suppress(OSError), self._reserve.open("ab", buffering=0) as reserve:
            reserve.write(os.urandom(min(missing, _free_bytes(self._path))))

    def rebuild(self) -> None:
        """Write the file anew, without its free pages and so that it can shrink from now on."""
        self._connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
        self._connection.exec_driver_sql("VACUUM")

    def shrink(self) -> bool:
        """Give a step of free pages back to the disk, and say whether there were any."""
        n_free = self._pragma("freelist_count") if self.can_shrink else 0
        # A page at a time, since Python's driver stops the statement after its first page.
        for _ in range(min(n_free, STEP_BYTES // self._pragma("page_size"))):
            self._connection.exec_driver_sql("PRAGMA incremental_vacuum(1)")
        return n_free > 0

    def empty_log(self) -> bool:
        """False if a reader still needs it. Writers wait meanwhile, so this gives up soon."""
        patience = self._pragma("busy_timeout")
        self._pragma(f"busy_timeout = {_CHECKPOINT_WAIT_MILLISECONDS}")
        try:
            return not self._pragma("wal_checkpoint(TRUNCATE)")
        finally:
            self._pragma(f"busy_timeout = {patience}")

    def _pragma(self, text: str) -> int:
        return int(self._connection.exec_driver_sql(f"PRAGMA {text}").all()[0][0])


def release_reserve_if_full(database: Path) -> None:
    """Opening a database writes too, and a server that cannot start can delete nothing."""
    if (reserve := _reserve_of(database)).exists() and _free_bytes(database) < STEP_BYTES:
        reserve.unlink(missing_ok=True)


def _reserve_of(database: Path) -> Path:
    return Path(f"{database}-reserve")


def _free_bytes(database: Path) -> int:
    return shutil.disk_usage(database.parent).free


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
