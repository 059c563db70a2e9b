"""Checking a job before it is queued, without taking the API's memory.

Most checks need only the dataset's summaries and its target column. One that turns out to need
more, as a precomputed kernel's symmetry does, starts again in a reader process.
"""

from collections.abc import Callable
from typing import Any

from service.datasets.contents import open_table
from service.jobs.kinds.interface import Accepted, JobSpec
from service.jobs.kinds.registry import KINDS
from service.settings import Settings
from service.storage.database import Database
from svmd_core.limits import MIB

_MOST_BYTES_READ = 12 * MIB
_MOST_ROWS, _MOST_COLUMNS = 2**18, 2**14
"""A check holds about 70 bytes for each row and 1,500 for each column."""


class TooLargeError(Exception):
    """The check would take too much of the API's memory."""


def check_if_light(
    database: Database, settings: Settings, kind: str, spec: JobSpec
) -> Accepted[Any]:
    n_bytes = 0

    def counting(read: Callable[[], list[bytes]]) -> list[bytes]:
        nonlocal n_bytes
        chunks = read()
        n_bytes += sum(map(len, chunks))
        if n_bytes > _MOST_BYTES_READ:
            raise TooLargeError
        return chunks

    table = open_table(database, spec.dataset, reader=counting)
    n_columns = len(table.columns) + (len(table.sparse.indices) if table.sparse else 0)
    if table.n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise TooLargeError
    return KINDS[kind].check(database, settings, spec, table)


def check(database: Database, settings: Settings, kind: str, spec: JobSpec) -> Accepted[Any]:
    return KINDS[kind].check(database, settings, spec, open_table(database, spec.dataset))
