"""From a template to a reply. Every value is escaped, in HTML and in SVG alike."""

import hashlib
import secrets
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import QueryParams

from service.access.guard import Guard
from service.console import formats, wording
from service.errors import status_of
from service.settings import Settings
from service.web.dependencies import provided
from svmd_core.errors import ProblemError
from svmd_core.versions.cuts import has_cuts

_STATIC = ("console.css", "console.js", "icon.svg")
_HEADERS = {
    # Swagger UI's stylesheet holds its icons as data: images.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _static_url(name: str) -> str:
    """The URL changes with the file, so that no browser keeps an old copy after an upgrade."""
    content = files("service.console").joinpath("static", name).read_bytes()
    return f"/console/static/{name}?{hashlib.sha256(content).hexdigest()[:8]}"


def _varied(query: QueryParams, **changes: object) -> str:
    """The query with other values for some names: none for None, and several for a list."""
    kept = [(name, value) for name, value in query.multi_items() if name not in changes]
    given = [(name, value) for name, value in changes.items() if value is not None]
    return f"?{urlencode([*kept, *given], doseq=True)}"


@cache
def _templates(root: str) -> jinja2.Environment:
    """`root` is the path prefix, with which every address in a page starts."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("service.console"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= formats.FILTERS
    templates.globals |= {
        "root": root,
        "console": f"{root}/console",
        "static": {name: root + _static_url(name) for name in _STATIC},
        "words": wording,
        "zip": zip,
        "varied": _varied,
        "has_cuts": has_cuts,
        "status_of": status_of,
    }
    return templates


def render(
    request: Request, template: str, error: ProblemError | None = None, **context: Any
) -> HTMLResponse:
    settings = provided(request, Settings)
    page = (
        _templates(settings.root_path)
        .get_template(f"{template}.html")
        .render(
            context,
            error=error,
            query=request.query_params,
            once=secrets.token_hex(8),
            scope=request.scope.get("key_scope"),
            keys_on=provided(request, Guard).keys_on,
            settings=settings,
        )
    )
    # Unless a browser may keep the answer to a form, its Back button leads to an error.
    kept = {"Cache-Control": "private, max-age=0"} if request.method == "POST" else {}
    return HTMLResponse(page, status_of(error) if error else 200, _HEADERS | kept)


def redirect(url: str) -> RedirectResponse:
    """The path prefix is added on the way out."""
    return RedirectResponse(url, 303, _HEADERS)


def set_cookie(
    request: Request, response: Response, name: str, value: str, max_age: int | None = None
) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin may show that TLS is in use.
    secure = "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
    path = provided(request, Settings).root_path or "/"
    response.set_cookie(name, value, max_age, path=path, secure=secure, httponly=True)
