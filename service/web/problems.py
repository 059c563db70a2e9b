"""Every error leaves as RFC 9457 problem JSON, but under /v2, which has its own form."""

import errno
import logging
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from service.errors import Code, ServiceError, quoted
from service.monitoring.logs import NoRepeats
from service.schemas import Reply
from service.storage.database import DatabaseUnavailableError
from service.validation import invalid_request
from solver import SolverError

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())

_MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER_SECONDS = 5


class Problem(Reply):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: Code


_PROBLEM_CONTENT = {_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused.", "content": _PROBLEM_CONTENT},
    "5XX": {"description": "The server or its database failed.", "content": _PROBLEM_CONTENT},
}


def install_problem_replies(app: FastAPI) -> None:
    expected = (ServiceError, SolverError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, DatabaseUnavailableError, Exception):
        app.add_exception_handler(kind, _reply)
    # FastAPI only registers the models that it serves as application/json.
    schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    app.openapi()["components"]["schemas"] |= {**schema.pop("$defs"), "Problem": schema}


def problem_reply(request: Request, exception: Exception) -> Response:
    error = as_service_error(request, exception)
    headers = dict(exception.headers or {}) if isinstance(exception, HTTPException) else {}
    if error.status in (429, 503):
        headers["Retry-After"] = str(_RETRY_AFTER_SECONDS)
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if f"{request.scope['path']}/".startswith("/v2/"):
        body = orjson.dumps({"error": error.detail})
        return Response(body, error.status, headers, "application/json")
    problem = Problem(
        title=HTTPStatus(error.status).phrase,
        status=error.status,
        detail=error.detail,
        code=error.code,
    )
    return Response(problem.model_dump_json(), error.status, headers, _MEDIA_TYPE)


def route_not_found(path: str) -> ServiceError:
    return ServiceError(
        Code.ROUTE_NOT_FOUND, f"There is no route {quoted(path)}; /docs lists the routes."
    )


async def _reply(request: Request, exception: Exception) -> Response:
    return problem_reply(request, exception)


def as_service_error(request: Request, exception: Exception) -> ServiceError:
    match exception:
        case ServiceError():
            return exception
        case SolverError():
            return ServiceError(Code(exception.code), str(exception))
        case RequestValidationError():
            return invalid_request(exception.errors())
        case HTTPException(status_code=404):
            return route_not_found(request.scope["path"])
        case HTTPException(status_code=405):
            detail = f"This route does not take {request.method}; /docs lists the methods."
            return ServiceError(Code.METHOD_NOT_ALLOWED, detail)
        case HTTPException():
            detail = f"The request cannot be read ({exception.detail.rstrip('.')}); correct it."
            return ServiceError(Code.MALFORMED_REQUEST, detail)
        case ClientDisconnect():
            return ServiceError(Code.MALFORMED_REQUEST, "The body was cut short; send it again.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            logger.error("The temporary folder is full")
            return ServiceError(Code.DISK_FULL, "The server's disk is full; try again later.")
        case DatabaseUnavailableError():
            logger.error("The database is unavailable: %s", exception)
            detail = "The database is not available; try again shortly."
            return ServiceError(Code.DATABASE_UNAVAILABLE, detail)
    detail = "The server failed unexpectedly; its log has the details."
    return ServiceError(Code.INTERNAL_ERROR, detail)
