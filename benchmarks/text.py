"""Text beside scikit-learn's TF-IDF and LinearSVC: accuracy, time, memory and serving."""

import argparse
import csv
import gzip
import io
import os
import pickle
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import httpx
import orjson

from benchmarks import servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.load import Call

_GRID = {"C": [0.5, 1, 2, 4], "multiclass": ["ovo", "ovr"]}
_BOTH = {"words": [1, 2], "chars": [2, 5]}
_CONNECTIONS = 16


@dataclass(frozen=True)
class _Task:
    file: str
    target: str
    options: dict[str, Any]
    column: str = "text"

    def read(self, part: str = "train") -> bytes:
        data = Path(os.environ["SVMD_DATA_DIR"], "text", self.file.format(part)).read_bytes()
        return gzip.decompress(data) if self.file.endswith(".gz") else data

    def rows(self, part: str = "train") -> tuple[list[str], list[str]]:
        csv.field_size_limit(2**24)
        rows = list(csv.DictReader(io.StringIO(self.read(part).decode())))
        return [row[self.column] for row in rows], [row[self.target] for row in rows]

    def request(self, **more: Any) -> dict[str, Any]:
        encode = {self.column: {"type": "text", **self.options}}
        return {"target": self.target, "preprocess": {"encode": encode}, **more}


_SPLIT = {
    "banking77": _Task("banking77.{}.csv.gz", "category", _BOTH),
    "20news": _Task("20news.{}.csv.gz", "group", {}),
}
_SMS = _Task("sms.tsv.gz", "c1", _BOTH, "c2")
_PROMOTERS = _Task("promoters.csv", "promoter", {"words": False, "chars": [4, 4]}, "sequence")


def main(argv: list[str]) -> None:
    parser = parser_for("text", __doc__, PARTS)
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (3)")
    parser.add_argument("--seconds", type=int, default=5, help="the length of a serving run (5)")
    options = parser.parse_args(argv)
    if min(options.seconds, options.runs) < 1:
        parser.error("lengths and counts must be at least 1")
    require_data(parser)
    names = options.names or PARTS
    if "serving" in names and shutil.which("wrk") is None:
        parser.error("install wrk")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](options, Path(folder))
        print(flush=True)


def _post(client: httpx.Client, path: str, **arguments: Any) -> Any:
    return client.post(path, **arguments).raise_for_status().json()


def _upload(client: httpx.Client, data: bytes) -> str:
    return str(_post(client, "/datasets", content=data)["id"])


def _job(client: httpx.Client, path: str, spec: dict[str, Any]) -> Any:
    job = _post(client, path, json=spec, params={"wait": 600})
    if job["status"] != "succeeded":
        raise SystemExit(f"The job ended as {job['status']}: {job['error']}")
    return job["result"]


def _accuracy(options: argparse.Namespace, folder: Path) -> None:
    """Only the winner of a search on the training file sees the test file."""
    print("| Data | Chosen | Five folds | Unseen rows |\n|---|---|--:|--:|")
    with servers.svmd(folder, workers=1) as server:
        client = server.client
        for name, task in _SPLIT.items():
            spec = task.request(dataset=_upload(client, task.read()), model=name)
            best = _job(client, "/jobs", spec | {"cv": {"grid": _GRID}})["cv"]["best"]
            tested = {"dataset": _upload(client, task.read("test"))}
            scores = _post(client, f"/models/{name}/versions/1/evaluate", json=tested)["metrics"]
            chosen = "{multiclass}, C = {C}".format(**best["params"])
            row = f"| {name} | {chosen} | {best['mean']:.2%} | {scores['accuracy']:.2%} |"
            print(row, flush=True)
        for name, task, metric in (("sms", _SMS, "f1"), ("promoters", _PROMOTERS, "accuracy")):
            cv = {"metric": metric, "grid": {"C": _GRID["C"]}, "outer_folds": 5}
            spec = task.request(dataset=_upload(client, task.read()), cv=cv)
            found = _job(client, "/crossval", spec)
            best, nested = found["best"], found["nested"]["mean"]
            row = f"C = {best['params']['C']} | {best['mean']:.3f} | {nested:.3f}, nested"
            print(f"| {name}, {metric} | {row} |", flush=True)


@dataclass(frozen=True)
class _Run:
    seconds: float
    cpu_seconds: float
    idle_mib: float
    peak_mib: float


