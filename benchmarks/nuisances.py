"""Callers that each ask too much of a server, again and again, in a process of their own."""

import gzip
import os
import socket
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from threading import Event
from typing import Any

import httpx
import numpy as np
import orjson

from benchmarks.uploading import TABLES

N_FEATURES, N_CLASSES = 10, 256

_JSON = {"Content-Type": "application/json"}
_GZIP = _JSON | {"Content-Encoding": "gzip"}
_PAUSE_SECONDS = 0.5
_N_STALLED = 50
_HEAD = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n"


@dataclass(frozen=True)
class Nuisance:
    title: str
    n_callers: int
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)
    patience: float = 600


@dataclass
class Outcomes:
    counts: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)


def nuisances(dataset: str, scale: float) -> Iterator[Nuisance]:
    rng, numbers = np.random.default_rng(0), [0] * int(10**6 * scale)

    def packed(**body: Any) -> bytes:
        return gzip.compress(orjson.dumps(body))

    def call(model: str, n_rows: int, **more: Any) -> bytes:
        rows = rng.normal(size=(int(n_rows * scale) + 1, N_FEATURES)).round(4).tolist()
        return orjson.dumps({"model": model, "rows": rows} | more)

    def table(n_rows: int) -> bytes:
        return TABLES["mixed"](rng, n_rows).write_csv().encode()

    flood = packed(model="two", rows=numbers)
    yield Nuisance("`rows` of a million numbers", 1, "/predict", flood, _GZIP)
    flood = packed(model="m", dataset=dataset, target="y", features=numbers)
    yield Nuisance("`features` of a million numbers", 1, "/jobs", flood, _GZIP)
    for n_rows in (1000, 300):
        body = call("many", n_rows, outputs=["decision"])
        yield Nuisance(f"`decision` of 256 classes, {n_rows:,} rows", 1, "/predict", body, _JSON)
    spaces = gzip.compress(b" " * int(250e6 * scale))
    yield Nuisance("250 MB of spaces, gzipped", 4, "/predict", spaces, _GZIP)
    bulk = call("two", 50_000)
    yield Nuisance("50,000 rows", 2, "/predict", bulk, _JSON)
    yield Nuisance("50,000 rows, hanging up", 1, "/predict", bulk, _JSON, patience=0.2)
    for body, n_callers in ((table(int(10**6 * scale)), 2), (table(10**4), 1)):
        yield Nuisance(f"An upload of {len(body) / 1e6:.1f} MB", n_callers, "/datasets", body)


def pester(port: int, dataset: str, scale: float, parent: Connection) -> None:
    """Say when it begins, go on until told to stop, and then send each nuisance's outcomes."""
    # Real callers would use other machines' CPUs.
    os.nice(10)
    each = [one for one in nuisances(dataset, scale) for _ in range(one.n_callers)]
    outcomes, stopping = defaultdict[str, Outcomes](Outcomes), Event()
    clients = [
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=one.patience, trust_env=False)
        for one in each
    ]
    with ThreadPoolExecutor(len(each)) as callers, ExitStack() as stack:
        stalled = {
            "Stalled in the headers": _stall(stack.enter_context, port, _HEAD),
            "Stalled in the body": _stall(stack.enter_context, port, _HEAD + b"\r\n{"),
        }
        running = [
            callers.submit(_repeat, client, one, outcomes[one.title], stopping)
            for client, one in zip(clients, each, strict=True)
        ]
        parent.send(None)
        parent.recv()
        stopping.set()
        for title, connections in stalled.items():
            outcomes[title].counts.update(map(_status_so_far, connections))
    for caller in running:
        caller.result()
    parent.send(dict(outcomes))


def _repeat(client: httpx.Client, one: Nuisance, outcomes: Outcomes, stopping: Event) -> None:
    pause = 0.0
    with client:
        while not stopping.wait(pause):
            started, pause = time.perf_counter(), _PAUSE_SECONDS
            try:
                with client.stream(
                    "POST", one.path, content=_pieces(one.body), headers=_headers(one)
                ) as reply:
                    for _ in reply.iter_raw():
                        pass
                outcome, pause = str(reply.status_code), int(reply.headers.get("Retry-After", 0))
                pause = max(pause, _PAUSE_SECONDS)
            except httpx.TimeoutException:
                outcome = "hung up"
            except httpx.TransportError:
                outcome = "broken"
            outcomes.counts[outcome] += 1
            outcomes.seconds.append(time.perf_counter() - started)


def _headers(one: Nuisance) -> dict[str, str]:
    return one.headers | {"Content-Length": str(len(one.body))}


def _pieces(body: bytes) -> Iterator[bytes]:
    """httpx copies the rest of a whole body after each write."""
    return (body[start : start + 2**20] for start in range(0, len(body), 2**20))


def _stall(keep: Callable[[Any], socket.socket], port: int, sent: bytes) -> list[socket.socket]:
    connections = [keep(socket.create_connection(("127.0.0.1", port))) for _ in range(_N_STALLED)]
    for connection in connections:
        connection.sendall(sent)
    return connections


def _status_so_far(connection: socket.socket) -> str:
    with suppress(BlockingIOError):
        return connection.recv(12, socket.MSG_DONTWAIT)[9:].decode()
    return "still open"
