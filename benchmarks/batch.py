"""Batch prediction of generated rows: in as Parquet, through a job, and out as Parquet and CSV."""

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import servers
from benchmarks.arguments import parser_for

_FEATURES = ["a", "b", "c", "d"]
_TRAINING_ROWS, _CHECKED_ROWS = 5000, 5000
_ROWS_PER_FILE = 5_000_000
"""So many unpack to less than the default limit on a file."""
_GAMMA = 0.25


def main(argv: list[str]) -> None:
    parser = parser_for("batch", __doc__, ())
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--text-ids", action="store_true", help="keep a text, not a number")
    parser.add_argument("--postgresql", metavar="URL", help="an empty database; else SQLite")
    arguments = parser.parse_args(argv)
    print(
        "| Rows | Step | Time, s | Rows a second | Peak of a process, MB |\n|--:|---|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as name:
        folder, (first, second) = Path(name), sorted(os.sched_getaffinity(0))[:2]
        url = arguments.postgresql or f"sqlite:///{folder / 'svmd.db'}"
        with (
            servers.svmd(folder, database_url=url) as server,
            servers.worker(folder, url, first) as one,
        ):
            run = _Run(server, folder)
            run.train()
            run.predict(run.upload(arguments.rows // 10, arguments.text_ids), [one])
            dataset = run.upload(arguments.rows, arguments.text_ids)
            alone = run.predict(dataset, [one])
            with servers.worker(folder, url, second) as two:
                shared = run.predict(dataset, [one, two])
        # A new server, since a reader process keeps some of the memory that an upload took.
        with servers.svmd(folder, database_url=url) as server:
            for format in ("parquet", "csv"):
                _Run(server, folder).export(shared, format)
        same = "the same" if alone["sha256"] == shared["sha256"] else "NOT the same"
        print(f"\nOne worker's result and two workers' are {same}.")
        run.check()


class _Run:
    def __init__(self, server: servers.Server, folder: Path) -> None:
        self._server, self._client, self._folder = server, server.client, folder
        rows = _rows(_TRAINING_ROWS, seed=0)
        is_inner = (rows.to_numpy() ** 2).sum(axis=1) < 3.4
        self._training = rows.with_columns(y=np.where(is_inner, "inner", "outer"))

    def train(self) -> None:
        dataset = self._post("/datasets", content=self._training.write_csv())
        learner = {"C": 1, "kernel": {"gamma": _GAMMA}}
        body = {"dataset": dataset["id"], "model": "ring", "target": "y", "learner": learner}
        self._n_support = self._finish("/jobs", body)["n_support"]

    def upload(self, n_rows: int, text_ids: bool) -> dict[str, Any]:
        ids = pl.Series(np.random.default_rng(2).permutation(n_rows))
        rows = _rows(n_rows, seed=1).with_columns(id="k" + ids.cast(pl.String) if text_ids else ids)
        self._paths = []
        for number, part in enumerate(rows.iter_slices(_ROWS_PER_FILE)):
            self._paths.append(self._folder / f"in{number}.parquet")
            part.write_parquet(self._paths[-1])
        options: dict[str, str] = {}
        with _measuring(n_rows, f"Upload, {len(self._paths)} file(s)", [self._server.process]):
            for path in self._paths:
                with path.open("rb") as file:
                    dataset = self._post("/datasets", content=file, params=options)
                options = {"extends": dataset["id"]}
        return dataset

    def predict(self, dataset: dict[str, Any], workers: list[psutil.Process]) -> dict[str, Any]:
        body = {"dataset": dataset["id"], "model": "ring", "keep": ["id"], "outputs": ["decision"]}
        with _measuring(
            dataset["n_rows"], f"Predict, {len(workers)} worker(s) of one thread", workers
        ):
            return self._finish("/predictions", body)

    def export(self, dataset: dict[str, Any], format: str) -> None:
        url = f"/datasets/{dataset['id']}/export?format={format}"
        with (
            _measuring(dataset["n_rows"], f"Export as {format}", [self._server.process]),
            self._client.stream("GET", url) as reply,
            (self._folder / f"out.{format}").open("wb") as file,
        ):
            file.writelines(reply.raise_for_status().iter_bytes())

    def check(self) -> None:
        given, made = pl.read_parquet(self._paths), pl.read_parquet(self._folder / "out.parquet")
        text = pl.read_csv(self._folder / "out.csv")
        print(f"The ids are in order: {given['id'].equals(made['id'])}.", end=" ")
        print(f"The CSV file equals the Parquet file: {text.equals(made)}.")
        peer = make_pipeline(StandardScaler(), SVC(C=1, gamma=_GAMMA))
        peer.fit(self._training[_FEATURES].to_numpy(), self._training["y"].to_numpy())
        at = np.linspace(0, len(given) - 1, _CHECKED_ROWS).astype(np.int64)
        x = given[at][_FEATURES].to_numpy()
        gap = np.abs(peer.decision_function(x) - made["decision"].to_numpy()[at]).max()
        agree = np.mean(peer.predict(x) == made["prediction"].gather(at).to_numpy())
        print(
            f"The model has {self._n_support} support vectors. On {_CHECKED_ROWS} rows from all "
            f"over, {agree:.2%} of the labels are scikit-learn's, with decisions within {gap:.1g}."
        )

    def _post(self, path: str, **content: Any) -> dict[str, Any]:
        reply = self._client.post(path, **content)
        if reply.is_error:
            raise SystemExit(reply.text)
        return dict(reply.json())

    def _finish(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        job = self._post(path, json=body)
        while job["status"] in ("queued", "running"):
            job = self._client.get(f"/jobs/{job['id']}?wait=60").raise_for_status().json()
        if job["status"] != "succeeded":
            raise SystemExit(f"The job went wrong: {job}")
        return dict(job["result"])


def _rows(n_rows: int, seed: int) -> pl.DataFrame:
    cells = np.random.default_rng(seed).normal(size=(len(_FEATURES), n_rows)).round(3)
    return pl.DataFrame(dict(zip(_FEATURES, cells, strict=True)))


@contextmanager
def _measuring(n_rows: int, step: str, parents: Sequence[psutil.Process]) -> Iterator[None]:
    def family() -> list[Path]:
        members = (each for parent in parents for each in (parent, *parent.children(True)))
        return [Path(f"/proc/{each.pid}") for each in members if each.status() != "zombie"]

    for process in family():
        (process / "clear_refs").write_text("5")  # Resets its peak.
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    statuses = "".join((process / "status").read_text() for process in family())
    peak = max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024
    print(
        f"| {n_rows:,} | {step} | {seconds:.1f} | {n_rows / seconds:,.0f} | {peak:.0f} |",
        flush=True,
    )
