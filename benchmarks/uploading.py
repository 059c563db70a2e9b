"""CSV uploads to a real server, beside Polars' bare typed read of the same file."""

import os
import statistics
import tempfile
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from threading import Event, Thread

import numpy as np
import orjson
import polars as pl
import psutil

from benchmarks import servers
from benchmarks.arguments import parser_for
from benchmarks.timing import seconds_of

_MB = 10**6
_WARM_UP_MB = 1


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


def _wide(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    """A gene array: 22,283 measurements with four decimals for each of a few samples."""
    return pl.DataFrame(rng.normal(size=(n_rows, 22_283)).round(4), orient="row")


def _tall(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    """The cells of the wide table, in twenty columns."""
    return pl.DataFrame(rng.normal(size=(n_rows, 20)).round(4), orient="row")


TABLES = {"mixed": _mixed, "floats": _floats, "pixels": _pixels, "wide": _wide, "tall": _tall}


def main(argv: list[str]) -> None:
    parser = parser_for("uploading", __doc__, TABLES)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 30, 100])
    parser.add_argument("--repeats", type=int, default=3, help="the median time is reported")
    arguments = parser.parse_args(argv)

    print("| Table | MB | Polars, s | Upload, s | Ratio | Upload, ms per MB | Memory, MB per MB |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.names or TABLES:
        for megabytes in arguments.megabytes:
            print(_measure(name, megabytes, arguments.repeats), flush=True)


def _measure(name: str, megabytes: int, repeats: int) -> str:
    """Each size gets a new server, so that no memory is left over from another."""
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder)) as server:
        path, port = Path(folder) / "table.csv", server.port
        _upload(port, path, _write(name, _WARM_UP_MB, path))
        n_rows = _write(name, megabytes, path)
        size = path.stat().st_size / _MB
        memory = added_memory(server.process, lambda: _upload(port, path, n_rows)) / _MB
        pl.read_csv(path)
        pairs = [
            (seconds_of(lambda: pl.read_csv(path)), seconds_of(lambda: _upload(port, path, n_rows)))
            for _ in range(repeats)
        ]
    bare, upload = map(statistics.median, zip(*pairs, strict=True))
    return (
        f"| {name} | {size:.0f} | {bare:.3f} | {upload:.3f} | {upload / bare:.1f} "
        f"| {1000 * upload / size:.1f} | {memory / size:.1f} |"
    )


def _write(name: str, megabytes: int, path: Path) -> int:
    rng = np.random.default_rng(0)
    sample = TABLES[name](rng, 10 if name == "wide" else 1000)
    row_bytes = len(sample.write_csv(include_header=False)) / sample.height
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


def added_memory(server: psutil.Process, work: Callable[[], object]) -> int:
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
