"""From a received file to a stored dataset."""

import hashlib
from dataclasses import replace

from service.datasets.contents import open_table, whole_bytes
from service.datasets.schemas import Dataset, ReadOptions
from service.datasets.store import create_dataset, get_dataset
from service.settings import Settings
from service.storage.database import Database
from service.storage.idempotency import IdempotencyKey
from service.web.received import ReceivedFile
from svmd_core.limits import check_size
from svmd_core.readers.choices import MadeChoices
from svmd_core.readers.reading import read_file, reading_cost
from svmd_core.readers.source import Expected
from svmd_core.tables.extension import extend
from svmd_core.tables.table import Table
from svmd_core.tables.vectors import check_vector_cells


def ingestion_cost(database: Database, received: ReceivedFile, options: ReadOptions) -> int:
    """About how many bytes `ingest` has to work through."""
    of_earlier = whole_bytes(database, options.extends) if options.extends else 0
    return reading_cost(received.path) + of_earlier


def ingest(
    database: Database,
    settings: Settings,
    received: ReceivedFile,
    options: ReadOptions,
    idempotency_key: str | None,
    route: str = "/datasets",
) -> Dataset:
    key = None
    if idempotency_key is not None:
        digest = hashlib.sha256(options.model_dump_json(exclude_none=True).encode())
        with received.path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
        key = IdempotencyKey(route, idempotency_key, digest.hexdigest())
    earlier, expected = None, None
    if options.extends:
        earlier = open_table(database, options.extends)
        with database.read() as connection:
            expected = _expected_after(earlier, get_dataset(connection, options.extends).read_as)
    with received.path.open("rb") as file:
        parsed = read_file(file, options, settings, expected)
    if earlier:
        check_size(earlier.n_rows + parsed.table.n_rows, len(earlier.columns), settings)
        check_vector_cells([earlier, parsed.table], settings)
        joined = extend(earlier, parsed.table)
        parsed = replace(parsed, table=joined, extends=options.extends, lines=None)
    return create_dataset(database, parsed, options.name or parsed.name or received.name, key)


def _expected_after(first: Table, read_as: MadeChoices) -> Expected:
    return Expected(
        types={column.name: column.type for column in first.columns},
        date_orders={column.name: column.date_order for column in first.columns},
        units={column.name: column.unit for column in first.columns},
        widths={column.name: column.width for column in first.columns},
        read_as=read_as,
    )