def _mib(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _measured(work: Callable[[], object], idle_mib: float) -> _Run:
    start, cpu = time.perf_counter(), time.process_time()
    work()
    return _Run(time.perf_counter() - start, time.process_time() - cpu, idle_mib, _mib("VmHWM"))


def _fit_svmd(task: _Task, multiclass: str) -> _Run:
    """In a process that is warm, as a worker is."""
    import solver
    from svmd_core.budget import Budget
    from svmd_core.limits import Limits
    from svmd_core.selection.request import TrainingRequest
    from svmd_core.tables.cells import column_from_json
    from svmd_core.tables.table import Table
    from svmd_core.versions.training import check_request, train

    solver.warm_up()
    idle, (texts, labels) = _mib("VmRSS"), task.rows()
    request = TrainingRequest.model_validate(task.request(learner={"multiclass": multiclass}))

    def fit() -> None:
        cells = {task.column: texts, task.target: labels}
        table = Table(
            len(texts), tuple(column_from_json(*each, "category") for each in cells.items())
        )
        train(check_request(request, table, Limits()), Budget(threads=solver.available_cpus))

    return _measured(fit, idle)


def _fit_peer(task: _Task, store: Path | None = None) -> _Run:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    idle, (texts, labels) = _mib("VmRSS"), task.rows()
    words = tuple(task.options.get("words", (1, 1)))
    features = TfidfVectorizer(sublinear_tf=True, ngram_range=words)
    if chars := tuple(task.options.get("chars", ())):
        of_chars = TfidfVectorizer(sublinear_tf=True, ngram_range=chars, analyzer="char_wb")
        features = make_union(features, of_chars)
    pipeline = make_pipeline(features, LinearSVC())
    run = _measured(lambda: pipeline.fit(texts, labels), idle)
    if store:
        store.write_bytes(pickle.dumps(pipeline))
    return run


def _apart(fit: Callable[..., _Run], *arguments: object) -> _Run:
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(fit, *arguments).result()


def _training(options: argparse.Namespace, folder: Path) -> None:
    print("| C = 1 | Seconds | CPU seconds | Speed | Idle, MiB | Peak, MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, task in _SPLIT.items():
        fits: dict[str, tuple[Any, ...]] = {
            "scikit-learn": (_fit_peer, task),
            "svmd, ovr": (_fit_svmd, task, "ovr"),
            "svmd, ovo": (_fit_svmd, task, "ovo"),
        }
        rounds = [{who: _apart(*fit) for who, fit in fits.items()} for _ in range(options.runs)]
        runs = {
            who: sorted((each[who] for each in rounds), key=lambda run: run.seconds)[
                len(rounds) // 2
            ]
            for who in fits
        }
        for who, run in runs.items():
            print(
                f"| {name}: {who} | {run.seconds:.2f} | {run.cpu_seconds:.2f} "
                f"| {runs['scikit-learn'].seconds / run.seconds:.1f}× | {run.idle_mib:.0f} "
                f"| {run.peak_mib:.0f} |",
                flush=True,
            )


def _over_http(options: argparse.Namespace, folder: Path) -> None:
    print("| ovr, seconds | Upload | Submit | Train and publish |\n|---|--:|--:|--:|")
    with servers.svmd(folder, workers=1) as server:
        client = server.client
        for name, task in _SPLIT.items():
            data, runs = task.read(), []
            for _ in range(1 + options.runs):
                times = [time.perf_counter()]
                spec = task.request(dataset=_upload(client, data), learner={"multiclass": "ovr"})
                times.append(time.perf_counter())
                job = _post(client, "/jobs", json=spec | {"model": name})
                times.append(time.perf_counter())
                ended = client.get(f"/jobs/{job['id']}", params={"wait": 600}).json()
                if ended["status"] != "succeeded":
                    raise SystemExit(f"The job ended as {ended['status']}: {ended['error']}")
                runs.append([b - a for a, b in pairwise([*times, time.perf_counter()])])
            # The first run waits for the worker to start.
            medians = map(statistics.median, zip(*runs[1:], strict=True))
            print(f"| {name} |", *(f"{seconds:.2f} |" for seconds in medians), flush=True)


def _serving(options: argparse.Namespace, folder: Path) -> None:
    task, rates = _SPLIT["banking77"], dict[str, float]()
    messages = sorted(task.rows("test")[0], key=len)
    message = messages[len(messages) // 2]
    tensor = {"name": "text", "datatype": "BYTES", "shape": [1], "data": [message]}
    protocol = {"inputs": [tensor], "outputs": [{"name": "predict"}]}
    print("| One banking77 message | Requests/s | p99, ms | Errors | × plain | × batched |")
    print("|---|--:|--:|--:|--:|--:|")
    rows, answers = [], set()

    def measure(name: str, call: Call) -> None:
        reply = orjson.loads(call.once())
        answers.add((reply.get("predictions") or reply["outputs"][0]["data"])[0])
        call.load(_CONNECTIONS, 1)
        runs = [call.load(_CONNECTIONS, options.seconds) for _ in range(options.runs)]
        rates[name] = statistics.median(run.rate for run in runs)
        p99 = statistics.median(run.p99_ms for run in runs)
        rows.append(f"| {name} | {rates[name]:,.0f} | {p99:.1f} | {sum(r.errors for r in runs)} |")

    _apart(_fit_peer, task, stored := folder / "pipeline.joblib")
    with servers.mlserver_of(folder, stored) as server:
        # Without these, MLServer hands the pipeline a column of bytes, which it cannot read.
        as_text = {"parameters": {"content_type": "str"}}
        body = protocol | as_text | {"inputs": [tensor | as_text]}
        for model in servers.MLSERVER_MODELS:
            measure(f"MLServer, {model}", Call(server.client, f"/v2/models/{model}/infer", body))
    peers = list(rates.values())
    with servers.svmd(folder, workers=1) as server:
        client = server.client
        spec = task.request(dataset=_upload(client, task.read()))
        for scheme in ("ovr", "ovo"):
            _job(client, "/jobs", spec | {"model": scheme, "learner": {"multiclass": scheme}})
            native = {"model": scheme, "rows": [[message]]}
            measure(f"svmd `/predict`, {scheme}", Call(client, "/predict", native))
            measure(f"svmd `/v2`, {scheme}", Call(client, f"/v2/models/{scheme}/infer", protocol))
    if len(answers) > 1:
        raise SystemExit(f"The servers disagree on {message!r}: {answers}")
    for row, rate in zip(rows, rates.values(), strict=True):
        print(row, *(f"{rate / peer:.1f} |" for peer in peers))


PARTS = {"accuracy": _accuracy, "training": _training, "http": _over_http, "serving": _serving}
