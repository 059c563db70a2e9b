"""The pages that need no key: logging in and out, and the API's reference."""

import re

from fastapi import Request, Response

from service.access import scopes
from service.access.guard import AppGuard
from service.console.rendering import redirect, render
from service.console.routing import KEY_COOKIE, Fields, OpenRoute, new_router
from service.errors import ServiceCode
from svmd_core.errors import ProblemError

router = new_router(OpenRoute)

_OWN_PAGE = re.compile(r"/console/[\w./-]*", re.ASCII)


@router.get("/docs")
def api_reference(request: Request) -> Response:
    return render(request, "docs")


@router.get("/console/login")
def login_page(request: Request, guard: AppGuard, next: str = "/") -> Response:
    return render(request, "login", next=next) if guard.keys_on else redirect("/")


@router.post("/console/login")
async def log_in(request: Request, guard: AppGuard, fields: Fields) -> Response:
    secret, wanted = fields.get("key", "").strip(), fields.get("next", "/")
    if not guard.keys_on:
        return redirect("/")
    try:
        if not secret:
            raise ProblemError(ServiceCode.UNAUTHENTICATED, "No key was given; paste yours.")
        scopes.require(await guard.scope_of(secret), "train", "The console")
    except ProblemError as error:
        return render(request, "login", error, next=wanted)
    response = redirect(wanted if _OWN_PAGE.fullmatch(wanted) else "/")
    # Behind a proxy that ends TLS, only the browser's Origin may tell of it.
    secure = "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
    response.set_cookie(KEY_COOKIE, secret, httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/console/logout")
def log_out() -> Response:
    response = redirect("/console/login")
    response.delete_cookie(KEY_COOKIE, httponly=True)
    return response
