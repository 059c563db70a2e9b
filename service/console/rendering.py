"""From a template to a reply. Every value is escaped, in HTML and in SVG alike."""

import hashlib
from importlib.resources import files
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse

from service.access.guard import Guard
from service.console import formats, wording
from service.errors import status_of
from service.settings import Settings
from service.web.dependencies import provided
from svmd_core.errors import ProblemError

PAGE_SIZE = 20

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
    """It changes with the file, so that no browser keeps an old one after an upgrade."""
    content = files("service.console").joinpath("static", name).read_bytes()
    return f"/console/static/{name}?{hashlib.sha256(content).hexdigest()[:8]}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("service.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= formats.FILTERS
_TEMPLATES.globals |= {
    "words": wording,
    "zip": zip,
    "status_of": status_of,
    "static": {name: _static_url(name) for name in ("console.css", "console.js", "icon.svg")},
}


def render(
    request: Request, template: str, error: ProblemError | None = None, **context: Any
) -> HTMLResponse:
    page = _TEMPLATES.get_template(f"{template}.html").render(
        context,
        error=error,
        query=request.query_params,
        scope=request.scope.get("key_scope"),
        keys_on=provided(request, Guard).keys_on,
        max_body_bytes=provided(request, Settings).max_body_bytes,
    )
    return HTMLResponse(page, status_of(error) if error else 200, _HEADERS)


def redirect(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303, _HEADERS)
