"""The outermost layer. Every request gets an id, the local-only check, a count and a log line."""

import asyncio
import itertools
import logging
import re
import secrets
import time
from http import HTTPMethod

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.types import Message, Receive, Scope, Send

from service.access.guard import Guard
from service.access.routing import LeanRoute
from service.runtime.connection import HUNG_UP
from service.runtime.conventions import Conventions
from service.settings import Settings
from service.telemetry import logs
from service.telemetry.metrics import count_request
from service.web.dependencies import provided
from service.web.in_flight import held_by
from service.web.problems import problem_reply, route_not_found
from service.web.requests import BoundedRequest
from svmd_core.cancellation import cancellation

logger = logging.getLogger(__name__)

_USABLE_ID = re.compile(r"[A-Za-z0-9._:-]{1,128}")
_METHODS = frozenset(HTTPMethod)
_CALLER_HUNG_UP = 499
"""The status under which nginx logs such a request. It is never sent."""
_CHATTY = ("/predict", "/v2", "/health/", "/metrics", "/console/jobs/{id}/progress")


class Gateway:
    """Also hands lean routes their requests directly: FastAPI's layers cost as much as they do."""

    def __init__(self, app: FastAPI) -> None:
        self._app, self._guard = app, provided(app, Guard)
        self._routed = Conventions(app)
        self._max_body_bytes = provided(app, Settings).max_body_bytes
        routes = (context.original_route for context in iter_route_contexts(app.routes))
        self._lean = [route for route in routes if isinstance(route, LeanRoute)]
        self._id_prefix, self._serials = secrets.token_hex(4), itertools.count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_at = time.perf_counter()
        scope["app"] = self._app
        request = BoundedRequest(scope, receive, self._max_body_bytes)
        request_id = request.header("x-request-id")
        if request_id is None or not _USABLE_ID.fullmatch(request_id):
            request_id = f"{self._id_prefix}-{next(self._serials):x}"
        logs.request_id.set(request_id)
        hung_up = scope["state"][HUNG_UP]
        cancellation.set(hung_up)
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status < 500 and hung_up.is_set():
                    status = _CALLER_HUNG_UP
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self._answer(request, send_with_id)
        except Exception as error:
            if not status:
                await problem_reply(request, error)(scope, receive, send_with_id)
            if status == 500:
                logger.exception("The request failed")
        except asyncio.CancelledError:  # The server is stopping, and has waited long enough.
            hung_up.set()
            raise
        finally:
            if holding := held_by(scope):
                await holding.release()
        _record(scope, status, time.perf_counter() - started_at)

    async def _answer(self, request: BoundedRequest, send: Send) -> None:
        scope = request.scope
        self._guard.require_local(request.header("host"), request.header("origin"))
        if "\0" in scope["path"]:  # PostgreSQL cannot even compare such an id.
            raise route_not_found(scope["path"])
        if scope["method"] == "POST":
            for route in self._lean:
                if match := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, match.groupdict()
                    response = await route.answer(request)
                    return await response(scope, request.receive, send)
        return await self._routed(scope, request.receive, send)


def _record(scope: Scope, status: int, seconds: float) -> None:
    """The route's pattern stands for the path, in which callers may have put anything."""
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in _METHODS else "other"
    count_request(method, route, status, seconds)
    level = logging.DEBUG if status < 400 and route.startswith(_CHATTY) else logging.INFO
    if logger.isEnabledFor(level):
        took = round(seconds * 1000, 2)
        details = logs.fields(method=method, route=route, status=status, milliseconds=took)
        logger.log(level, "Request answered", extra=details)
