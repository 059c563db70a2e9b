"""Jobs with cells on a real server with its default limits, beside gradient boosting."""

import io
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import psutil
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks import large, servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import Setting
from solver.arrays import Floats, Ints

_PARTS = ("covtype", "million", "workers")
_SMALL = 100_000
_generated = cache(large.generated)


@dataclass(frozen=True)
class Run:
    seconds: float
    """From submitting the job until its version is stored."""
    megabytes: float
    """The peak of the process that held the most."""
    accuracy: float
    version: dict[str, Any]


def main(argv: list[str]) -> None:
    parser = parser_for("cells", __doc__, _PARTS)
    parser.add_argument("--postgresql", metavar="URL", help="an empty database, for `workers`")
    arguments = parser.parse_args(argv)
    names = arguments.names or _PARTS
    if "workers" in names and not arguments.postgresql:
        parser.error("`workers` needs --postgresql")
    print("| Data | Rows | Method | Cells | Accuracy | Time, s | Peak, MB |")
    print("|---|--:|---|--:|--:|--:|--:|")
    if "covtype" in names:
        require_data(parser)
        _covtype()
    if "million" in names:
        _million()
    if "workers" in names:
        _workers(arguments.postgresql)


def _covtype() -> None:
    split = large.covtype()
    with _server() as server:
        run = _train(server, _upload(server, split.x, split.y), split, large.COVTYPE, "auto")
    _print("covtype", run)
    print(f"\nThe job takes {run.seconds / _boost('covtype', split):.2f}× boosting's time.\n")


def _million() -> None:
    split = _generated()
    with _server() as server:
        dataset = _upload(server, split.x[:_SMALL], split.y[:_SMALL])
        _print("generated", small := _train(server, dataset, split, large.GENERATED, "auto"))
        _print("generated", _train(server, dataset, split, large.GENERATED, None))
        dataset = _upload(server, split.x, split.y)
        _print("generated", run := _train(server, dataset, split, large.GENERATED, "auto"))
    print(f"\nThe job takes {run.seconds / _boost('generated', split):.2f}× boosting's time.")
    print(
        f"With ten times the rows, its time grows {run.seconds / small.seconds:.1f}× "
        f"and its memory {run.megabytes / small.megabytes:.1f}×.\n"
    )


def _workers(database_url: str) -> None:
    split, runs = _generated(), []
    with _server(workers=0, database_url=database_url) as server, ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        dataset, workers = _upload(server, split.x, split.y), []
        for cpu in sorted(os.sched_getaffinity(0))[:2]:
            workers.append(stack.enter_context(servers.worker(folder, database_url, cpu)))
            cells = {"max_rows": 16_000}
            runs.append(_train(server, dataset, split, large.GENERATED, cells, *workers))
            _print("generated", runs[-1], f", {len(workers)} worker(s) of one thread")
            peaks = ", ".join(f"{_peak_megabytes([each]):.0f}" for each in workers)
            print(f"| | | Each worker's peak, MB: {peaks} |")
    objectives = {run.version["training"]["objective"] for run in runs}
    print(f"\nTwo workers are {runs[0].seconds / runs[1].seconds:.2f}× as fast as one.")
    print(f"The models are {'the same' if len(objectives) == 1 else 'NOT the same'}.\n")


@contextmanager
def _server(workers: int = 2, **settings: Any) -> Iterator[servers.Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.svmd(Path(folder), workers=workers, **settings) as server,
    ):
        while (Path(folder) / "server.log").read_text().count("Worker ready") < workers:
            time.sleep(0.1)
        yield server


def _upload(server: servers.Server, x: Floats, y: Ints) -> str:
    file = io.BytesIO()
    pl.DataFrame(x, orient="row").with_columns(y=y).write_parquet(file)
    return str(
        server.client.post("/datasets", content=file.getvalue()).raise_for_status().json()["id"]
    )


def _train(
    server: servers.Server,
    dataset: str,
    split: large.Split,
    setting: Setting,
    cells: object,
    *workers: psutil.Process,
) -> Run:
    learner = {"type": "c_svc", "C": setting.C, "kernel": {"gamma": setting.gamma}, "cells": cells}
    body = {"dataset": dataset, "model": "large", "target": "y", "learner": learner}
    body["preprocess"] = {"scale": "none"}
    client, workers = server.client, workers or (server.process,)
    for solver in _solvers(workers):
        Path(f"/proc/{solver.pid}/clear_refs").write_text("5")  # Resets its peak.
    start = time.perf_counter()
    job = client.post("/jobs", json=body).raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = client.get(f"/jobs/{job['id']}", params={"wait": 60}).raise_for_status().json()
    seconds, version = time.perf_counter() - start, job["result"]
    if job["status"] != "succeeded" or not version["training"]["converged"]:
        raise RuntimeError(f"The job went wrong: {job}")
    test = {"dataset": _upload(server, split.test_x, split.test_y)}
    reply = client.post(f"/models/large/versions/{version['version']}/evaluate", json=test)
    accuracy = reply.raise_for_status().json()["metrics"]["accuracy"]
    return Run(seconds, _peak_megabytes(workers), accuracy, version)


def _solvers(parents: Sequence[psutil.Process]) -> list[psutil.Process]:
    family = (child for parent in parents for child in parent.children(recursive=True))
    return [child for child in family if "solver_main" in " ".join(child.cmdline())]


def _peak_megabytes(parents: Sequence[psutil.Process]) -> float:
    statuses = (Path(f"/proc/{solver.pid}/status").read_text() for solver in _solvers(parents))
    return max(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) / 1024


def _boost(name: str, split: large.Split) -> float:
    start = time.perf_counter()
    model = HistGradientBoostingClassifier(random_state=0).fit(split.x, split.y)
    seconds, accuracy = time.perf_counter() - start, model.score(split.test_x, split.test_y)
    print(f"| {name} | {len(split.y):,} | Boosting | | {accuracy:.2%} | {seconds:.1f} | |")
    return seconds


def _print(name: str, run: Run, note: str = "") -> None:
    version, cells = run.version, run.version["learner"].get("cells")
    method = f"Cells of {cells['max_rows']:,}" if cells else "Exact"
    print(
        f"| {name} | {version['n_rows']:,} | {method}{note} | {version.get('n_cells', '')} "
        f"| {run.accuracy:.2%} | {run.seconds:.1f} | {run.megabytes:.0f} |",
        flush=True,
    )
