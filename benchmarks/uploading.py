"""CSV uploads to a real server, beside Polars' bare typed read of the same file."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from threading import Event, Thread

import numpy as np
import orjson
import polars as pl
import psutil

_MB = 10**6
_WARM_UP_MB = 1
_START_SECONDS = 600


def _mixed(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    """Measurements with six decimals, one of them with gaps; counts; and two categories."""
    measurements = {f"x{at}": rng.normal(size=n_rows).round(6) for at in range(8)}
    measurements["x0"][rng.random(n_rows) < 0.02] = np.nan
    others = {
        "age": rng.integers(18, 90, n_rows),
        "income": rng.integers(0, 200_000, n_rows),
        "region": rng.choice(["north", "south", "east", "west"], n_rows),
        "y": rng.choice(["yes", "no"], n_rows),
    }
    return pl.DataFrame(measurements | others, nan_to_null=True)


def _floats(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    """Twenty columns with every digit of a float64."""
    return pl.DataFrame({f"x{at}": rng.normal(size=n_rows) for at in range(20)})


def _pixels(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    """Two hundred columns of short whole numbers: the most cells for the bytes."""
    return pl.DataFrame({f"p{at}": rng.integers(0, 256, n_rows) for at in range(200)})


TABLES = {"mixed": _mixed, "floats": _floats, "pixels": _pixels}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark uploading", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(TABLES)}")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--repeats", type=int, default=3, help="the median time is reported")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.names) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")

    print("| Table | MB | Polars, s | Upload, s | Ratio | Upload, ms per MB | Memory, MB per MB |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.names or TABLES:
        for megabytes in arguments.megabytes:
            print(_measure(name, megabytes, arguments.repeats), flush=True)


def _measure(name: str, megabytes: int, repeats: int) -> str:
    """Each size gets a new server, so that no memory is left over from another."""
    with tempfile.TemporaryDirectory() as folder, _server(Path(folder)) as (process, port):
        path = Path(folder) / "table.csv"
        _upload(port, path, _write(name, _WARM_UP_MB, path))
        n_rows = _write(name, megabytes, path)
        size = path.stat().st_size / _MB
        memory = _added_memory(process, lambda: _upload(port, path, n_rows)) / _MB
        pl.read_csv(path)
        pairs = [
            (_seconds(lambda: pl.read_csv(path)), _seconds(lambda: _upload(port, path, n_rows)))
            for _ in range(repeats)
        ]
    bare, upload = map(statistics.median, zip(*pairs, strict=True))
    return (
        f"| {name} | {size:.0f} | {bare:.3f} | {upload:.3f} | {upload / bare:.1f} "
        f"| {1000 * upload / size:.1f} | {memory / size:.1f} |"
    )


def _write(name: str, megabytes: int, path: Path) -> int:
    rng = np.random.default_rng(0)
    row_bytes = len(TABLES[name](rng, 1000).write_csv()) / 1000
    n_rows = round(megabytes * _MB / row_bytes)
    TABLES[name](rng, n_rows).write_csv(path)
    # Or the upload's commit would wait for this file to reach the disk.
    os.sync()
    return n_rows


def _upload(port: int, path: Path, n_rows: int) -> None:
    """From the first byte sent to the reply, by when the dataset is committed."""
    connection = HTTPConnection("127.0.0.1", port, blocksize=2**20)
    with path.open("rb") as file:
        connection.request("POST", "/datasets", file, {"Content-Length": str(path.stat().st_size)})
    reply = orjson.loads(connection.getresponse().read())
    connection.close()
    if reply.get("n_rows") != n_rows or reply["warnings"]:
        raise RuntimeError(f"The upload went wrong: {reply}")


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _added_memory(server: psutil.Process, work: Callable[[], None]) -> int:
    """The peak resident size of the server and its children during `work`, less that before."""
    processes, done = [server, *server.children(recursive=True)], Event()

    def resident() -> int:
        return sum(int(process.memory_info().rss) for process in processes)

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.005):
                sizes.append(resident())

    sizes, watcher = [resident()], Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(sizes) - sizes[0]


@contextmanager
def _server(folder: Path) -> Iterator[tuple[psutil.Process, int]]:
    log, database = folder / "server.log", f"sqlite:///{folder / 'svmd.db'}"
    command = ["-m", "svmd", "serve", "--port", "0", "--workers", "0", "--database", database]
    environment = {name: value for name, value in os.environ.items() if name[:5] != "SVMD_"}
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *command], env=environment, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not (ready := re.search(r"ready at http://[\d.]+:(\d+)", log.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield psutil.Process(process.pid), int(ready[1])
    finally:
        process.terminate()
        process.wait()


if __name__ == "__main__":
    main(sys.argv[1:])
