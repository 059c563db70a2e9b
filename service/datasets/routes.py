from typing import Annotated, Any, TypeAlias

from anyio.to_thread import run_sync
from fastapi import Query, Request, Response

from service.access.routing import needs, new_router
from service.datasets import store
from service.datasets.contents import open_table, sha256_of
from service.datasets.exporting import download
from service.datasets.ingestion import ingest, ingestion_cost
from service.datasets.schemas import Dataset, ReadOptions, TableExport
from service.errors import ServiceCode
from service.schemas import NumberedPageQuery, Page, PageQuery, WordSearch
from service.storage.removal import removing
from service.web.dependencies import AppDatabase, inject
from service.web.files import receive_file
from service.web.offloading import AppOffloader
from service.web.openapi import FILE, FILE_BODY
from service.web.parameters import IdempotencyHeader
from svmd_core.readers.json_rows import InlineDataset
from svmd_core.schemas import Value
from svmd_core.tables.export import TABLE_FORMATS

router = new_router("datasets")

AppDatasetUse: TypeAlias = Annotated[store.DatasetUse, inject(store.DatasetUse)]

_EXAMPLE = {
    "name": "fruit",
    "columns": ["grams", "colour", "fruit"],
    "rows": [
        [150, "green", "apple"],
        [170, "red", "apple"],
        [165, "red", "apple"],
        [180, "green", "apple"],
        [60, "red", "plum"],
        [55, "purple", "plum"],
        [70, "purple", "plum"],
        [65, "purple", "plum"],
    ],
}
# Written out because the route reads the body itself, to stream it.
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": InlineDataset.model_json_schema(),
            "examples": {"fruit": {"value": _EXAMPLE}},
        },
        **FILE_BODY,
    },
}
_EXPORT_REPLY: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {
            each.media_type.split(";")[0]: {"schema": FILE} for each in TABLE_FORMATS.values()
        }
    }
}


class DatasetsQuery(WordSearch, PageQuery):
    pass


@router.post("/datasets", status_code=201, openapi_extra={"requestBody": _UPLOAD_BODY})
@needs("train")
async def create_dataset(
    request: Request,
    response: Response,
    offloader: AppOffloader,
    options: Annotated[ReadOptions, Query()],
    idempotency_key: IdempotencyHeader = None,
) -> Dataset:
    """Store a table, given in any `format`, as it is, gzipped or alone in a zip file."""
    async with receive_file(request) as file:
        n_bytes = await run_sync(ingestion_cost, offloader.database, file, options)
        dataset = await offloader.run(n_bytes, ingest, file, options, idempotency_key)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
@needs("train")
def list_datasets(database: AppDatabase, query: Annotated[DatasetsQuery, Query()]) -> Page[Dataset]:
    """Newest first."""
    with database.read() as connection:
        return store.list_datasets(connection, query, query.q)


@router.get("/datasets/{id}")
@needs("train")
def get_dataset(database: AppDatabase, id: str) -> Dataset:
    with database.read() as connection:
        dataset = store.get_dataset(connection, id)
    return dataset.model_copy(update={"sha256": dataset.sha256 or sha256_of(database, id)})


@router.get("/datasets/{id}/export", response_class=Response, responses=_EXPORT_REPLY)
@needs("train")
async def export_dataset(
    offloader: AppOffloader, id: str, options: Annotated[TableExport, Query()]
) -> Response:
    """In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return await download(offloader, id, options.format)


@router.get("/datasets/{id}/rows")
@needs("train")
def list_rows(
    database: AppDatabase, id: str, page: Annotated[NumberedPageQuery, Query()]
) -> Page[dict[str, Value | None]]:
    """Rows as objects. The cursor is a 0-based row number; sparse rows leave out their zeros."""
    table = open_table(database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    start = int(page.cursor or 0)
    stop = start + page.limit
    cursor = str(stop) if stop < table.n_rows else None
    return Page(items=table.slice(start, stop).records(), next=cursor)


@router.delete("/datasets/{id}", status_code=204)
@needs("admin")
def delete_dataset(database: AppDatabase, in_use: AppDatasetUse, id: str) -> None:
    """Refused while a job needs the dataset. Models trained on it keep working."""
    with removing(database) as connection:
        store.delete_dataset(connection, id, in_use)
