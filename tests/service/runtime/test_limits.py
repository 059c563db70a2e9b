import asyncio
import gzip
import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from service.runtime.reader_pool import ReaderPool
from service.settings import Settings
from svmd_core.errors import ProblemError
from svmd_core.limits import MIB
from tests.service.api import Api, ok, refused
from tests.service.runtime.hoarding import hoard

LIMIT = 2000
HEADROOM = 512 * MIB


def csv_of(n_bytes):
    return b"x\n" + b"1" * (n_bytes - 3) + b"\n"


def test_limits_hold_to_the_unit_and_say_what_they_are(start_server, connect):
    limits = {"max_columns": 5, "max_dense_cells": 100, "max_classes": 3, "max_predict_rows": 2}
    api = connect(start_server(workers=1, max_body_bytes=LIMIT, model_cache_bytes=1, **limits))

    for send in (
        lambda data: api.post("/datasets", content=data),
        lambda data: api.post("/datasets", content=iter([data[:LIMIT], data[LIMIT:]])),
        lambda data: api.post("/datasets", content=gzip.compress(data)),
        lambda data: api.post("/datasets", files={"file": data}),
    ):
        ok(send(csv_of(LIMIT)), 201)
        refused(send(csv_of(LIMIT + 1)), 413, "body_too_large", LIMIT)
    refused(api.post("/datasets", files={"file": csv_of(10**6)}), 413, "body_too_large", LIMIT)
    refused(api.post("/predict", json={"model": "m" * LIMIT}), 413, "body_too_large", LIMIT)

    refused(api.post("/datasets", content="1,2,3,4,5,6\n"), 422, "limit_exceeded", "limit is 5")
    refused(api.post("/datasets", content="1\n" * 101), 422, "limit_exceeded", "limit is 100")
    refused(api.submit(api.table(x=range(4), y="abcd")), 422, "limit_exceeded", "limit is 3")

    sparse = api.upload("\n".join(f"{i % 2} {i}:1" for i in range(11)))["id"]
    densified = api.submit(sparse, target=None, preprocess={"scale": "minmax"})
    refused(densified, 422, "limit_exceeded", "11 × 11", "maxabs")

    # The cache holds only one of these at a time.
    versions = [api.train(sparse, target=None), api.train(api.table(x=[0, 1], y="ab"))]
    for turn in range(2):
        assert api.predict(versions[0], dataset=sparse, offset=9)["predictions"] == [1, 0]
        for _ in range(2):
            assert api.predict(versions[1], [[0], [1]])["predictions"] == ["a", "b"]
        assert api.metric("svmd_model_loads_total") == 2 * (turn + 1)
    refused(api.ask(versions[0], dataset=sparse), 422, "limit_exceeded", "`offset`")
    refused(api.ask(versions[1], [[0]] * 3), 422, "limit_exceeded", "limit is 2")

    half = api.upload("1\n" * 50)["id"]
    api.upload("1\n" * 50, extends=half)
    extended = api.post("/datasets", content="1\n" * 51, params={"extends": half})
    refused(extended, 422, "limit_exceeded", "limit is 100")


