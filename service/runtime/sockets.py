"""The sockets on which API processes take connections."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from service.errors import StartupError

_BACKLOG = 2048


def require_free(host: str, port: int) -> None:
    """Reports a busy port without letting anyone connect."""
    bind(host, port).close()


def listen(host: str, port: int, n_processes: int) -> list[socket.socket]:
    """One socket each: on a common one, whichever process wakes first takes a whole burst."""
    # Sockets that share a port would also share it with another server, so try a plain one first.
    with bind(host, port) as plain:
        port = plain.getsockname()[1]
    listeners = [bind(host, port, shared=n_processes > 1) for _ in range(n_processes)]
    with _explaining(host, port):
        for listener in listeners:
            listener.listen(_BACKLOG)
    return listeners


def bind(host: str, port: int, *, shared: bool = False) -> socket.socket:
    """A socket that does not listen yet."""
    with _explaining(host, port):
        bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        try:
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
            bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if bound.family == socket.AF_INET6:
                bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            bound.bind((host, port))
        except OSError:
            bound.close()
            raise
    return bound


@contextmanager
def _explaining(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartupError(
            f"Cannot listen on {host}:{port} ({error.strerror}); choose another --host or --port."
        ) from error
