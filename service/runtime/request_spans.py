"""A span for each request, named and described as OpenTelemetry's HTTP conventions say."""

from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.telemetry import logs, tracing

_METHODS = frozenset(HTTPMethod)
_UNTRACED = ("/health/", "/v2/health/", "/metrics", "/console/static/")


def traced(app: ASGIApp) -> ASGIApp:
    """With tracing off this is `app` itself, so a request pays nothing."""
    if not tracing.is_on():
        return app

    async def traced_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(_UNTRACED):
            return await app(scope, receive, send)
        method = scope["method"] if scope["method"] in _METHODS else "_OTHER"
        name = "HTTP" if method == "_OTHER" else method
        headers = dict(Headers(scope=scope))
        span = tracing.begin(name, "SERVER", headers, {"http.request.method": method})
        attributes: dict[str, str | int] = {}
        status = 0

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = attributes["http.response.status_code"] = message["status"]
            await send(message)

        try:
            with span.as_current():
                await app(scope, receive, send_noting_status)
        finally:
            # The route's pattern stands for the path, in which callers may have put anything.
            if route := getattr(scope.get("route"), "path", None):
                attributes["http.route"] = route
                span.rename(f"{name} {route}")
            attributes["url.scheme"] = scope["scheme"]
            attributes["svmd.request.id"] = logs.request_id.get() or ""
            span.end(attributes, str(status) if status >= 500 else None)

    return traced_app
