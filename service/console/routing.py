"""The checks that run before every page (origin, key and body size), and errors as HTML."""

import logging
from collections.abc import AsyncIterator
from typing import Annotated, ClassVar, TypeAlias
from urllib.parse import urlencode

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import FormData

from service.access import scopes
from service.access.guard import Guard, bearer
from service.access.identity import ADMIN_KEY_ID
from service.access.routing import Handler, key_scope
from service.console import sessions
from service.console.rendering import redirect, render
from service.errors import ServiceCode
from service.settings import Settings
from service.storage.database import Database
from service.web.dependencies import AfterShowingState, provided
from service.web.problems import problem_of
from service.web.requests import BoundedRequest
from service.web.sending import paced
from svmd_core.errors import ProblemError
from svmd_core.learners.remedies import remedy_for_unknown
from svmd_core.validation import invalid_request

logger = logging.getLogger(__name__)

_MOST_FIELD_BYTES = 2**23
"""One field holds a whole row of a wide model."""


class OpenRoute(APIRoute):
    """A page that needs no key, and so takes no large body."""

    most_bytes: ClassVar[int | None] = 2**16

    async def admit(self, request: Request) -> None:
        if request.method != "GET":
            _require_own_origin(request)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            limit = self.most_bytes or provided(request, Settings).max_body_bytes
            request = BoundedRequest(request.scope, request.receive, limit)
            try:
                await self.admit(request)
                response = paced(request, await handle(request), may_refuse=request.method == "GET")
            except Exception as error:
                return _error_page(request, error)
            await provided(request, AfterShowingState).catch_up()
            return response

        return handle_page


class _KeyedRoute(OpenRoute):
    most_bytes = None

    async def admit(self, request: Request) -> None:
        await super().admit(request)
        guard, secret = provided(request, Guard), bearer(request.headers.get("authorization"))
        if guard.keys_on and not secret and (token := request.cookies.get(sessions.COOKIE)):
            database, settings = provided(request, Database), provided(request, Settings)
            session = await run_sync(sessions.find_session, database, settings, token)
            request.scope["key_scope"] = session.scope
            request.scope["key_id"] = session.key_id or ADMIN_KEY_ID
        else:
            request.scope["key_scope"] = await guard.scope_of(secret)
        scopes.require(key_scope(request), "train", "The console")


def new_router(route_class: type[OpenRoute] = _KeyedRoute) -> APIRouter:
    return APIRouter(route_class=route_class, include_in_schema=False)


async def _require_admin(request: Request) -> None:
    scopes.require(key_scope(request), "admin", "This action")


async def _form(request: Request) -> AsyncIterator[FormData]:
    # Not FastAPI's own forms, which turn the size limit's error into a bare 400.
    async with request.form(max_part_size=_MOST_FIELD_BYTES) as form:
        yield form


async def _fields(form: Annotated[FormData, Depends(_form)]) -> dict[str, str]:
    return {name: value for name, value in form.items() if isinstance(value, str) and value}


ADMIN_ONLY = (Depends(_require_admin),)
Form: TypeAlias = Annotated[FormData, Depends(_form)]
Fields: TypeAlias = Annotated[dict[str, str], Depends(_fields)]
"""The text fields that were filled in."""

REFUSALS = (ProblemError, ValidationError)


def refusal(request: Request, error: Exception) -> ProblemError:
    if isinstance(error, ValidationError):
        return invalid_request(error.errors(), remedy_for_unknown)
    return problem_of(request, error)


def _require_own_origin(request: Request) -> None:
    """Browsers send one of these headers with every post. Other callers hold no user's cookie."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        own = site in ("same-origin", "none")
    else:  # Sec-Fetch-Site is sent only to https and to loopback.
        own = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not own:
        raise ProblemError(
            ServiceCode.FOREIGN_REQUEST,
            "The form was sent from another site, so nothing was done; use the console's own page.",
        )


def _error_page(request: Request, exception: Exception) -> Response:
    error = refusal(request, exception)
    if error.code is ServiceCode.UNAUTHENTICATED:
        wanted = _address(request) if request.method == "GET" else _came_from(request) or "/"
        return redirect(f"/console/login?{urlencode({'next': wanted})}")
    if error.code is ServiceCode.INTERNAL_ERROR:
        logger.error("The page failed", exc_info=exception)
    return render(request, "error", error=error, came_from=_came_from(request))


def _address(request: Request) -> str:
    parts = request.scope["raw_path"], request.scope["query_string"]
    return b"?".join(filter(None, parts)).decode("latin-1")


def _came_from(request: Request) -> str | None:
    """The console's page that holds the link or the form, without the path prefix."""
    origin = f"//{request.headers.get('host')}{provided(request, Settings).root_path}"
    before, _, page = request.headers.get("referer", "").partition(origin)
    return page if before in ("http:", "https:") and page.startswith("/console/") else None
