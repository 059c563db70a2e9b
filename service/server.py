"""The entry points: `serve`, `run_worker` and `migrate`. Each raises StartupError if it must."""

import gc
import os
import socket
from contextlib import ExitStack, closing
from functools import partial
from tempfile import TemporaryDirectory

import solver
from service.access.guard import is_loopback
from service.access.store import read_keys
from service.errors import StartupError
from service.monitoring.logs import configure_logging
from service.settings import Settings
from service.storage.database import Database
from service.storage.migration import migrate
from service.workers.children import start_child, stop_on_signals
from service.workers.supervisor import supervising
from service.workers.worker import Worker

__all__ = ["StartupError", "migrate", "run_worker", "serve"]

_BACKLOG = 2048


def serve(settings: Settings) -> None:
    """Run the API and `settings.workers` worker processes until SIGTERM or SIGINT."""
    configure_logging(settings)
    with ExitStack() as stack:
        listeners = [stack.enter_context(listener) for listener in _listen(settings)]
        migrate(settings.database_url)
        _require_keys_or_loopback(settings)
        _compile_once()
        stopping = stop_on_signals()
        starters = [partial(start_child, "service.workers.worker", settings)] * settings.workers
        if len(listeners) == 1:
            stack.enter_context(supervising(starters, stopping))
            gc.disable()
            # Imported only now, so that the workers start up meanwhile.
            from service.web.http_server import serve_http

            serve_http(settings, listeners[0], stopping, announce=True)
            return
        # Each process counts into a file there, and whichever is scraped adds them up.
        counts = stack.enter_context(TemporaryDirectory(prefix="svmd-metrics-"))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        start_api = partial(start_child, "service.web.http_server", settings)
        for slot, listener in enumerate(listeners):
            starters.append(partial(start_api, str(slot), descriptor=listener.fileno()))
        stack.enter_context(supervising(starters, stopping))
        stopping.wait()
        for listener in listeners:
            listener.close()


def run_worker(settings: Settings) -> None:
    """Run one worker until SIGTERM or SIGINT."""
    configure_logging(settings)
    migrate(settings.database_url)
    _compile_once()
    worker = Worker(settings, stop_on_signals())
    print("svmd worker started", flush=True)
    worker.run()


def _require_keys_or_loopback(settings: Settings) -> None:
    if settings.admin_key or settings.no_auth or is_loopback(settings.host):
        return
    with closing(Database(settings.database_url)) as database, database.read() as connection:
        if not read_keys(connection).exist:
            raise StartupError(
                f"Without keys, anyone who can reach {settings.host or 'this machine'} could read "
                "and delete everything; set SVMD_ADMIN_KEY, run `svmd keys create`, or pass "
                "--no-auth if a proxy checks callers."
            )


def _compile_once() -> None:
    """Fill Numba's cache before several processes would each compile the same code."""
    if not solver.is_compiled():
        print("Compiling the solver for this machine; this happens once.", flush=True)
        solver.warm_up()


def _listen(settings: Settings) -> list[socket.socket]:
    """One socket per API process. Taken first, so that a busy port is reported at once."""
    host = settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listen = partial(socket.create_server, family=family, backlog=_BACKLOG)
    try:
        listeners = [listen((host, settings.port))]
        if settings.http_workers > 1:
            # On one shared socket, whichever process wakes first takes a whole burst of
            # connections. The plain one above has shown that no other server has the port.
            with listeners.pop() as plain:
                address = host, plain.getsockname()[1]
            listeners = [listen(address, reuse_port=True) for _ in range(settings.http_workers)]
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise StartupError(
            f"Cannot listen on {host}:{settings.port} ({reason}); choose another --host or --port."
        ) from error
    for listener in listeners:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listeners
