"""The entry points: `serve` and `run_worker`. Each raises StartupError if it cannot start."""

import gc
import os
import subprocess
import sys
from contextlib import ExitStack, closing
from functools import partial
from tempfile import TemporaryDirectory

import solver
from service.access.guard import is_loopback
from service.access.store import read_keys
from service.cgroups import memory_limit
from service.errors import StartupError
from service.runtime.children import Child, start_child, stop_on_signals
from service.runtime.migration import migrate
from service.runtime.sockets import bind, listen, require_free
from service.runtime.supervisor import supervising
from service.runtime.worker import Worker
from service.settings import Settings
from service.storage.database import Database
from service.telemetry.logs import configure_logging


def serve(settings: Settings) -> None:
    """Run the API and `settings.workers` worker processes until SIGTERM or SIGINT."""
    settings = settings.within(memory_limit(), runs_jobs=settings.workers > 0)
    configure_logging(settings)
    require_free(settings.host, settings.port)
    migrate(settings.database_url)
    _require_keys_or_loopback(settings)
    with ExitStack() as stack:
        listeners = listen(settings.host, settings.port, settings.http_workers)
        for listener in listeners:
            stack.enter_context(listener)
        _compile_once()
        stopping = stop_on_signals()
        starters = [partial(start_child, "service.runtime.worker", settings)] * settings.workers
        if len(listeners) == 1:
            stack.enter_context(supervising(starters, stopping))
            gc.disable()
            # Imported only now, so that the workers start up meanwhile.
            from service.runtime.http_server import serve_http

            serve_http(settings, listeners[0], stopping, announce=True)
            return
        # Each process counts into a file there, and whichever is scraped adds them up.
        counts = stack.enter_context(TemporaryDirectory(prefix="svmd-metrics-"))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
        port = listeners[0].getsockname()[1]

        def start_api(slot: int) -> Child:
            # Only the child keeps its socket, and a replacement listens only once it is ready,
            # so that Linux meanwhile gives new connections to the others.
            with listeners.pop() if listeners else bind(settings.host, port, shared=True) as own:
                module = "service.runtime.http_server"
                return start_child(module, settings, str(slot), descriptor=own.fileno())

        starters += [partial(start_api, slot) for slot in range(settings.http_workers)]
        stack.enter_context(supervising(starters, stopping))
        stopping.wait()


def run_worker(settings: Settings) -> None:
    """Run one worker until SIGTERM or SIGINT."""
    settings = settings.within(memory_limit(), runs_jobs=True)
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
        # In a child, because the compiler's memory is never given back.
        if subprocess.call([sys.executable, "-P", "-c", "import solver; solver.warm_up()"]):
            raise StartupError("The solver could not be compiled; the lines above say why.")
