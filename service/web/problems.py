"""Errors as RFC 9457 problem JSON, except under /v2, whose protocol has its own form."""

import errno
import logging
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from service.errors import AnyCode, ServiceCode, status_of
from service.storage.database import DatabaseUnavailableError
from service.telemetry.logs import NoRepeats
from solver import SolverError
from svmd_core.cancellation import CancelledWorkError
from svmd_core.errors import ProblemError, quoted
from svmd_core.learners.outcomes import as_problem
from svmd_core.learners.remedies import remedy_for_unknown
from svmd_core.schemas import Omitted, Reply
from svmd_core.validation import invalid_request

logger = logging.getLogger(__name__)
logger.addFilter(NoRepeats())

_MEDIA_TYPE = "application/problem+json"
_RETRY_AFTER_SECONDS = 5
_RETRY_WHEN_BUSY_SECONDS = 2


class Problem(Reply):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: AnyCode
    row: Omitted[int] = Field(default=None, description="Counted from 0, among the data's rows.")
    line: Omitted[int] = Field(default=None, description="Counted from 1, in a text file.")
    column: Omitted[str] = None


_PROBLEM_CONTENT = {_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request is refused.", "content": _PROBLEM_CONTENT},
    "5XX": {"description": "The server or its database failed.", "content": _PROBLEM_CONTENT},
}


def install_problem_replies(app: FastAPI) -> None:
    expected = (ProblemError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, CancelledWorkError, DatabaseUnavailableError, Exception):
        app.add_exception_handler(kind, _reply)
    # FastAPI only registers the models that it serves as application/json.
    schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    app.openapi()["components"]["schemas"] |= {"Problem": schema}


def problem_reply(request: Request, exception: Exception) -> Response:
    error = problem_of(request, exception)
    headers = dict(exception.headers or {}) if isinstance(exception, HTTPException) else {}
    if status_of(error) in (429, 503):
        is_busy = error.code is ServiceCode.SERVER_BUSY
        headers["Retry-After"] = str(_RETRY_WHEN_BUSY_SECONDS if is_busy else _RETRY_AFTER_SECONDS)
    if status_of(error) == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if f"{request.scope['path']}/".startswith("/v2/"):
        body = orjson.dumps({"error": error.detail})
        return Response(body, status_of(error), headers, "application/json")
    problem = Problem(
        title=HTTPStatus(status_of(error)).phrase,
        status=status_of(error),
        detail=error.detail,
        code=error.code,
        **error.place(),
    )
    return Response(problem.model_dump_json(), status_of(error), headers, _MEDIA_TYPE)


def route_not_found(path: str) -> ProblemError:
    return ProblemError(
        ServiceCode.ROUTE_NOT_FOUND, f"There is no route {quoted(path)}; /docs lists the routes."
    )


async def _reply(request: Request, exception: Exception) -> Response:
    return problem_reply(request, exception)


def problem_of(request: Request, exception: Exception) -> ProblemError:
    match exception:
        case ProblemError():
            return exception
        case SolverError():
            return as_problem(exception)
        case RequestValidationError():
            return invalid_request(exception.errors(), remedy_for_unknown)
        case HTTPException(status_code=404):
            return route_not_found(request.scope["path"])
        case HTTPException(status_code=405):
            detail = f"This route does not take {request.method}; /docs lists the methods."
            return ProblemError(ServiceCode.METHOD_NOT_ALLOWED, detail)
        case HTTPException():
            detail = f"The request cannot be read ({exception.detail.rstrip('.')}); correct it."
            return ProblemError(ServiceCode.MALFORMED_REQUEST, detail)
        case ClientDisconnect() | CancelledWorkError():
            return ProblemError(
                ServiceCode.MALFORMED_REQUEST, "The body was cut short; send it again."
            )
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            logger.error("The temporary folder is full")
            return ProblemError(
                ServiceCode.DISK_FULL, "The server's disk is full; try again later."
            )
        case DatabaseUnavailableError():
            logger.error("The database is unavailable: %s", exception)
            detail = "The database is not available; try again shortly."
            return ProblemError(ServiceCode.DATABASE_UNAVAILABLE, detail)
    detail = "The server failed unexpectedly; its log has the details."
    return ProblemError(ServiceCode.INTERNAL_ERROR, detail)
