"""Prediction over HTTP under load from wrk: beside MLServer, beside other work, and for long."""

import argparse
import gzip
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

import httpx
import numpy as np
import orjson
from numpy.typing import NDArray

from benchmarks import servers, tasks
from benchmarks.arguments import parser_for, require_data
from benchmarks.load import Call, Result

_DATA = "dense/magic04.data.gz"
_MODEL, _C, _GAMMA = "magic", 10, 0.1
_ROUTES = ("/predict", "/v2")
_CONNECTIONS_FOR_ROWS = {1: 16, 1000: 4}
_SVMD_SETUPS: dict[str, dict[str, Any]] = {
    "keys off": {},
    "keys on": {"keys": True},
    "keys on, `--http-workers 2`": {"keys": True, "http_workers": 2},
}
_WARM_UP_SECONDS = 3
_UPLOAD_BYTES = 100_000_000
_SOAK_VERSIONS = 20
_SOAK_SAMPLES = 10
_MOVE_SECONDS = 0.1
# Both solvers stop within 0.001 of the optimum, so they may part on a row this near the boundary.
_BOUNDARY = 0.002


@dataclass(frozen=True)
class _Bench:
    options: argparse.Namespace
    folder: Path
    x: NDArray[np.float64]
    labels: NDArray[Any]
    dataset: str
    """The id of the rows in the folder's database, which also holds the model."""

    def measure(self, calls: Collection[Call], n_rows: int) -> list[Result]:
        """After a warm-up, each call's run with the median rate, charged with the errors of all.

        The calls take turns, since a shared machine's speed changes from minute to minute.
        """
        lengths = [_WARM_UP_SECONDS] + [self.options.seconds] * self.options.runs
        rounds = [[_run(call, n_rows, seconds) for call in calls] for seconds in lengths]
        return [_median(runs) for runs in zip(*rounds, strict=True)]


def _run(call: Call, n_rows: int, seconds: int) -> Result:
    result = call.load(_CONNECTIONS_FOR_ROWS[n_rows], seconds)
    call.once()  # Waits out whatever the run left queued in the server.
    return result


