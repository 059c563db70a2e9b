"""The memory and time that each route takes on a large dataset. Linux only."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks import servers
from benchmarks.arguments import parser_for
from benchmarks.uploading import TABLES as NUMBERS

_MB = 10**6

Route = Callable[[httpx.Client, str, str], httpx.Response]
"""Takes the dataset's id, and the name of a model that was trained on it."""


def _labelled(rng: np.random.Generator, table: pl.DataFrame) -> bytes:
    return table.with_columns(label=rng.choice(["a", "b"], table.height)).write_csv().encode()


def _numbers(name: str) -> Callable[[np.random.Generator, int], bytes]:
    return lambda rng, n_rows: _labelled(rng, NUMBERS[name](rng, n_rows))


def _text(rng: np.random.Generator, n_rows: int) -> bytes:
    words = np.array([f"word{number}" for number in range(5000)])
    texts = [" ".join(row) for row in words[rng.zipf(1.3, (n_rows, 100)) % len(words)].tolist()]
    return _labelled(rng, pl.DataFrame({"text": texts}))


def _vectors(rng: np.random.Generator, n_rows: int) -> bytes:
    cells = [str(row) for row in rng.normal(size=(n_rows, 384)).round(5).tolist()]
    return _labelled(rng, pl.DataFrame({"embedding": cells}))


def _sparse(rng: np.random.Generator, n_rows: int) -> bytes:
    indices = rng.integers(1, 200, (n_rows, 50)).cumsum(axis=1).tolist()
    rows = zip(indices, rng.random((n_rows, 50)).round(4).tolist(), strict=True)
    pairs = (" ".join(map("{}:{}".format, *row)) for row in rows)
    return "\n".join(f"{number % 2} {row}" for number, row in enumerate(pairs)).encode()


TABLES = {name: _numbers(name) for name in ("mixed", "pixels", "wide")}
TABLES |= {"text": _text, "vectors": _vectors, "sparse": _sparse}


def _spec(dataset: str, model: str) -> dict[str, object]:
    """A small model, so that its own memory does not count."""
    learner = {"type": "rbf_network", "n_centers": 2}
    return {"dataset": dataset, "model": model, "target": "label", "learner": learner}


ROUTES: dict[str, Route] = {
    "Submit a job": lambda http, id, model: http.post("/jobs", json=_spec(id, model)),
    "Submit with `cv`": lambda http, id, model: http.post(
        "/jobs", json=_spec(id, model) | {"cv": {}}
    ),
    "Submit `importance`": lambda http, id, model: http.post(
        f"/models/{model}/versions/1/importance", json={"dataset": id}
    ),
    "List 10 rows": lambda http, id, _: http.get(f"/datasets/{id}/rows?cursor=10&limit=10"),
    "Predict 100 rows": lambda http, id, model: http.post(
        "/predict", json={"model": model, "dataset": id, "offset": 10, "limit": 100}
    ),
    "The dataset's page": lambda http, id, _: http.get(f"/console/datasets/{id}"),
    "The version's page": lambda http, _, model: http.get(f"/console/models/{model}/versions/1"),
    "Evaluate": lambda http, id, model: http.post(
        f"/models/{model}/versions/1/evaluate", json={"dataset": id}
    ),
}


def main(argv: list[str]) -> None:
    parser = parser_for("datasets", __doc__, TABLES)
    parser.add_argument("--megabytes", type=int, default=64)
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1])
    arguments = parser.parse_args(argv)
    print("| Table | Route | API, MB | Reader process, MB | Seconds |")
    print("|---|---|---|---|---|")
    for name in arguments.names or TABLES:
        with tempfile.TemporaryDirectory() as folder:
            _measure(name, arguments.megabytes, Path(folder), arguments.checkout)


def _measure(name: str, megabytes: int, folder: Path, checkout: Path) -> None:
    rng = np.random.default_rng(0)
    small = TABLES[name](rng, 50)
    n_rows = 50 * megabytes * _MB // len(small.partition(b"\n")[2])
    with servers.svmd(folder, checkout=checkout, workers=1) as server:
        few = _store_and_train(server.client, small, "small")
        many = _store_and_train(server.client, TABLES[name](rng, n_rows), "large")
    export = f"export?format={'libsvm' if name == 'sparse' else 'csv'}"
    routes = ROUTES | {"Export": lambda http, id, _: http.get(f"/datasets/{id}/{export}")}
    # A new server, which has never held the upload. Each peak is counted from its idle size.
    with servers.svmd(folder, checkout=checkout) as server:
        server.client.post("/datasets", content=b"x\n" + b"1\n" * _MB).raise_for_status()
        for route in routes.values():
            route(server.client, few, "small").raise_for_status()
        processes = [server.process, *server.process.children()]
        idle = [process.memory_info().rss for process in processes]
        for title, route in routes.items():
            for process in processes:
                Path(f"/proc/{process.pid}/clear_refs").write_text("5")
            started = time.perf_counter()
            route(server.client, many, "large").raise_for_status()
            seconds = time.perf_counter() - started
            api, *readers = (max(0, _peak(p) - n) for p, n in zip(processes, idle, strict=True))
            figures = f"{api / _MB:.0f} | {sum(readers) / _MB:.0f} | {seconds:.2f}"
            print(f"| {name} | {title} | {figures} |", flush=True)


def _store_and_train(http: httpx.Client, content: bytes, model: str) -> str:
    dataset = str(http.post("/datasets", content=content).raise_for_status().json()["id"])
    job = http.post("/jobs?wait=600", json=_spec(dataset, model)).raise_for_status().json()
    if job["status"] != "succeeded":
        raise SystemExit(f"The job has {job['status']}: {job['error']}")
    return dataset


def _peak(process: psutil.Process) -> int:
    """The largest resident size since `clear_refs`."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])
