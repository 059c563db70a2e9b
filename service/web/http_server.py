"""Runs the application under uvicorn."""

import asyncio
import socket
from threading import Event

import uvicorn

from service.app import create_app
from service.demo.penguins import run_demo
from service.jobs.queue import JobQueue
from service.prediction.cache import ModelCache
from service.settings import Settings
from service.storage.database import Database
from service.web.offloading import Offloader
from service.web.resources import Resources

_DRAIN_SECONDS = 10


def serve_http(settings: Settings, listener: socket.socket, stopping: Event) -> None:
    """Answer requests until SIGTERM or SIGINT, then finish those in flight."""
    database = Database(settings.database_url)
    try:
        cache = ModelCache(database, settings.model_cache_bytes)
        offloader = Offloader(database, settings)
        resources = Resources(settings, database, JobQueue(database), cache, offloader, stopping)
        _Server(resources, _url(listener)).run([listener])
    finally:
        database.close()


class _Server(uvicorn.Server):
    def __init__(self, resources: Resources, url: str) -> None:
        config = uvicorn.Config(
            create_app(resources),
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._resources = resources
        self._url = url
        self._demo: asyncio.Task[None] | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # A signal may have come before uvicorn took over the handlers.
        self.should_exit |= self._resources.stopping.is_set()
        print(f"svmd is ready at {self._url} (API docs at {self._url}/docs)", flush=True)
        if self._resources.settings.demo:
            self._demo = asyncio.create_task(self._show_demo())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._resources.stopping.set()
        await super().shutdown(sockets)

    async def _show_demo(self) -> None:
        print(await run_demo(self._resources, self._url), flush=True)


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
