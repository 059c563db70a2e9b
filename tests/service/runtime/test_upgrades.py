"""A request that offers HTTP/2 keeps its body."""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

OFFER = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"


@pytest.fixture(scope="module")
def question(api):
    version = api.train(api.table(x=[0, 1, 8, 9], y=["low", "low", "high", "high"]))
    return json.dumps({"model": version["model"], "rows": [{"x": 0}, {"x": 9}]})


def run(program, *arguments, given=None):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    command = [program, *arguments]
    return subprocess.run(command, input=given, text=True, capture_output=True, check=True)


@pytest.mark.parametrize(
    ("padding", "options"),
    [(0, []), (0, ["--header", "Transfer-Encoding: chunked"]), (2**21, [])],
    ids=["small", "chunked", "after 100 Continue"],
)
def test_curl(server, question, padding, options):
    options = ["--disable", "--noproxy", "*", "--http2", "--verbose", "--json", "@-", *options]
    curl = run("curl", *options, f"{server.url}/predict", given=" " * padding + question)
    assert "> Upgrade: h2c" in curl.stderr
    assert json.loads(curl.stdout)["predictions"] == ["low", "high"]


@pytest.mark.slow
def test_java(server, question):
    java = run("java", Path(__file__).with_name("Post.java"), f"{server.url}/predict", question)
    answers = [json.loads(line)["predictions"] for line in java.stdout.splitlines()]
    assert answers == [["low", "high"]] * 2


def exchange(server, text, piece):
    host, port = server.url.removeprefix("http://").split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(text), piece):
            connection.sendall(text[start : start + piece].encode())
        with connection.makefile() as replies:
            return replies.read()


def post(body, headers):
    return (
        f"POST /predict HTTP/1.1\r\nHost: localhost\r\n{headers}"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )


@pytest.mark.parametrize("piece", [1, 50, 10_000])
def test_pipelined_offers_in_pieces_of_any_size(server, question, piece):
    last = "Connection: close, upgrade\r\nUpgrade: websocket\r\n"
    requests = "".join(post(question, headers) for headers in (OFFER, "", OFFER, last))
    assert exchange(server, requests, piece).count('"predictions":["low","high"]') == 4


def test_the_body_of_an_offer_is_never_read_as_a_request(server):
    body = "GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
    tunnel = "CONNECT /predict HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    replies = exchange(server, post(body, OFFER) + tunnel, 10_000)
    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["422", "405"]
