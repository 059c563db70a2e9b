"""Many categories, dates and vectors, through a started server."""

import io
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.timing import seconds_of
from benchmarks.uploading import added_memory
from svmd import Client
from svmd.results import Dataset

_MEGABYTE = 1e6


def main(argv: list[str]) -> None:
    parser = parser_for("encoding", __doc__, PARTS)
    names = parser.parse_args(argv).names or list(PARTS)
    if "calendar" in names:
        require_data(parser)
    for name in names:
        PARTS[name]()
        print()


@contextmanager
def _server() -> Iterator[tuple[Client, servers.Server]]:
    """With one warm worker."""
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.svmd(Path(folder), workers=1) as server,
        Client(str(server.client.base_url)) as client,
    ):
        few = client.datasets.create([{"x": k / 3, "y": k % 2} for k in range(20)])
        client.train(few, model="warm", target="y")
        yield client, server


def _upload(client: Client, frame: pl.DataFrame) -> Dataset:
    frame.write_parquet(file := io.BytesIO())
    file.seek(0)
    return client.datasets.upload(file)


def _one_hot() -> None:
    rng, n_rows, n_shops = np.random.default_rng(0), 110_000, 2600
    shop, x = rng.integers(n_shops, size=n_rows), rng.normal(size=(n_rows, 4))
    y = x[:, 0] + rng.normal(size=n_shops)[shop] + rng.normal(0, 0.3, n_rows) > 0
    frame = pl.DataFrame(x).with_columns(shop=pl.Series([f"s{k}" for k in shop]), y=y)
    print("| Kernel | Job, s | Added memory, MB | With the whole server, MB | Accuracy |")
    print("|---|--:|--:|--:|--:|")
    for kernel in ("linear", "rbf"):
        with _server() as (client, server):
            train, test = _upload(client, frame[:100_000]), _upload(client, frame[100_000:])
            learner = {"kernel": {"type": kernel}}
            job = partial(client.train, train, model="m", target="y", learner=learner)
            processes = [server.process, *server.process.children(recursive=True)]
            idle = sum(process.memory_full_info().pss for process in processes) / _MEGABYTE
            started = time.perf_counter()
            added = added_memory(server.process, job) / _MEGABYTE
            seconds = time.perf_counter() - started
            accuracy = client.models.evaluate("m", test).metrics["accuracy"]
        print(f"| {kernel} | {seconds:.1f} | {added:.0f} | {idle + added:.0f} | {accuracy:.3f} |")


def _calendar() -> None:
    path = Path(os.environ["SVMD_DATA_DIR"], "time/bike_hourly.csv.gz")
    frame = pl.read_csv(path, try_parse_dates=True)
    encoders: dict[str, Any] = {
        "`number`": "number",
        "`calendar`, without the trend": {"type": "calendar", "trend": False},
        "`calendar`": "calendar",
    }
    print("| `time` as | C = 1 | C = 3 | C = 10 |")
    print("|---|--:|--:|--:|")
    with _server() as (client, _):
        is_past = pl.col("time") < datetime(2012, 7, 1)
        past, future = (_upload(client, frame.filter(rows)) for rows in (is_past, ~is_past))
        for name, encoder in encoders.items():
            scores = []
            for cost in (1, 3, 10):
                learner, encode = {"type": "epsilon_svr", "C": cost}, {"time": encoder}
                client.train(
                    past,
                    model="m",
                    target="rentals",
                    learner=learner,
                    preprocess={"encode": encode},
                )
                scores.append(f"{client.models.evaluate('m', future).metrics['r2']:.3f}")
            print(f"| {name} | {' | '.join(scores)} |")


def _vectors() -> None:
    x = np.random.default_rng(0).normal(size=(10_000, 384)).astype(np.float32)
    forms = {"One vector": pl.DataFrame({"x": x}), "384 columns": pl.DataFrame(x)}
    print("| Upload of | Parquet, s | JSON Lines, s | CSV, s |")
    print("|---|--:|--:|--:|")
    with _server() as (client, _):
        for name, frame in forms.items():
            frame.write_parquet(parquet := io.BytesIO())
            numbers = pl.col(pl.Array).cast(pl.List(pl.String)).list.join(", ")
            spelt = frame.with_columns(("[" + numbers + "]").name.keep())
            files = (parquet.getvalue(), frame.write_ndjson().encode(), spelt.write_csv().encode())
            times = (min(_seconds_to_upload(client, file) for _ in range(3)) for file in files)
            print(f"| {name} | {' | '.join(f'{seconds:.2f}' for seconds in times)} |")


def _seconds_to_upload(client: Client, file: bytes) -> float:
    return seconds_of(lambda: client.datasets.upload(io.BytesIO(file)))


PARTS: dict[str, Callable[[], None]] = {
    "one_hot": _one_hot,
    "calendar": _calendar,
    "vectors": _vectors,
}
