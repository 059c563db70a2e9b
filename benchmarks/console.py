"""How long the console's pages take, and how large they are, with many models and many columns."""

import json
import statistics
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks import servers
from benchmarks.arguments import parser_for
from benchmarks.timing import seconds_of

_ROWS, _VISITS = 60, 5


def main(argv: list[str]) -> None:
    parser = parser_for("console", __doc__, ("models", "columns"))
    parser.add_argument("--models", type=int, default=1000)
    parser.add_argument("--columns", type=int, default=20_000)
    arguments = parser.parse_args(argv)
    print("| Page | First visit, ms | Later, ms | kB |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder), workers=1) as server:
        for name in arguments.names or ("models", "columns"):
            pages = {"models": _many_models, "columns": _many_columns}[name]
            for title, visit in pages(server.client, getattr(arguments, name)).items():
                first, *later = (seconds_of(visit) for _ in range(1 + _VISITS))
                size = len(visit().raise_for_status().content) / 1000
                times = f"{1000 * first:.0f} | {1000 * statistics.median(later):.0f}"
                print(f"| {title} | {times} | {size:.0f} |", flush=True)


_Visits = Mapping[str, Callable[[], httpx.Response]]


def _many_models(http: httpx.Client, n_models: int) -> _Visits:
    _train(http, 5, "narrow")
    exported = http.get("/models/narrow/versions/1/export").content
    for number in range(n_models - 1):
        http.post(f"/models/copy-{number}/import", content=exported).raise_for_status()
    url = "/console/models"
    return {
        f"{n_models:,} models: the list": lambda: http.get(url),
        "Its last page by name": lambda: http.get(f"{url}?sort=name&page={n_models}"),
        "A search": lambda: http.get(f"{url}?q=copy+7"),
    }


def _many_columns(http: httpx.Client, n_columns: int) -> _Visits:
    dataset, version = _train(http, n_columns, "wide"), "/console/models/wide/versions/1"
    row = http.get(f"/datasets/{dataset}/rows?limit=1").json()["items"][0]
    form = {"json": json.dumps(row)}
    url = f"/console/datasets/{dataset}"
    return {
        f"{n_columns:,} columns: the dataset": lambda: http.get(url),
        "Finding columns": lambda: http.get(f"{url}?find=99"),
        "Read it differently": lambda: http.get(f"{url}/again"),
        "The list of jobs": lambda: http.get("/console/jobs"),
        "Overview": lambda: http.get(version),
        "Try it": lambda: http.get(f"{version}/try"),
        "Predict, with contributions": lambda: http.post(f"{version}/try", data=form),
        "Threshold": lambda: http.get(f"{version}/threshold"),
        "Diagnostics": lambda: http.get(f"{version}/diagnostics"),
        "Drift of the dataset": lambda: http.get(f"{version}/drift?source={dataset}"),
        "Versions": lambda: http.get("/console/models/wide/versions"),
    }


def _train(http: httpx.Client, n_columns: int, model: str) -> str:
    """Returns the id of the model's dataset."""
    x = np.random.default_rng(0).normal(size=(_ROWS, n_columns)).round(3)
    table = pl.DataFrame(x, orient="row").with_columns(label=x[:, 0] > 0).write_csv()
    dataset = str(http.post("/datasets", content=table).raise_for_status().json()["id"])
    spec = {"dataset": dataset, "model": model, "target": "label", "cv": {"folds": 3}}
    job = http.post("/jobs?wait=600", json=spec).raise_for_status().json()
    if job["status"] != "succeeded":
        raise SystemExit(f"The job has {job['status']}: {job['error']}")
    return dataset
