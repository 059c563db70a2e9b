"""What counting traffic costs: a server's CPU time per request, with and without a reference.

Two servers share one core and are loaded at once, since a machine's speed changes from second
to second by more than the cost.
"""

import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks import servers
from benchmarks.arguments import parser_for, require_data
from benchmarks.drift import CASES, read_case
from benchmarks.load import Call
from svmd_core.budget import Budget
from svmd_core.drift.summary import sample_rows
from svmd_core.exchange.svmd_file import write_svmd_file
from svmd_core.limits import Limits
from svmd_core.pipeline.storage_format import dump_pipeline
from svmd_core.versions.description import Version
from svmd_core.versions.training import check_request, train

_NAMES = ("magic04", "adult", "sms")
_CONNECTIONS = 4
_PLAIN, _COUNTED = 1, 2


@contextmanager
def _server_on(cpu: int) -> Iterator[servers.Server]:
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder)) as server:
        for thread in server.process.threads():
            os.sched_setaffinity(thread.id, {cpu})
        yield server


def _cpu_seconds(server: servers.Server) -> float:
    processes = [server.process, *server.process.children(recursive=True)]
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def _cost(body: dict[str, object], seconds: int, server: servers.Server, version: int) -> float:
    call = Call(server.client, "/predict", body | {"version": version})
    call.once()
    before, result = _cpu_seconds(server), call.load(_CONNECTIONS, seconds)
    assert not result.errors
    return (_cpu_seconds(server) - before) / result.requests


def _measure(pair: Sequence[servers.Server], name: str, n_rounds: int, seconds: int) -> None:
    """The models are small, so that counting is as large a share as it can be."""
    table, request = read_case(name)
    known = table.take(sample_rows(table.n_rows, CASES[name].n_train))
    new = train(check_request(request, known, Limits()), Budget())
    version = Version(model=name, version=1, created_at=datetime.now(UTC), **dict(new.content))
    for pipeline in (replace(new.pipeline, summary=None), new.pipeline):
        file = write_svmd_file(version, dump_pipeline(pipeline))
        for server in pair:
            server.client.post(f"/models/{name}/import", content=file).raise_for_status()
    records = table.take(sample_rows(table.n_rows, 1000, seed=1)).records()
    rows = [[record[feature] for feature in new.pipeline.schema.names] for record in records]
    for n_rows in (1, 1000):
        cost = partial(_cost, {"model": name, "rows": rows[:n_rows]}, seconds)
        # The servers swap versions half way, so that a difference between them cancels.
        orders = [pair] * n_rounds + [pair[::-1]] * n_rounds
        with ThreadPoolExecutor(2) as pool:
            costs = [tuple(pool.map(cost, order, (_PLAIN, _COUNTED))) for order in orders]
        ratios = [counted / plain - 1 for plain, counted in costs]
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        plain = 1e6 * statistics.median(plain for plain, _ in costs)
        added = f"{statistics.mean(ratios):+.1%} ± {error:.1%}"
        print(f"| {name} | {n_rows} | {plain:,.0f} | {added} |", flush=True)


def main(arguments: list[str]) -> None:
    parser = parser_for("drift_cost", __doc__, _NAMES)
    parser.add_argument("--rounds", type=int, default=4, help="for each server as the counting one")
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args(arguments)
    require_data(parser)
    print("| Model | Rows a request | µs of CPU without counting | Added, ± its standard error |")
    print("|---|--:|--:|--:|")
    cpu = max(os.sched_getaffinity(0))
    with _server_on(cpu) as one, _server_on(cpu) as other:
        for name in options.names or _NAMES:
            _measure((one, other), name, options.rounds, options.seconds)
