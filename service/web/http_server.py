"""Runs the application under uvicorn."""

import asyncio
import socket
import sys
from threading import Event

import uvicorn

import solver
from service.app import create_app
from service.demo.penguins import run_demo
from service.errors import StartupError
from service.settings import Settings
from service.storage.database import DatabaseUnavailableError
from service.web.connection import Connection
from service.web.gateway import Gateway
from service.web.resources import Resources, open_resources
from service.workers.children import (
    on_hang_up,
    resume_collection,
    settings_from_parent,
    stop_on_signals,
)

_DRAIN_SECONDS = 10
# Longer than load balancers keep theirs, commonly 60 s, or they send on one that is closing.
_IDLE_CONNECTION_SECONDS = 75
# By default a busy thread may keep the event loop waiting for 5 ms, time after time.
_SWITCH_SECONDS = 0.0005


def serve_http(
    settings: Settings, listener: socket.socket, stopping: Event, *, announce: bool
) -> None:
    """Answer requests until SIGTERM, SIGINT or `stopping`, then finish those in flight."""
    solver.warm_up()
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        with open_resources(settings, stopping) as resources:
            server = _Server(resources, _url(listener) if announce else None)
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
    def __init__(self, resources: Resources, url: str | None) -> None:
        config = uvicorn.Config(
            Gateway(create_app(resources), resources),
            interface="asgi3",
            http=Connection,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=_IDLE_CONNECTION_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._resources = resources
        self._url = url
        self._demo: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._url is not None:
            print(f"svmd is ready at {self._url} (API docs at {self._url}/docs)", flush=True)
            if self._resources.settings.demo:
                self._demo = asyncio.create_task(self._show_demo(self._url))

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._resources.stopping.is_set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._resources.stopping.set()
        await super().shutdown(sockets)

    async def _show_demo(self, url: str) -> None:
        print(await run_demo(self._resources, url), flush=True)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
