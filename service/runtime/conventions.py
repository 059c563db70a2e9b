"""What HTTP and proxies expect of every route, and FastAPI does not give."""

from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.errors import StartupError


class Conventions:
    """HEAD wherever there is GET, a whole `Allow`, and redirects that name no scheme or host."""

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        routes = iter_route_contexts(app.routes)
        self._methods = [(route.path_regex, route.methods) for route in routes if route.methods]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Any caller may say so, since the scheme only shapes addresses and cookies.
        if Headers(scope=scope).get("x-forwarded-proto", "").startswith("https"):
            scope["scheme"] = "https"

        async def send_corrected(message: Message) -> None:
            if message.get("status") == 405:
                MutableHeaders(scope=message)["allow"] = self._allowed(scope["path"])
            elif message.get("status") == 307:  # The router adds or drops a final slash.
                headers = MutableHeaders(scope=message)
                target = urlsplit(headers["location"])
                headers["location"] = target._replace(scheme="", netloc="").geturl()
            await send(message)

        if scope["method"] != "HEAD":
            return await self._app(scope, receive, send_corrected)
        # A copy, because uvicorn leaves the body out only while its own scope says HEAD.
        as_get = {**scope, "method": "GET"}
        try:
            await self._app(as_get, receive, send_corrected)
        finally:
            scope["route"] = as_get.get("route")

    def _allowed(self, path: str) -> str:
        methods = {name for regex, names in self._methods if regex.match(path) for name in names}
        return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def under_root_path(root_path: str, routed: FastAPI, app: ASGIApp) -> ASGIApp:
    """Serve `app` with or without the prefix, since some proxies strip it and others cannot.

    Nothing inside sees the prefix. It is added to each `Location` on the way out.
    """
    if not root_path:
        return app
    first = root_path.split("/")[1]
    if any(
        (route.path or "/").split("/")[1] == first for route in iter_route_contexts(routed.routes)
    ):
        raise StartupError(
            f"SVMD_ROOT_PATH cannot start with /{first}, as svmd's own routes do; choose another."
        )
    routed.openapi()["servers"] = [{"url": root_path}]

    async def prefixed(scope: Scope, receive: Receive, send: Send) -> None:
        if f"{scope['path']}/".startswith(f"{root_path}/"):
            scope["path"] = scope["path"].removeprefix(root_path) or "/"
            scope["raw_path"] = scope["raw_path"].removeprefix(root_path.encode()) or b"/"

        async def send_prefixed(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = root_path + headers["location"]
            await send(message)

        await app(scope, receive, send_prefixed)

    return prefixed
