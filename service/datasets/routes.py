from typing import Annotated

from fastapi import Query, Request, Response

from service.datasets import store
from service.datasets.ingestion import ingest
from service.datasets.schemas import Dataset, ReadOptions
from service.errors import ServiceCode
from service.schemas import NumberedPageQuery, Page, PageQuery
from service.web.files import receive_file
from service.web.openapi import FILE, file_content
from service.web.resources import AppResources
from service.web.routing import IdempotencyHeader, new_router
from svmd_core.readers.options import InlineDataset
from svmd_core.readers.reading import reading_cost
from svmd_core.schemas import Label

router = new_router("datasets")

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
FILE_BODY = file_content(file=FILE)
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


@router.post("/datasets", status_code=201, openapi_extra={"requestBody": _UPLOAD_BODY})
async def create_dataset(
    request: Request,
    response: Response,
    resources: AppResources,
    options: Annotated[ReadOptions, Query()],
    idempotency_key: IdempotencyHeader = None,
) -> Dataset:
    """Store rows given as CSV, xlsx, Parquet, JSON, JSON Lines or LIBSVM text, gzipped or not."""
    async with receive_file(request) as file:
        n_bytes = reading_cost(file.path)
        dataset = await resources.offloader.run(n_bytes, ingest, file, options, idempotency_key)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
def list_datasets(resources: AppResources, page: Annotated[PageQuery, Query()]) -> Page[Dataset]:
    """Newest first."""
    with resources.database.read() as connection:
        return store.list_datasets(connection, page)


@router.get("/datasets/{id}")
def get_dataset(resources: AppResources, id: str) -> Dataset:
    with resources.database.read() as connection:
        return store.get_dataset(connection, id)


@router.get("/datasets/{id}/rows")
def list_rows(
    resources: AppResources, id: str, page: Annotated[NumberedPageQuery, Query()]
) -> Page[dict[str, Label | None]]:
    """Rows as objects. The cursor is a 0-based row number; sparse rows leave out their zeros."""
    table = store.read_table(resources.database, id, if_absent=ServiceCode.DATASET_NOT_FOUND)
    start = int(page.cursor or 0)
    stop = start + page.limit
    cursor = str(stop) if stop < table.n_rows else None
    return Page(items=table.slice(start, stop).records(), next=cursor)


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(resources: AppResources, id: str) -> None:
    """Refused while a job needs the dataset. Models trained on it keep working."""
    with resources.database.write() as connection:
        store.delete_dataset(connection, id)
