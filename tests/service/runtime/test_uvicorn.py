"""What `connection.py` and `http_server.py` assume of uvicorn, beyond its documented API.

Run these before raising the upper bound on uvicorn.
"""

import asyncio
import inspect
import socket

import pytest
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from service.runtime.connection import Connection


class Counting:
    """Stands between the protocol and the real transport, and notes each write."""

    def __init__(self, transport, writes):
        self._transport, self._writes = transport, writes

    def __getattr__(self, name):
        return getattr(self._transport, name)

    def write(self, data):
        self._writes.append(bytes(data))
        self._transport.write(data)


async def writes_of_one_reply(protocol, body):
    writes = []

    class Counted(protocol):
        def connection_made(self, transport):
            super().connection_made(Counting(transport, writes))

    async def app(scope, receive, send):
        headers = [(b"content-length", str(len(body)).encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    config = uvicorn.Config(app, http=Counted, lifespan="off", ws="none", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        reply = await reader.read()
        writer.close()
        server.should_exit = True
        await serving
    assert reply == b"".join(writes) and reply.endswith(b"\r\n\r\n" + body)
    return len(writes)


@pytest.mark.parametrize(
    ("protocol", "n_bytes", "n_writes"),
    [(HttpToolsProtocol, 10, 2), (Connection, 10, 1), (Connection, 0, 1)],
)
def test_a_small_reply_leaves_in_one_write_which_uvicorn_alone_does_not_do(
    protocol, n_bytes, n_writes
):
    assert asyncio.run(writes_of_one_reply(protocol, b"x" * n_bytes)) == n_writes


@pytest.mark.parametrize(
    ("name", "argument", "caller"),
    [
        ("startup", "sockets", "_serve"),
        ("on_tick", "counter", "main_loop"),
        ("shutdown", "sockets", "_serve"),
    ],
)
def test_the_server_still_calls_the_methods_that_we_override(name, argument, caller):
    method = getattr(uvicorn.Server, name)
    assert inspect.iscoroutinefunction(method)
    assert list(inspect.signature(method).parameters) == ["self", argument]
    assert f"await self.{name}(" in inspect.getsource(getattr(uvicorn.Server, caller))
