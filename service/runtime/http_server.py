"""Runs the application under uvicorn."""

import asyncio
import socket
import sys
from threading import Event
from typing import cast

import uvicorn
from fastapi import FastAPI

from service.errors import StartupError
from service.jobs.submission import Jobs
from service.runtime.app import create_app
from service.runtime.children import (
    on_hang_up,
    resume_collection,
    settings_from_parent,
    stop_on_signals,
)
from service.runtime.connection import Connection
from service.runtime.conventions import under_root_path
from service.runtime.demo import run_demo
from service.runtime.gateway import Gateway
from service.runtime.request_spans import traced
from service.runtime.resources import open_resources
from service.settings import Settings
from service.storage.database import DatabaseUnavailableError
from service.telemetry.tracing import configure_tracing
from service.web.dependencies import provided

_DRAIN_SECONDS = 10
# uvicorn ticks ten times a second.
_TICKS_PER_WATCH = 3
# Load balancers commonly keep an idle connection for 60 s, and must be the first to close it.
_IDLE_CONNECTION_SECONDS = 75
# By default a busy thread may keep the event loop waiting for 5 ms, time after time.
_SWITCH_SECONDS = 0.0005


def serve_http(
    settings: Settings, listener: socket.socket, stopping: Event, *, announce: bool
) -> None:
    """Answer requests until SIGTERM, SIGINT or `stopping`, then finish those in flight."""
    configure_tracing()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        with open_resources(settings, stopping) as resources:
            server = _Server(create_app(resources), stopping, _url(listener) if announce else None)
            resume_collection()
            server.run([listener])
    except DatabaseUnavailableError as error:
        raise StartupError(f"The database became unavailable ({error}); start again.") from error


def main() -> None:
    """Run as one of the API processes of `serve`."""
    stopping = stop_on_signals()
    settings = settings_from_parent()
    on_hang_up(stopping.set)
    descriptor, slot = map(int, sys.argv[1:])
    try:
        serve_http(settings, socket.socket(fileno=descriptor), stopping, announce=slot == 0)
    except StartupError as error:
        sys.exit(str(error))


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, stopping: Event, url: str | None) -> None:
        config = uvicorn.Config(
            under_root_path(provided(app, Settings).root_path, app, traced(Gateway(app))),
            interface="asgi3",
            http=Connection,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._app, self._stopping, self._url = app, stopping, url
        self._demo: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._url is not None:
            print(f"svmd is ready at {self._url} (API docs at {self._url}/docs)", flush=True)
            if provided(self._app, Settings).demo:
                self._demo = asyncio.create_task(self._show_demo(self._url))

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_WATCH == 0:
            stall_seconds = provided(self._app, Settings).stall_seconds
            for connection in list(self.server_state.connections):
                cast(Connection, connection).watch(stall_seconds)
        return await super().on_tick(counter) or self._stopping.is_set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        await super().shutdown(sockets)

    async def _show_demo(self, url: str) -> None:
        print(await run_demo(provided(self._app, Jobs), url), flush=True)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
