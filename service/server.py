"""The entry points: `serve`, `run_worker` and `migrate`. Each raises StartupError if it must."""

import gc
import socket

import solver
from service.errors import StartupError
from service.settings import Settings
from service.storage.migration import migrate
from service.workers.children import configure_logging, resume_collection
from service.workers.supervisor import supervised_workers
from service.workers.worker import Worker, stop_on_signals

__all__ = ["StartupError", "migrate", "run_worker", "serve"]


def serve(settings: Settings) -> None:
    """Run the API and `settings.workers` worker processes until SIGTERM or SIGINT."""
    configure_logging()
    with _listen(settings.host, settings.port) as listener:
        migrate(settings.database_url)
        _compile_once()
        stopping = stop_on_signals()
        with supervised_workers(settings):
            gc.disable()
            # Imported only now, so that the workers start up meanwhile.
            from service.web.http_server import serve_http

            solver.warm_up()
            resume_collection()
            serve_http(settings, listener, stopping)


def run_worker(settings: Settings) -> None:
    """Run one worker until SIGTERM or SIGINT."""
    configure_logging()
    migrate(settings.database_url)
    _compile_once()
    worker = Worker(settings, stop_on_signals())
    print("svmd worker started", flush=True)
    worker.run()


def _compile_once() -> None:
    """Fill Numba's cache before several processes would each compile the same code."""
    if not solver.is_compiled():
        print("Compiling the solver for this machine; this happens once.", flush=True)
        solver.warm_up()


def _listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is reported before any slow work."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise StartupError(
            f"Cannot listen on {host}:{port} ({reason}); choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
