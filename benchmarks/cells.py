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

import numpy as np
import polars as pl
import psutil
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import r2_score

import solver
from benchmarks import large, servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.contenders import Setting
from benchmarks.tasks import LINEAR, MAIN
from solver.arrays import Floats, Ints
from solver.cells.partition import Partition, Rows
from solver.cells.sweep import sweep_cells

_PARTS = ("covtype", "million", "workers", "losses")
_SMALL = 100_000
_TASKS = ("magic04", "a9a", "w8a", "letter", "housing")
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
    if {"covtype", "losses"} & set(names):
        require_data(parser)
    if "losses" in names:
        _losses()
    print("| Data | Rows | Method | Cells | Accuracy | Time, s | Peak, MB |")
    print("|---|--:|---|--:|--:|--:|--:|")
    if "covtype" in names:
        _covtype()
    if "million" in names:
        _million()
    if "workers" in names:
        _workers(arguments.postgresql)


def _losses() -> None:
    """What cells cost on data that is small enough for the exact solver. No time is taken."""
    print("| Task | Rows | Exact | Cells of 8,000 | Cells of 2,000 |\n|---|--:|--:|--:|--:|")
    for name, task in ({name: MAIN[name] for name in _TASKS} | LINEAR).items():
        (x, y), setting = task.load(), task.setting
        kernel = solver.Gaussian(setting.gamma) if setting.gamma else solver.Linear()
        learner = (solver.EpsilonSVR if setting.regression else solver.CSVC)(
            kernel=kernel, C=setting.C
        )
        test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
        rows, scores = Rows.checked(learner, x[train], y[train], np.ones(len(train))), []
        for max_rows in (len(train), 8000, 2000):
            [trial] = sweep_cells([learner], Partition.of(rows, max_rows, 0), x[test], threads=2)
            assert isinstance(trial, solver.Trial)
            if setting.regression:
                scores.append(f"R² {r2_score(y[test], trial.predicted):.3f}")
            else:
                scores.append(f"{np.mean(trial.predicted == y[test]):.2%}")
        print(f"| {name} | {len(train):,} | {' | '.join(scores)} |", flush=True)
    print()


def _covtype() -> None:
    split = large.covtype()
    with _server() as server:
        run = _train(server, _upload(server, split.x, split.y), split, large.COVTYPE, "auto")
    _print("covtype", run, ", by auto")
    print(f"\nThe job takes {run.seconds / _boost('covtype', split):.2f}× boosting's time.\n")


def _million() -> None:
    split, runs = _generated(), {}
    sizes = {"cells of 8,000": {"max_rows": 8000}, "auto": "auto"}
    with _server() as server:
        for n_rows, options in ((_SMALL, sizes | {"exact": None}), (len(split.y), sizes)):
            dataset = _upload(server, split.x[:n_rows], split.y[:n_rows])
            for name, cells in options.items():
                runs[name, n_rows] = run = _train(server, dataset, split, large.GENERATED, cells)
                _print("generated", run, ", by auto" * (cells == "auto"))
    boosting = _boost("generated", split)
    for name in sizes:
        small, run = runs[name, _SMALL], runs[name, len(split.y)]
        print(
            f"\nWith {name}, the job takes {run.seconds / boosting:.2f}× boosting's time. Ten "
            f"times the rows take {run.seconds / small.seconds:.1f}× the time and "
            f"{run.megabytes / small.megabytes:.1f}× the memory."
        )
    print()


def _workers(database_url: str) -> None:
    split, runs = _generated(), []
    with _server(workers=0, database_url=database_url) as server, ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        dataset, workers = _upload(server, split.x, split.y), []
        for cpu in sorted(os.sched_getaffinity(0))[:2]:
            workers.append(stack.enter_context(servers.worker(folder, database_url, cpu)))
            cells = {"max_rows": 32_000}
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
    for each in _solvers(workers):
        Path(f"/proc/{each.pid}/clear_refs").write_text("5")  # Resets its peak.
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
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in _solvers(parents))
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
