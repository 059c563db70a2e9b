"""A loopback proxy in front of a real server, which fails as it is told to."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx


@dataclass(frozen=True)
class Fault:
    """Without a status, the connection is dropped."""

    status: int | None = None
    forward: bool = False
    """The server carries the request out, and its answer is lost."""
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    key: str | None
    body: bytes
    at: float


class Proxy:
    """Each request takes the next entry of `script`: a Fault, None, or a function to call first."""

    def __init__(self, target):
        self.script, self.seen = deque(), []
        self.upstream = httpx.Client(base_url=target, timeout=120)
        self.port = 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.proxy, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        proxy, body = self.server.proxy, self.read_body()
        key = self.headers["Idempotency-Key"]
        proxy.seen.append(Seen(self.command, urlsplit(self.path).path, key, body, time.monotonic()))
        fault = proxy.script.popleft() if proxy.script else None
        if callable(fault):
            fault = fault()
        if fault is None or fault.forward:
            headers = {k: v for k, v in self.headers.items() if k != "Transfer-Encoding"}
            reply = proxy.upstream.request(self.command, self.path, content=body, headers=headers)
        if fault is None:
            self.answer(reply.status_code, reply.headers, reply.content)
        elif fault.status:
            self.answer(fault.status, fault.headers, b"<h1>Try later</h1>")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
