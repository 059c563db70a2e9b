"""One caller never hurts another. No test is timed: work is held by freezing its process."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import svmd
from svmd_core.limits import MIB
from tests.service.api import Api, eventually, ok, path_of, refused

JSON = {"Content-Type": "application/json"}
GZIP = JSON | {"Content-Encoding": "gzip"}
N_CLASSES, N_MACHINES = 64, 2016
LARGE = b"x,y\n" + (b"1," + b"a" * 1021 + b"\n") * 17 * 1024
SMALL = b"x\n" + b"1.5\n" * 100_000


@pytest.fixture(scope="module")
def tight(start_module_server, api):
    """A server with small limits and no worker, and the model `many`."""
    server = start_module_server(
        workers=0, max_in_flight_bytes=64 * MIB, stall_seconds=1.5, max_reply_values=2 * 10**6
    )
    x = np.arange(2 * N_CLASSES) // 2
    trained = api.train(api.table(x=x / 10, y=[f"c{code}" for code in x]))
    with Api(server.url) as client:
        exported = api.get(f"{path_of(trained)}/export").content
        ok(client.post("/models/many/import", content=exported), 201)
        client.process = psutil.Process(server.process.pid)
        yield client


def rows(n_rows):
    return np.linspace(0, N_CLASSES / 10, n_rows)[:, None].tolist()


def ask(client, n_rows, **fields):
    return client.post("/predict", json={"model": "many", "rows": rows(n_rows)} | fields)


def head(path, n_bytes, *more):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {n_bytes}", *more]
    return "\r\n".join([*lines, "Content-Type: application/json", "", ""]).encode()


def calling(client, sent):
    caller = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    caller.sendall(sent)
    return caller


def all_of(caller):
    received = bytearray()
    with caller, suppress(ConnectionResetError):
        while piece := caller.recv(MIB):
            received += piece
    return bytes(received)


def n_hung_up(client, route):
    return client.metric("svmd_http_requests_total", route=route, status="499")


def peak_growth(process):
    """Gives a function for how far the process's memory has risen since this call."""
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    status, before = Path(f"/proc/{process.pid}/status"), process.memory_info().rss
    return lambda: 1024 * int(status.read_text().split("VmHWM:")[1].split()[0]) - before


def test_floods_of_faults_and_of_spaces_take_little_of_the_apis_memory(tight):
    grown, numbers = peak_growth(tight.process), [0] * 10**6

    def send(path, **body):
        return tight.post(path, content=gzip.compress(json.dumps(body).encode()), headers=GZIP)

    refused(send("/predict", model="many", rows=numbers), 422, "invalid_request", "`rows[0]`")
    job = {"model": "m", "dataset": "ds_0", "target": "y"}
    for features in (numbers, numbers[:50_000]):
        refused(send("/jobs", **job, features=features), 422, "invalid_request", "`features[0]`")
    refused(send("/jobs", **job, features=["x"] * 200_000), 422, "unknown_dataset")

    spaces = gzip.compress(b" " * 60 * MIB, 1)
    with ThreadPoolExecutor(3) as pool:
        replies = pool.map(lambda _: tight.post("/predict", content=spaces, headers=GZIP), range(3))
        assert {reply.json()["code"] for reply in replies} == {"invalid_json"}
    assert len(tight.process.children()) == 1, "they should have been inflated in turn"
    assert grown() < 60 * MIB


def test_a_reply_is_limited_and_a_large_one_is_the_same_by_every_lane(tight):
    too_many = 422, "limit_exceeded", f"1000 rows × {N_MACHINES}", "at most 992 rows"
    refused(ask(tight, 1000, outputs=["decision"]), *too_many)
    keep = [str(number) for number in range(3000)]
    refused(ask(tight, 1000, keep=keep), 422, "limit_exceeded", "SVMD_MAX_REPLY_VALUES")
    tensor = {"name": "x", "datatype": "FP64", "shape": [1000, 1], "data": rows(1000)}
    reply = tight.post("/v2/models/many/infer", json={"inputs": [tensor]})
    assert reply.status_code == 422 and "at most 992 rows" in reply.json()["error"]

    # On the event loop, on a brief call's thread, on a bulk call's, and in a reader process.
    ends = [
        np.array(ok(ask(tight, n_rows, outputs=["decision"]))["decision"])[[0, -1]]
        for n_rows in (2, 60, 70, 530)
    ]
    np.testing.assert_allclose(ends, np.broadcast_to(ends[0], (4, 2, N_MACHINES)), atol=1e-9)


