"""One-row predictions beside callers that each ask too much, and the memory of an idle server."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks import servers
from benchmarks.arguments import parser_for
from benchmarks.load import Call, Result
from benchmarks.nuisances import N_CLASSES, N_FEATURES, Outcomes, pester
from service.settings import Settings

_CAP_BYTES = 2 * 10**9
_SAMPLE_SECONDS = 0.05


def idle(folder: Path, arguments: argparse.Namespace) -> None:
    """`svmd serve` at its defaults, but for a shorter wait until idle processes end."""
    print("| Idle | Processes | Anonymous, MB | Proportional (PSS), MB | Resident (RSS), MB |")
    print("|---|--:|--:|--:|--:|")
    checkout: dict[str, Any] = (
        {"checkout": arguments.checkout.resolve()} if arguments.checkout else {}
    )
    with servers.svmd(folder, workers=2, idle_process_seconds=1, **checkout) as server:
        while (folder / "server.log").read_text().count("Worker ready") < 2:
            time.sleep(0.1)
        _print_memory("just started", server.process)
        x = np.random.default_rng(0).normal(size=(200, N_FEATURES))
        _submit(server.client, _dataset(server.client, x, x[:, 0] > 0), "m", wait=600)
        Call(server.client, "/predict", {"model": "m", "rows": x[:1].tolist()}).once()
        time.sleep(4)
        _print_memory("after a job and a prediction", server.process)
    print()


def _print_memory(when: str, api: psutil.Process) -> None:
    sizes = [process.memory_full_info() for process in (api, *api.children(recursive=True))]
    for title, some in (("The API process", sizes[:1]), ("The server", sizes)):
        sums = np.sum([(size.rss - size.shared, size.pss, size.rss) for size in some], axis=0)
        print(f"| {title}, {when} | {len(some)} | {' | '.join(f'{n / 1e6:.0f}' for n in sums)} |")


def crowded(folder: Path, arguments: argparse.Namespace) -> None:
    # The limits that a server picks for itself in a container of the cap's size.
    fitted = Settings().within(_CAP_BYTES, runs_jobs=False)
    limits: dict[str, Any] = fitted.model_dump(
        include={"max_in_flight_bytes", "max_read_memory_bytes"}
    )
    with servers.svmd(folder, workers=1, **limits) as server:
        client, rng = server.client, np.random.default_rng(0)
        x = rng.normal(size=(8000, N_FEATURES))
        overlapping = _dataset(client, x, x[:, 0] * x[:, 1] + rng.normal(size=len(x)) / 2 > 0)
        _submit(client, overlapping, "two", wait=600)
        classes = [f"c{row % N_CLASSES}" for row in range(4 * N_CLASSES)]
        _submit(client, _dataset(client, x[: len(classes)], np.array(classes)), "many", wait=600)
        call = Call(client, "/predict", {"model": "two", "rows": [x[0].tolist()]})
        right = [call.once()]
        quiet = call.load(arguments.connections, arguments.seconds // 4, right)

        pipe, far_end = multiprocessing.Pipe()
        callers = multiprocessing.get_context("spawn").Process(
            target=pester, args=(server.port, overlapping, arguments.scale, far_end), daemon=True
        )
        with _capped(server.process) as peaks:
            callers.start()
            far_end.close()
            pipe.recv()
            hopeless = _submit(client, overlapping, "hopeless", wait=0, learner={"C": 1e100})
            busy = call.load(arguments.connections, arguments.seconds, right)
            pipe.send(None)
            outcomes: dict[str, Outcomes] = pipe.recv()
        job = client.get(f"/jobs/{hopeless}").raise_for_status().json()
        log = (folder / "server.log").read_text()
    _report(quiet, busy, outcomes)
    warnings = [warning["code"] for warning in (job.get("result") or {}).get("warnings", [])]
    print(f"\nThe job with C = 1e100: {job['status']}, with the warnings {warnings}.")
    print(f"Peak memory: the API process {peaks[0] / 1e6:.0f} MB, with its readers ", end="")
    print(f"{peaks[1] / 1e6:.0f} MB. Tracebacks in the log: {log.count('Traceback')}.")


def _dataset(client: httpx.Client, x: Any, y: Any) -> str:
    rows = [[*row, label] for row, label in zip(x.tolist(), y.tolist(), strict=True)]
    body = {"columns": [*(f"x{at}" for at in range(N_FEATURES)), "y"], "rows": rows}
    return str(client.post("/datasets", json=body).raise_for_status().json()["id"])


def _submit(client: httpx.Client, dataset: str, model: str, wait: int, **more: Any) -> str:
    body = {"dataset": dataset, "model": model, "target": "y"} | more
    return str(
        client.post("/jobs", json=body, params={"wait": wait}).raise_for_status().json()["id"]
    )


@contextmanager
def _capped(api: psutil.Process) -> Iterator[list[int]]:
    """Kill the API if it and its readers pass the cap. Gives its own peak, and that of the sum."""
    peaks, done = [0, 0], Event()

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            own = total = api.memory_info().rss
            for child in Path(f"/proc/{api.pid}/task").glob("*/children"):
                with suppress(OSError, psutil.Error):
                    total += sum(map(_bytes_if_reader, child.read_text().split()))
            peaks[:] = max(peaks[0], own), max(peaks[1], total)
            if total > _CAP_BYTES:
                print(f"The API and its readers took {total} bytes, so it is killed.")
                api.kill()
                return

    sampler = Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield peaks
    finally:
        done.set()
        sampler.join()


def _bytes_if_reader(pid: str) -> int:
    """Without the libraries, which it shares with the API process."""
    process = psutil.Process(int(pid))
    size = process.memory_info()
    return int(size.rss - size.shared) if "reader_process" in " ".join(process.cmdline()) else 0


def _report(quiet: Result, busy: Result, outcomes: dict[str, Outcomes]) -> None:
    print("| One row | Requests/s | p50, ms | p99, ms | p99 ratio | Errors | Wrong |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for title, run in (("Quiet", quiet), ("Beside all the callers below", busy)):
        figures = f"{run.rate:,.0f} | {run.p50_ms:.2f} | {run.p99_ms:.2f}"
        ratio = run.p99_ms / quiet.p99_ms
        print(f"| {title} | {figures} | {ratio:.1f} | {run.errors} | {run.wrong} |")
    print("\n| Caller | Replies | Median, s | Longest, s |\n|---|---|--:|--:|")
    for title, each in outcomes.items():
        counts = ", ".join(f"{n} × {outcome}" for outcome, n in sorted(each.counts.items()))
        times = " | "
        if each.seconds:
            times = f"{statistics.median(each.seconds):.2f} | {max(each.seconds):.2f}"
        print(f"| {title} | {counts} | {times} |")


PARTS = {"idle": idle, "crowded": crowded}


def main(argv: list[str]) -> None:
    parser = parser_for("overload", __doc__, PARTS)
    parser.add_argument("--seconds", type=int, default=40, help="of the crowded run (40)")
    parser.add_argument("--connections", type=int, default=16, help="that send one row (16)")
    parser.add_argument("--scale", type=float, default=1, help="of the callers' bodies (1)")
    parser.add_argument("--checkout", type=Path, help="another release's source, for `idle`")
    arguments = parser.parse_args(argv)
    for part in arguments.names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder), arguments)
