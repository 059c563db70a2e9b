"""Datasets in the database. `contents.py` reads their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from service.datasets.schemas import ColumnSummary, Dataset
from service.errors import ServiceCode
from service.schemas import Page, PageQuery
from service.storage.annotations import Condition, has_words, search_text, storable
from service.storage.blobs import write_chunks
from service.storage.database import Database
from service.storage.erasure import erase_jobs, erase_jobs_of_dataset
from service.storage.idempotency import IdempotencyKey, release_keys
from service.storage.paging import fetch_page
from service.storage.removal import discard
from service.storage.tables import dataset_lines, dataset_names, datasets, new_id, now
from svmd_core.errors import ProblemError, listed, quoted
from svmd_core.readers.parsed import Parsed
from svmd_core.readers.row_lines import RowLines
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.storage_format import FORMAT, dump_table
from svmd_core.tables.table import Column, Table


def create_dataset(
    database: Database, parsed: Parsed, name: str | None, key: IdempotencyKey | None = None
) -> Dataset:
    dataset = describe(
        parsed.table,
        name=name,
        extends=parsed.extends,
        sha256=table_sha256(parsed.table),
        read_as=parsed.read_as,
        warnings=parsed.warnings,
    )
    chunks = dump_table(parsed.table)
    with database.write() as connection:
        if key and (earlier := key.claim(connection, dataset.id)):
            return get_dataset(connection, earlier)
        add_dataset(connection, dataset, write_chunks(connection, chunks))
        if parsed.lines:
            lines = {"dataset_id": dataset.id, "data": parsed.lines.to_bytes()}
            connection.execute(dataset_lines.insert(), lines)
    return dataset


def add_dataset(connection: sa.Connection, dataset: Dataset, blob_id: str) -> None:
    connection.execute(
        datasets.insert().values(
            id=dataset.id,
            created_at=dataset.created_at,
            format=FORMAT,
            blob_id=blob_id,
            description=dataset.model_dump(mode="json"),
        )
    )
    if name := dataset.name:
        named = {"id": dataset.id, "name": storable(name), "search_text": search_text(name)}
        connection.execute(dataset_names.insert(), named)


def get_lines(connection: sa.Connection, dataset_id: str) -> RowLines | None:
    """None unless the rows came from the lines of one file, and this release read it."""
    data = connection.scalar(sa.select(dataset_lines.c.data).filter_by(dataset_id=dataset_id))
    return None if data is None else RowLines.from_bytes(data)


def get_dataset(
    connection: sa.Connection,
    dataset_id: str,
    if_absent: ServiceCode = ServiceCode.DATASET_NOT_FOUND,
) -> Dataset:
    return Dataset.model_validate(_row(connection, dataset_id, if_absent).description)


def list_datasets(
    connection: sa.Connection, page: PageQuery, q: str | None = None
) -> Page[Dataset]:
    query = datasets.select().outerjoin(dataset_names).where(dataset_matches(q))
    rows, cursor = fetch_page(connection, query, datasets.c.id, page.cursor, page.limit)
    return Page(items=[Dataset.model_validate(row.description) for row in rows], next=cursor)


def dataset_matches(q: str | None) -> Condition:
    """For a query that outer-joins `dataset_names`."""
    return has_words(q, datasets.c.id, dataset_names.c.search_text)


def table_bytes(dataset: Dataset) -> int:
    """About the most that its values take in memory."""
    width = sum(column.get("width", 1) for column in dataset.columns)
    return 8 * dataset.n_rows * (width + (dataset.n_features or 0))


def hold_dataset(connection: sa.Connection, dataset_id: str) -> None:
    """Keep the dataset from being deleted until this transaction ends."""
    _row(connection, dataset_id, ServiceCode.UNKNOWN_DATASET, lock=True)


@dataclass(frozen=True)
class DatasetUse:
    by: Callable[[sa.Connection, str], Sequence[str]]
    """Gives the ids of the jobs that still need a dataset."""


def delete_dataset(connection: sa.Connection, dataset_id: str, in_use: DatasetUse) -> None:
    row = _row(connection, dataset_id, ServiceCode.DATASET_NOT_FOUND, lock=True)
    if users := in_use.by(connection, dataset_id):
        raise ProblemError(
            ServiceCode.DATASET_IN_USE,
            f"Dataset {dataset_id} is needed by job {listed(users)}; wait for it or cancel it.",
        )
    connection.execute(datasets.delete().filter_by(id=dataset_id))
    discard(connection, row.blob_id)
    erase_jobs_of_dataset(connection, dataset_id)
    if made := row.description.get("predicted"):
        erase_jobs(connection, [made["job"]])
    release_keys(connection, dataset_id)


def absent(dataset_id: str, code: ServiceCode) -> ProblemError:
    detail = f"There is no dataset {quoted(dataset_id)}; GET /datasets lists the ids."
    return ProblemError(code, detail)


def _row(
    connection: sa.Connection, dataset_id: str, if_absent: ServiceCode, *, lock: bool = False
) -> sa.Row[*tuple[Any, ...]]:
    query = datasets.select().filter_by(id=dataset_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None:
        raise absent(dataset_id, if_absent)
    return row


def describe(table: Table, **origin: Any) -> Dataset:
    """A new dataset. `origin` has the fields that its table does not determine."""
    n_features = None
    if table.sparse is not None:
        n_features = int(table.sparse.indices.max(initial=0)) + (0 in table.sparse.indices)
    # Not validated: for a wide table that would take a fifth of the upload.
    return Dataset.model_construct(
        id=new_id("ds"),
        n_rows=table.n_rows,
        columns=list(map(_summary, table.columns, table.missing_counts)),
        n_features=n_features,
        created_at=now(),
        **origin,
    )


def _summary(column: Column, n_missing: int) -> ColumnSummary:
    summary: ColumnSummary = {"name": column.name, "type": column.type, "missing": n_missing}
    if column.date_order:
        summary["date_order"] = column.date_order
    if column.unit:
        summary["unit"] = column.unit
    if column.width:
        summary["width"] = column.width
    return summary
