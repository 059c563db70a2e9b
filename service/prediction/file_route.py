"""The form of `POST /predict` whose body is a file and whose options are in the query."""

from typing import Any

from fastapi import Request
from pydantic import ValidationError

from service.datasets.reading import reading_cost
from service.monitoring.metrics import count_predicted
from service.prediction.files import predict_file
from service.prediction.replies import Rendered
from service.prediction.schemas import FileQuery
from service.validation import invalid_request
from service.web.files import receive_file
from service.web.resources import Resources

_LISTS = ("keep", "outputs")

PARAMETERS: list[dict[str, Any]] = [
    {"name": name, "in": "query", "schema": schema, "description": "Only for a file as the body."}
    for name, schema in FileQuery.model_json_schema()["properties"].items()
]


async def predict_file_body(request: Request, resources: Resources, as_csv: bool) -> Rendered:
    given = request.query_params
    try:
        query = FileQuery.model_validate(
            {name: given.getlist(name) if name in _LISTS else given[name] for name in given}
        )
    except ValidationError as error:
        raise invalid_request(error.errors()) from error
    loaded = await resources.cache.fetch(query.model, query.version)
    async with receive_file(request) as file:
        reply = await resources.offloader.run(
            reading_cost(file.path), predict_file, file, query, loaded.version, as_csv
        )
    count_predicted(loaded.model, reply.n_rows)
    return reply