def _median(runs: Sequence[Result]) -> Result:
    warm = sorted(runs[1:], key=lambda run: run.rate)
    return replace(warm[len(warm) // 2], errors=sum(run.errors for run in runs))


def main(argv: list[str]) -> None:
    parser = parser_for("serving", __doc__, PARTS)
    parser.add_argument("--seconds", type=int, default=10, help="the length of a run (10)")
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (3)")
    parser.add_argument("--soak-seconds", type=int, default=300, help="the soak's length (300)")
    options = parser.parse_args(argv)
    if min(options.seconds, options.runs, options.soak_seconds) < 1:
        parser.error("lengths and counts must be at least 1")
    require_data(parser)
    if shutil.which("wrk") is None:
        parser.error("install wrk")

    x, labels = tasks.raw_table(_DATA, -1, header=False)
    with tempfile.TemporaryDirectory() as folder:
        with servers.svmd(Path(folder), workers=1) as server:
            names = [f"x{k}" for k in range(x.shape[1])]
            rows = [[*row, label] for row, label in zip(x.tolist(), labels, strict=True)]
            created = server.client.post("/datasets", json={"columns": [*names, "y"], "rows": rows})
            dataset = created.raise_for_status().json()["id"]
            version = _train(server.client, dataset, _MODEL, _C)
        print(f"magic04, C = {_C}, gamma = {_GAMMA}: {version['n_support']:,} support vectors\n")
        bench = _Bench(options, Path(folder), x, labels, dataset)
        for name, part in PARTS.items():
            if name in options.names or not options.names:
                part(bench)
                print(flush=True)


def _train(client: httpx.Client, dataset: str, model: str, c: float) -> dict[str, Any]:
    spec = {
        "dataset": dataset,
        "model": model,
        "target": "y",
        "preprocess": {"scale": "standard"},
        "learner": {"C": c, "kernel": {"gamma": _GAMMA}},
    }
    job = client.post("/jobs", json=spec, params={"wait": 600}).raise_for_status().json()
    if job["status"] != "succeeded":
        raise SystemExit(f"Training ended as {job['status']}: {job['error']}")
    return dict(job["result"])


def _call(
    client: httpx.Client,
    route: str,
    x: NDArray[np.float64],
    model: str = _MODEL,
    version: str | None = None,
    *,
    decision: bool = False,
) -> Call:
    """A request for labels. Flat FP64 in JSON is the quickest form that MLServer's REST takes."""
    if route == "/predict":
        body: dict[str, Any] = {"model": model, "rows": x.tolist()}
        body |= {"version": version} if version else {}
        return Call(client, route, body | ({"outputs": ["decision"]} if decision else {}))
    tensor = {"name": "input", "datatype": "FP64", "shape": x.shape, "data": x.ravel().tolist()}
    path = f"/v2/models/{model}" + (f"/versions/{version}" if version else "") + "/infer"
    outputs = [{"name": "predict"}] + [{"name": "decision_function"}] * decision
    return Call(client, path, {"inputs": [tensor], "outputs": outputs})


def _throughput(bench: _Bench) -> None:
    # MLServer gets integer labels, which it encodes faster than text.
    classes, codes = np.unique(bench.labels, return_inverse=True)
    with ExitStack() as stack:
        start = stack.enter_context
        peer = start(servers.mlserver(bench.folder, bench.x, codes, c=_C, gamma=_GAMMA)).client
        theirs = orjson.loads(_call(peer, "/v2", bench.x, "plain").once())
        _check_labels(bench, classes[theirs["outputs"][0]["data"]])
        rivals = {f"MLServer, {model}": (peer, "/v2", model) for model in servers.MLSERVER_MODELS}
        for setup, settings in _SVMD_SETUPS.items():
            client = start(servers.svmd(bench.folder, **settings)).client
            rivals |= {f"svmd `{route}`, {setup}": (client, route, _MODEL) for route in _ROUTES}
        empty = start(servers.empty_route(bench.folder)).client
        rivals["Empty FastAPI route"] = empty, "/predict", _MODEL
        for n_rows in _CONNECTIONS_FOR_ROWS:
            # The file is sorted by class, so the rows are taken from all over it.
            rows = bench.x[:: len(bench.x) // n_rows][:n_rows]
            calls = [_call(client, route, rows, model) for client, route, model in rivals.values()]
            _print_rates(n_rows, dict(zip(rivals, bench.measure(calls, n_rows), strict=True)))


def _print_rates(n_rows: int, table: dict[str, Result]) -> None:
    load = f"{n_rows:,} row{'s' * (n_rows > 1)}, {_CONNECTIONS_FOR_ROWS[n_rows]} connections"
    print(f"\n| {load} | Requests/s | p50, ms | p99, ms | Errors | × plain | × batched |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    peers = [table[f"MLServer, {model}"] for model in servers.MLSERVER_MODELS]
    for name, run in table.items():
        ratios = " | ".join(f"{run.rate / peer.rate:.1f}" for peer in peers)
        print(
            f"| {name} | {run.rate:,.1f} | {run.p50_ms:.1f} | {run.p99_ms:.1f} | {run.errors} "
            f"| {ratios} |",
            flush=True,
        )


def _check_labels(bench: _Bench, theirs: NDArray[Any]) -> None:
    with servers.svmd(bench.folder) as server:
        native, protocol = (
            orjson.loads(_call(server.client, route, bench.x, decision=True).once())
            for route in _ROUTES
        )
    if native["predictions"] != protocol["outputs"][0]["data"]:
        raise SystemExit("/predict and /v2 give different labels.")
    distances = np.abs(native["decision"])[np.array(native["predictions"]) != theirs]
    print(f"svmd and MLServer differ on {len(distances)} of {len(theirs):,} labels", end="")
    print(f", each with |f(x)| ≤ {distances.max():.5f}." if len(distances) else ".", flush=True)
    if (distances > _BOUNDARY).any():
        raise SystemExit("They do not serve the same model.")


@dataclass
class _Tally:
    done: int = 0
    failed: int = 0


@contextmanager
def _repeating(work: Callable[[], object]) -> Iterator[_Tally]:
    """Do the work over and over on a thread until the block ends, and finish the last round."""
    tally, stopping = _Tally(), Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                work()
                tally.done += 1
            except httpx.HTTPError as error:
                tally.failed += 1
                print(error, file=sys.stderr)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield tally
        finally:
            stopping.set()
        running.result()


def _busy(bench: _Bench) -> None:
    text = gzip.decompress((Path(os.environ["SVMD_DATA_DIR"]) / _DATA).read_bytes())
    large = bench.folder / "large.csv"
    large.write_bytes(text * -(-_UPLOAD_BYTES // len(text)))
    print(
        "| One row, 16 connections | Idle p99, ms | Busy p99, ms | Ratio | Idle requests/s "
        "| Busy requests/s | Jobs | Uploads | Errors |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    with servers.svmd(bench.folder, keys=True, workers=1) as server:
        client = server.client

        def upload() -> None:
            with large.open("rb") as file:
                created = client.post("/datasets", content=file).raise_for_status()
            client.delete(f"/datasets/{created.json()['id']}").raise_for_status()

        # So that the worker's start is over before the idle runs.
        _train(client, bench.dataset, "background", _C)
        for route in _ROUTES:
            call = _call(client, route, bench.x[:1])
            [idle] = bench.measure([call], 1)
            with (
                _repeating(lambda: _train(client, bench.dataset, "background", 1000)) as jobs,
                _repeating(upload) as uploads,
            ):
                # One long run, so that every phase of an upload is in it.
                seconds = bench.options.seconds * bench.options.runs
                busy = call.load(_CONNECTIONS_FOR_ROWS[1], seconds)
            print(
                f"| `{route}` | {idle.p99_ms:.1f} | {busy.p99_ms:.1f} "
                f"| {busy.p99_ms / idle.p99_ms:.1f} | {idle.rate:,.0f} | {busy.rate:,.0f} "
                f"| {jobs.done} | {uploads.done} "
                f"| {idle.errors + busy.errors + jobs.failed + uploads.failed} |",
                flush=True,
            )


def _soak(bench: _Bench) -> None:
    """Each route follows an alias of its own, and each reply must be one version's, whole."""
    aliases = dict(zip(_ROUTES, ("production", "canary"), strict=True))
    numbers = range(1, _SOAK_VERSIONS + 1)

    def call(client: httpx.Client, route: str, version: object) -> Call:
        return _call(client, route, bench.x[:1], "soak", str(version), decision=True)

    # The right replies come from another process, so the one under load starts with none cached.
    with servers.svmd(bench.folder, workers=1) as server:
        for number in numbers:
            _train(server.client, bench.dataset, "soak", number)
        right = {r: [call(server.client, r, n).once() for n in numbers] for r in _ROUTES}
    if len({orjson.loads(reply)["decision"][0][0] for reply in right["/predict"]}) < len(numbers):
        raise SystemExit("Two versions answer alike, so a mix-up would not show.")

    seconds, turns = bench.options.soak_seconds, itertools.cycle(numbers)
    with servers.svmd(bench.folder, keys=True) as server, ThreadPoolExecutor() as pool:

        def move() -> None:
            number = next(turns)
            for alias, to in zip(aliases.values(), (number, numbers[-number]), strict=True):
                path = f"/models/soak/aliases/{alias}"
                server.client.put(path, json={"version": to}).raise_for_status()
            time.sleep(_MOVE_SECONDS)

        move()
        memory = [server.process.memory_info().rss]
        with _repeating(move) as moves:
            runs = {
                route: pool.submit(call(server.client, route, alias).load, 8, seconds, right[route])
                for route, alias in aliases.items()
            }
            for _ in range(_SOAK_SAMPLES):
                time.sleep(seconds / _SOAK_SAMPLES)
                memory.append(server.process.memory_info().rss)
            results = {route: run.result() for route, run in runs.items()}

    print(f"In {seconds} s each alias moved {moves.done:,} times; {moves.failed} moves failed.\n")
    print("| 8 connections each | Requests | p99, ms | Versions seen | Wrong answers | Errors |")
    print("|---|--:|--:|--:|--:|--:|")
    for route, run in results.items():
        print(
            f"| `{route}` | {run.requests:,} | {run.p99_ms:.1f} | {run.distinct} | {run.wrong} "
            f"| {run.errors} |"
        )
    times = (f"{seconds * at / _SOAK_SAMPLES:g}" for at in range(len(memory)))
    print(f"\n| Second | {' | '.join(times)} |\n|---|{'--:|' * len(memory)}")
    print(f"| Resident memory, MiB | {' | '.join(f'{size / 2**20:.1f}' for size in memory)} |")


PARTS = {"throughput": _throughput, "busy": _busy, "soak": _soak}