def test_large_uploads_hold_up_no_small_file_and_end_with_their_callers(tight):
    ok(tight.post("/datasets", content=SMALL), 201)
    n_datasets = len(ok(tight.get("/datasets"))["items"])
    frozen = tight.process.children()
    for reader in frozen:
        reader.suspend()
    with ExitStack() as callers:
        for _ in range(2):
            callers.enter_context(calling(tight, head("/datasets", len(LARGE)) + LARGE))

        def is_full():
            with calling(tight, head("/datasets", len(LARGE), "Expect: 100-continue")) as third:
                return third.recv(100).startswith(b"HTTP/1.1 429")

        eventually(is_full)
        refused(busy := tight.post("/datasets", content=LARGE), 429, "server_busy", 64 * MIB)
        assert int(busy.headers["retry-after"]) > 0
        ok(tight.post("/datasets", content=SMALL), 201)
        ok(ask(tight, 1))
        before = n_hung_up(tight, "/datasets")
    eventually(lambda: n_hung_up(tight, "/datasets") >= before + 2)
    eventually(lambda: not any(reader.is_running() for reader in frozen))
    assert not is_full() and len(ok(tight.get("/datasets"))["items"]) == n_datasets + 1


def test_callers_that_stall_are_cut_off_and_one_that_waits_for_the_server_is_not(tight):
    whole = json.dumps({"model": "many", "rows": rows(500), "outputs": ["decision"]}).encode()
    silent, kept_alive = calling(tight, b""), calling(tight, b"")
    in_head = calling(tight, b"POST /predict HTTP/1.1\r\nHost: loc")
    in_body = [calling(tight, head(path, 100) + b"{") for path in ("/predict", "/datasets")]
    not_reading = calling(tight, head("/predict", len(whole)) + whole)
    trickling, steady = (calling(tight, head("/predict", 10**5)) for _ in range(2))
    live = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n"
    kept_alive.sendall(live + b"\r\n")
    n_spaces, trickling_refused = 0, bytearray()
    trickling.setblocking(False)

    def trickle():
        nonlocal n_spaces
        n_spaces += steady.send(b" " * 1000)
        with suppress(BlockingIOError):
            trickling_refused.extend(trickling.recv(12))
        return trickling_refused or not trickling.send(b" ")

    eventually(trickle)
    assert trickling_refused == b"HTTP/1.1 408"
    steady.sendall(b'{"model": "many", "rows": [[0]]}'.rjust(10**5 - n_spaces))
    assert steady.recv(12) == b"HTTP/1.1 200"
    for caller in (in_head, *in_body):
        start, _, problem = all_of(caller).partition(b"\r\n\r\n")
        assert (
            start.startswith(b"HTTP/1.1 408") and json.loads(problem)["code"] == "request_timeout"
        )
    assert all_of(silent) == b""
    own_end = not_reading.getsockname()
    eventually(lambda: all(each.raddr != own_end for each in tight.process.net_connections()))
    cut_short = all_of(not_reading)
    assert cut_short.startswith(b"HTTP/1.1 200") and not cut_short.endswith(b"}")
    kept_alive.sendall(live + b"Connection: close\r\n\r\n")
    assert all_of(kept_alive).count(b"HTTP/1.1 200") == 2
    trickling.close(), steady.close()


def test_endless_headers_are_refused(tight):
    caller = calling(tight, b"GET / HTTP/1.1\r\nX: " + b"x" * MIB)
    assert all_of(caller).startswith(b"HTTP/1.1 431")


@pytest.mark.slow
def test_bulk_calls_move_to_a_reader_once_small_ones_arrive_beside_them(start_server, connect):
    server = start_server(workers=1, idle_process_seconds=2)
    api, process = connect(server), psutil.Process(server.process.pid)
    server.wait_for_log("Worker ready")
    [worker] = process.children()
    assert not worker.children()
    version = api.train(api.table(x=[0, 1], y="ab"))
    eventually(lambda: not worker.children())
    bulk = np.linspace(0, 1, 50_000)[:, None].tolist()
    expected = ["a"] * 25_000 + ["b"] * 25_000
    for _ in range(2):
        assert api.predict(version, [[0]])["predictions"] == ["a"]
        assert api.predict(version, bulk)["predictions"] == expected
    assert process.children() == [worker]

    with ThreadPoolExecutor(1) as pool:
        while process.children() == [worker]:
            asked = pool.submit(api.predict, version, bulk)
            while not asked.done():
                api.predict(version, [[0]])
            assert asked.result()["predictions"] == expected
    eventually(lambda: process.children() == [worker])


@pytest.mark.slow
def test_the_client_waits_out_a_busy_server(tight, tmp_path):
    def n_refused():
        return tight.metric("svmd_http_requests_total", route="/datasets", status="429")

    (file := tmp_path / "large.csv").write_bytes(LARGE)
    before = n_refused()
    with ThreadPoolExecutor(1) as pool, svmd.Client(str(tight.base_url)) as client:
        with calling(tight, head("/datasets", 200 * MIB) + b" " * 48 * MIB) as hog:
            uploaded = pool.submit(client.datasets.upload, file)
            eventually(lambda: hog.send(b" " * 2**13) and n_refused() > before)
        assert uploaded.result().n_rows == 17 * 1024