@pytest.fixture(scope="module")
def capped(start_module_server):
    """A server whose processes cannot grow by more than HEADROOM, and which has no worker."""
    if sys.platform != "linux":
        pytest.skip("caps memory through prlimit")
    limits = {"max_rows": 100_000, "max_queued_jobs": 3, "max_one_hot_width": 10}
    server = start_module_server(workers=0, max_body_bytes=4 * MIB, max_grid_size=50, **limits)
    process = psutil.Process(server.process.pid)
    cap = process.memory_info().data + HEADROOM
    process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    with Api(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def bomb():
    """Four times the headroom, as gzip members."""
    return gzip.compress(b"0" * 64 * MIB, 6) * (4 * HEADROOM // (64 * MIB))


def test_huge_bodies_are_refused_before_they_take_memory(capped, bomb):
    refused(capped.post("/datasets", content=bomb), 413, "body_too_large", 4 * MIB)
    coded = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    for path in ("/jobs", "/predict"):
        refused(capped.post(path, content=bomb, headers=coded), 413, "body_too_large", 4 * MIB)

    for path in ("/datasets", "/jobs", "/predict"):
        with socket.create_connection(("127.0.0.1", capped.base_url.port), timeout=30) as caller:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n\r\n"
            caller.sendall(head.encode())
            assert caller.recv(100).startswith(b"HTTP/1.1 413")
    chunks = (b"0" * MIB for _ in range(HEADROOM // MIB + 64))
    refused(capped.post("/jobs", content=chunks), 413, "body_too_large")


def test_small_bodies_that_stand_for_huge_things_are_refused(capped):
    def too_much(response, *mentions):
        refused(response, 422, "limit_exceeded", *mentions)

    too_much(capped.post("/datasets", content="1\n" * 100_001), 100_000, "SVMD_MAX_ROWS")
    too_much(capped.post("/datasets", content="1," * 10**6 + "1\n"), "SVMD_MAX_COLUMNS")
    as_json = {"Content-Type": "application/json"}
    for path in ("/datasets", "/jobs", "/predict"):
        too_much(capped.post(path, content="[" * 10**6, headers=as_json), 32, "JSON_DEPTH")
    towns = capped.table(town=[f"t{row % 11}" for row in range(44)], y="ab" * 22)
    too_much(capped.submit(towns), "11 one-hot", "'town'")
    values = list(range(1, 1001))
    grid = {"C": values, "gamma": values, "tol": values}
    too_much(capped.submit(capped.table(x=range(10), y="ab" * 5), cv={"grid": grid}), 50)


def test_the_queue_fills_exactly_to_its_limit(capped):
    body = {"dataset": capped.table(x=[0, 1], y="ab"), "model": "m", "target": "y"}

    def submit(number):
        return capped.post("/jobs", json=body, headers={"Idempotency-Key": str(number)})

    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(submit, range(8)))
    accepted = [number for number, reply in enumerate(replies) if reply.status_code == 202]
    assert len(accepted) == capped.metric("svmd_jobs_queued") == 3
    refused(full := submit("more"), 429, "queue_full", "limit of 3")
    assert int(full.headers["retry-after"]) > 0
    job = ok(submit(accepted[0]), 202)
    ok(capped.post(f"/jobs/{job['id']}/cancel"))
    ok(submit("more"), 202)


def test_a_compressed_request_is_read(api):
    version = api.train(api.table(x=[0, 1], y="ab"))
    body = gzip.compress(json.dumps({"model": version["model"], "rows": [[1]]}).encode())
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    assert ok(api.post("/predict", content=body, headers=headers))["predictions"] == ["b"]
    refused(api.post("/predict", content=b"{}", headers=headers), 400, "malformed_request", "gzip")

    def send_plain(coding):
        coded = headers | {"Content-Encoding": coding}
        return api.post("/predict", content=gzip.decompress(body), headers=coded)

    refused(send_plain("br"), 415, "unsupported_format", "gzip")
    ok(send_plain("UTF-8"))


def test_a_reader_that_takes_too_much_memory_is_stopped_and_replaced(
    new_database, monkeypatch, request
):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    settings = Settings(database_url=new_database(), max_read_memory_bytes=400 * MIB)

    async def read_twice(readers):
        with pytest.raises(ProblemError, match=f"limit of {400 * MIB} bytes"):
            await readers.call("large", 0, hoard, 500 * MIB, 60)
        return await readers.call("large", 0, hoard, 0, 0)

    with closing(ReaderPool(settings)) as readers:
        pid, niceness = asyncio.run(read_twice(readers))
    assert not psutil.pid_exists(pid) and niceness == min(19, os.nice(0) + 10)
