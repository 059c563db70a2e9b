"""The proxy variables. `svmd.invalid` is a name that only the tests' own proxies know."""

import os
import socket
import socketserver
import threading

import httpx
import pytest

from svmd import Client, SvmdError
from svmd._proxies import proxy_for
from tests.postgres import free_port


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return lambda **values: [monkeypatch.setenv(*pair) for pair in values.items()]


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks"])
def test_a_loopback_call_goes_through_no_proxy(server, variables, scheme):
    nobody = f"{scheme}://127.0.0.1:{free_port()}"
    variables(HTTP_PROXY=nobody, ALL_PROXY=nobody)
    with Client(server.url, retries=0) as client:
        assert client.health().status == "ok"


@pytest.mark.parametrize(
    ("url", "proxy"),
    [
        ("http://localhost:8000", None),
        ("http://svmd.localhost", None),
        ("http://127.1.2.3", None),
        ("https://[::1]:8000", None),
        ("http://0.0.0.0:8000", None),
        ("http://svmd.inside.invalid:8000", None),
        ("http://port.invalid:81", None),
        ("http://port.invalid:82", "http://plain.invalid:3128"),
        ("http://notlocalhost", "http://plain.invalid:3128"),
        ("https://svmd.invalid", "socks5://rest.invalid"),
    ],
)
def test_which_proxy_is_chosen(variables, url, proxy):
    variables(
        http_proxy="plain.invalid:3128",
        ALL_PROXY="socks5://rest.invalid",
        NO_PROXY=".inside.invalid, port.invalid:81,fd00::/8",
    )
    assert proxy_for(httpx.URL(url)) == proxy


class Socks(socketserver.StreamRequestHandler):
    """RFC 1928 without authentication. Whatever name is asked for, it answers the one request."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.names.append(self.rfile.read(self.rfile.read(5)[4] + 2)[:-2])
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        request_line, *_ = iter(self.rfile.readline, b"\r\n")
        with socket.create_connection(self.server.upstream) as upstream:
            upstream.sendall(request_line + b"Connection: close\r\n\r\n")
            while data := upstream.recv(4096):
                self.wfile.write(data)


def test_another_host_is_reached_through_socks(server, variables):
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as socks:
        socks.names, socks.upstream = [], ("127.0.0.1", httpx.URL(server.url).port)
        threading.Thread(target=socks.handle_request, daemon=True).start()
        variables(ALL_PROXY=f"socks5h://127.0.0.1:{socks.server_address[1]}")
        with Client("http://svmd.invalid", retries=0) as client:
            assert client.health().status == "ok"
    assert socks.names == [b"svmd.invalid"]


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(variables):
    variables(ALL_PROXY="socks4://me:hunter2@127.0.0.1:1080")
    with pytest.raises(SvmdError, match=r"ALL_PROXY cannot be used.*socks5://") as raised:
        Client("http://svmd.invalid")
    assert "hunter2" not in str(raised.value)

    variables(HTTP_PROXY=f"http://127.0.0.1:{free_port()}")
    client = Client("http://svmd.invalid", retries=0)
    with client, pytest.raises(SvmdError, match=r"through the proxy.*NO_PROXY"):
        client.health()
