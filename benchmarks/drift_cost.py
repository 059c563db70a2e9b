"""What counting traffic costs: a server's CPU time per request, with and without a reference."""

import statistics
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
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


def _cpu_seconds(server: servers.Server) -> float:
    processes = [server.process, *server.process.children(recursive=True)]
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def _measure(server: servers.Server, name: str, n_rounds: int, seconds: int) -> None:
    """The models are small, so that counting is as large a share as it can be."""
    table, request = read_case(name)
    known = table.take(sample_rows(table.n_rows, CASES[name].n_train))
    new = train(check_request(request, known, Limits()), Budget())
    version = Version(model=name, version=1, created_at=datetime.now(UTC), **dict(new.content))
    for pipeline in (replace(new.pipeline, summary=None), new.pipeline):
        file = write_svmd_file(version, dump_pipeline(pipeline))
        server.client.post(f"/models/{name}/import", content=file).raise_for_status()
    records = table.take(sample_rows(table.n_rows, 1000, seed=1)).records()
    rows = [[record[feature] for feature in new.pipeline.schema.names] for record in records]
    for n_rows in (1, 1000):
        costs: dict[int, list[float]] = {1: [], 2: []}
        for turn in range(2 * n_rounds):
            # In the order 1, 2, 2, 1, so that a trend in the machine's speed cancels.
            number = (1, 2, 2, 1)[turn % 4]
            body = {"model": name, "version": number, "rows": rows[:n_rows]}
            call = Call(server.client, "/predict", body)
            call.once()
            before, result = _cpu_seconds(server), call.load(_CONNECTIONS, seconds)
            assert not result.errors
            costs[number].append((_cpu_seconds(server) - before) / result.requests)
        ratios = [counted / plain - 1 for plain, counted in zip(*costs.values(), strict=True)]
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        plain = 1e6 * statistics.median(costs[1])
        added = f"{statistics.mean(ratios):+.1%} ± {error:.1%}"
        print(f"| {name} | {n_rows} | {plain:,.0f} | {added} |", flush=True)


def main(arguments: list[str]) -> None:
    parser = parser_for("drift_cost", __doc__, _NAMES)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args(arguments)
    require_data(parser)
    print("| Model | Rows a request | µs of CPU without counting | Added, ± its standard error |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder)) as server:
        for name in options.names or _NAMES:
            _measure(server, name, options.rounds, options.seconds)
