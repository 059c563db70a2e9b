"""The pages that need no key: logging in and out, and the API's reference."""

import re

from anyio.to_thread import run_sync
from fastapi import Request, Response

from service.access import scopes
from service.access.guard import AppGuard
from service.console import sessions
from service.console.rendering import redirect, render, set_cookie
from service.console.routing import Fields, OpenRoute, new_router
from service.errors import ServiceCode
from service.web.dependencies import AppDatabase, AppSettings
from svmd_core.errors import ProblemError

router = new_router(OpenRoute)

_OWN_PAGE = re.compile(r"/console/[!-~]*")
_KEY_COOKIE = "svmd_key"
"""In which an earlier release left the key itself."""


@router.get("/docs")
def api_reference(request: Request) -> Response:
    return render(request, "docs")


@router.get("/console/login")
def login_page(request: Request, guard: AppGuard, next: str = "/") -> Response:
    response = render(request, "login", next=next) if guard.keys_on else redirect("/")
    if _KEY_COOKIE in request.cookies:
        response.delete_cookie(_KEY_COOKIE)
    return response


@router.post("/console/login")
async def log_in(
    request: Request, database: AppDatabase, settings: AppSettings, guard: AppGuard, fields: Fields
) -> Response:
    secret, wanted = fields.get("key", "").strip(), fields.get("next", "/")
    if not guard.keys_on:
        return redirect("/")
    try:
        if not secret:
            raise ProblemError(ServiceCode.UNAUTHENTICATED, "No key was given; paste yours.")
        scopes.require(await guard.scope_of(secret), "train", "The console")
    except ProblemError as error:
        return render(request, "login", error, next=wanted)
    token = await run_sync(sessions.begin_session, database, settings, secret)
    response = redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/")
    set_cookie(request, response, sessions.COOKIE, token)
    return response


@router.post("/console/logout")
def log_out(request: Request, database: AppDatabase) -> Response:
    if token := request.cookies.get(sessions.COOKIE):
        sessions.end_session(database, token)
    response = redirect("/console/login")
    set_cookie(request, response, sessions.COOKIE, "", max_age=0)
    # The browser has kept the answers to forms, for its Back button.
    response.headers["Clear-Site-Data"] = '"cache"'
    return response
