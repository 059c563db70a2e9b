"""The form of `POST /predict` whose body is a file and whose options are in the query."""

from typing import Any

from anyio.to_thread import run_sync
from fastapi import Request

from service.prediction.files import predict_file, predict_file_uncached
from service.prediction.replies import Rendered
from service.prediction.schemas import FileQuery
from service.web.files import receive_file
from service.web.offloading import IN_THREAD_BYTES
from service.web.resources import Resources
from svmd_core.readers.reading import reading_cost
from svmd_core.validation import validated

_LISTS = ("keep", "outputs")

PARAMETERS: list[dict[str, Any]] = [
    {"name": name, "in": "query", "schema": schema, "description": "Only for a file as the body."}
    for name, schema in FileQuery.model_json_schema()["properties"].items()
]


async def predict_file_body(request: Request, resources: Resources, as_csv: bool) -> Rendered:
    given = request.query_params
    query = validated(
        FileQuery, {name: given.getlist(name) if name in _LISTS else given[name] for name in given}
    )
    loaded = await resources.cache.fetch(query.model, query.version)
    async with receive_file(request) as file:
        if (cost := reading_cost(file.path)) <= IN_THREAD_BYTES:
            return await run_sync(predict_file, resources.settings, loaded, file, query, as_csv)
        return await resources.offloader.run(
            cost, predict_file_uncached, file, query, loaded.version, as_csv
        )
