"""This checkout beside an earlier release's: both serve at once, and take turns at each measure."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks import servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.load import Call
from benchmarks.tasks import data_path
from benchmarks.timing import seconds_of
from benchmarks.uploading import TABLES

Measure = Callable[[httpx.Client], float]
"""Gives milliseconds."""

_FILES = {
    "magic04": ("dense/magic04.data.gz", "c11"),
    "adult": ("mixed/adult.data.gz", "c15"),
    "a9a": ("libsvm/a9a.gz", "label"),
    "svmguide1": ("guide/svmguide1", "label"),
}
_SERVED = ("magic04", "adult", "a9a")
_GENERATED_ROWS = {"mixed": 300_000, "floats": 75_000, "pixels": 40_000}
_CONNECTIONS = 16


def _upload(name: str, client: httpx.Client) -> str:
    # With an idempotency key, asking again gives the same dataset.
    content, key = data_path(_FILES[name][0]).read_bytes(), {"Idempotency-Key": name}
    reply = client.post("/datasets", content=content, headers=key)
    return str(reply.raise_for_status().json()["id"])


def _timed_upload(content: bytes, client: httpx.Client) -> float:
    return 1e3 * seconds_of(lambda: client.post("/datasets", content=content).raise_for_status())


def _job(name: str, fields: dict[str, Any], client: httpx.Client) -> float:
    body = {"dataset": _upload(name, client), "target": _FILES[name][1], "model": name} | fields
    started = time.perf_counter()
    job = client.post("/jobs", json=body, params={"wait": 600}).raise_for_status().json()
    if job["status"] != "succeeded":
        raise SystemExit(f"The job on {name} has {job['status']}: {job['error']}")
    return 1e3 * (time.perf_counter() - started)


def _requests(name: str, n_rows: int, tensors: bool, client: httpx.Client) -> float:
    if not client.get(f"/models/{name}").is_success:
        _job(name, {}, client)
    page = client.get(f"/datasets/{_upload(name, client)}/rows", params={"limit": n_rows})
    target = _FILES[name][1]
    rows = [{k: cell for k, cell in row.items() if k != target} for row in page.json()["items"]]
    call = Call(client, "/predict", {"model": name, "version": 1, "rows": rows})
    if tensors:
        data = [cell for row in rows for cell in row.values()]
        tensor = {"name": "x", "datatype": "FP64", "shape": [n_rows, len(rows[0])], "data": data}
        call = Call(client, f"/v2/models/{name}/versions/1/infer", {"inputs": [tensor]})
    call.once()
    if (result := call.load(_CONNECTIONS, seconds=1)).errors:
        raise SystemExit(f"{call.path} gave {result.errors} errors for {name}.")
    return 1e3 / result.rate


def _uploading() -> Iterator[tuple[str, Measure]]:
    for name in _SERVED:
        yield f"Upload {name}", partial(_timed_upload, data_path(_FILES[name][0]).read_bytes())
    for name, n_rows in _GENERATED_ROWS.items():
        content = TABLES[name](np.random.default_rng(0), n_rows).write_csv().encode()
        yield f"Upload {len(content) / 1e6:.0f} MB of {name}", partial(_timed_upload, content)


def _training() -> Iterator[tuple[str, Measure]]:
    for name in _SERVED:
        yield f"Train {name}", partial(_job, name, {})


def _searching() -> Iterator[tuple[str, Measure]]:
    for grid in ("guide", "auto"):
        fields = {"cv": {"grid": grid}, "preprocess": {"scale": "minmax"}}
        yield f"Search svmguide1, `{grid}`", partial(_job, "svmguide1", fields)


def _serving() -> Iterator[tuple[str, Measure]]:
    for name in _SERVED:
        yield f"Predict one row of {name}", partial(_requests, name, 1, False)
    yield "Predict 1,000 rows of magic04", partial(_requests, "magic04", 1000, False)
    yield "Infer one row of magic04 on `/v2`", partial(_requests, "magic04", 1, True)


PARTS = {
    "uploading": _uploading,
    "training": _training,
    "searching": _searching,
    "serving": _serving,
}


def main(argv: list[str]) -> None:
    parser = parser_for("release", __doc__, PARTS)
    parser.add_argument("--checkout", type=Path, required=True, help="the release's source")
    parser.add_argument("--runs", type=int, default=5, help="turns to take the median of (5)")
    arguments = parser.parse_args(argv)
    require_data(parser)
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        earlier = servers.svmd(folders[0], checkout=arguments.checkout.resolve(), workers=1)
        started = (earlier, servers.svmd(folders[1], workers=1))
        clients = [stack.enter_context(server).client for server in started]
        print("| Measure | Release, ms | This checkout, ms | Ratio |\n|---|--:|--:|--:|")
        for part in arguments.names or PARTS:
            for title, measure in PARTS[part]():
                # The first turn warms both servers up.
                turns = [list(map(measure, clients)) for _ in range(arguments.runs + 1)][1:]
                before, now = map(statistics.median, zip(*turns, strict=True))
                ratio = statistics.median(ours / theirs for theirs, ours in turns)
                print(f"| {title} | {before:.4g} | {now:.4g} | {ratio:.2f} |", flush=True)
