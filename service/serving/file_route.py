"""The form of `POST /predict` whose body is a file and whose options are in the query."""

from typing import Any

from anyio.to_thread import run_sync
from fastapi import Request

from service.serving.cache import ModelCache
from service.serving.predict_file import answer_file, answer_file_uncached
from service.serving.replies import Rendered
from service.serving.schemas import FileQuery
from service.settings import Settings
from service.web.dependencies import provided
from service.web.files import receive_file
from service.web.offloading import IN_THREAD_BYTES, Offloader
from svmd_core.readers.reading import reading_cost
from svmd_core.validation import validated

_LISTS = ("keep", "outputs")

PARAMETERS: list[dict[str, Any]] = [
    {"name": name, "in": "query", "schema": schema, "description": "Only for a file as the body."}
    for name, schema in FileQuery.model_json_schema()["properties"].items()
]


async def predict_file_body(request: Request, as_csv: bool) -> Rendered:
    settings, cache = provided(request, Settings), provided(request, ModelCache)
    given = request.query_params
    query = validated(
        FileQuery, {name: given.getlist(name) if name in _LISTS else given[name] for name in given}
    )
    loaded = await cache.fetch(query.model, query.version)
    async with receive_file(request) as file:
        if (cost := reading_cost(file.path)) <= IN_THREAD_BYTES:
            return await run_sync(answer_file, settings, loaded, file, query, as_csv)
        return await provided(request, Offloader).run(
            cost, answer_file_uncached, file, query, loaded.version, as_csv
        )
