"""The form of `POST /jobs` whose body is a file and whose options are in the query."""

from contextlib import suppress
from typing import Any

from fastapi import Request
from pydantic import Field, PositiveFloat
from starlette.concurrency import run_in_threadpool

from service.datasets.ingestion import ingest, ingestion_cost
from service.datasets.schemas import ReadOptions
from service.datasets.store import DatasetUse, delete_dataset
from service.errors import ServiceCode
from service.jobs.kinds.train import Train, TrainSpec
from service.jobs.schemas import WaitQuery
from service.jobs.store import jobs_needing
from service.jobs.submission import Jobs
from service.schemas import Name
from service.web.files import receive_file
from service.web.offloading import Offloader
from service.web.openapi import FILE_BODY
from svmd_core.errors import ProblemError
from svmd_core.learners.options import Seed
from svmd_core.schemas import QueryOptions

MARKS = frozenset({"model", "target", "auto"})
"""With any of these in the query, the body is a file."""


class _Training(QueryOptions):
    model: Name
    target: str | None = None
    auto: bool | None = None
    exclude: list[str] | None = Field(default=None, description="Repeat it for each column.")
    positive: str | None = None
    time_limit: PositiveFloat | None = None
    seed: Seed | None = None


class FileJobQuery(WaitQuery, ReadOptions, _Training):
    """How to read the file, and what to train on it."""


OPENAPI: dict[str, Any] = {
    "parameters": [
        {
            "name": name,
            "in": "query",
            "schema": schema,
            "description": "Only for a file as the body.",
        }
        for name, schema in FileJobQuery.model_json_schema()["properties"].items()
        if name not in WaitQuery.model_fields
    ],
    "requestBody": {"content": FILE_BODY},
}


async def submit_file(
    request: Request, jobs: Jobs, offloader: Offloader, query: FileJobQuery, key: str | None
) -> str:
    """Store the file and queue its training. A refused job leaves no dataset behind."""
    options = ReadOptions.model_construct(
        **{f: getattr(query, f) for f in ReadOptions.model_fields}
    )
    async with receive_file(request) as file:
        cost = await run_in_threadpool(ingestion_cost, jobs.database, file, options)
        dataset = await offloader.run(cost, ingest, file, options, key, "/jobs?model")
    fields = query.model_dump(include=set(_Training.model_fields), exclude_none=True)
    spec = TrainSpec(dataset=dataset.id, **fields)
    try:
        return await run_in_threadpool(jobs.submit, Train(), spec, key)
    except ProblemError as error:
        # A reused key may have found the dataset of the job that it belongs to.
        if key is None or error.code != ServiceCode.IDEMPOTENCY_KEY_REUSED:
            await run_in_threadpool(_discard, jobs, dataset.id)
        raise


def _discard(jobs: Jobs, dataset_id: str) -> None:
    with suppress(ProblemError), jobs.database.write() as connection:
        delete_dataset(connection, dataset_id, DatasetUse(jobs_needing))
