"""The form of `POST /predict` whose body is a file and whose options are in the query."""

from functools import partial
from typing import Any

from fastapi import Request, Response

from service.serving.cache import ModelCache
from service.serving.dispatch import Dispatcher, respond
from service.serving.predict_file import answer_file, answer_file_whole
from service.serving.schemas import FileQuery
from service.web.dependencies import provided
from service.web.files import receive_file
from service.web.offloading import IN_THREAD_BYTES
from svmd_core.readers.reading import reading_cost
from svmd_core.validation import validated

_LISTS = ("keep", "outputs")
_BYTES_PER_CELL = 4

PARAMETERS: list[dict[str, Any]] = [
    {"name": name, "in": "query", "schema": schema, "description": "Only for a file as the body."}
    for name, schema in FileQuery.model_json_schema()["properties"].items()
]


async def predict_file_body(request: Request, as_csv: bool) -> Response:
    given = request.query_params
    query = validated(
        FileQuery, {name: given.getlist(name) if name in _LISTS else given[name] for name in given}
    )
    loaded = await provided(request, ModelCache).fetch(query.model, query.version)
    async with receive_file(request) as file:
        dispatcher, cost = provided(request, Dispatcher), reading_cost(file.path)
        if cost <= IN_THREAD_BYTES:
            n_rows = cost // (_BYTES_PER_CELL * len(loaded.pipeline.schema.features)) + 1
            work = partial(answer_file, loaded=loaded, received=file, query=query, as_csv=as_csv)
            if reply := await dispatcher.if_brief(loaded, n_rows, cost, work, may_be_slow=True):
                return respond(request, reply)
        pinned = file, query, loaded.version, as_csv
        return await dispatcher.in_bulk(
            request, cost, answer_file_whole, *pinned, apart=cost > IN_THREAD_BYTES
        )
