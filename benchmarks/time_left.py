"""A running job's `seconds_left`, beside the time that it then really took."""

import io
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
from sklearn.datasets import make_classification

from benchmarks import servers
from benchmarks.arguments import parser_for

JOBS: dict[str, tuple[int, dict[str, Any]]] = {
    "exact": (130_000, {}),
    "large_c": (35_000, {"learner": {"C": 100}}),
    "probability": (75_000, {"learner": {"probability": True}}),
    "cells": (500_000, {"learner": {"cells": {"max_rows": 16_000}}}),
    "folds": (55_000, {"cv": {}}),
    "grid": (11_000, {"cv": {"grid": {"C": [1, 10, 100], "gamma": [0.01, 0.05, 0.2]}}}),
}
"""The number of generated rows, and the request's fields."""


def main(argv: list[str]) -> None:
    names = parser_for("time_left", __doc__, JOBS).parse_args(argv).names
    print("| Job | Rows | Seconds | Has an estimate | Estimate ÷ truth: median | 10% to 90% |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, servers.svmd(Path(folder), workers=1) as server:
        for name in names or JOBS:
            print(f"| {name} | {JOBS[name][0]:,} | {_measure(server.client, *JOBS[name])} |")


def _measure(http: httpx.Client, n_rows: int, fields: dict[str, Any]) -> str:
    x, y = make_classification(
        n_rows, 20, n_informative=10, n_clusters_per_class=4, flip_y=0.1, random_state=1
    )
    pl.DataFrame(x).with_columns(y=y).write_parquet(file := io.BytesIO())
    dataset = http.post("/datasets", content=file.getvalue()).raise_for_status().json()["id"]
    body = {"dataset": dataset, "model": "m", "target": "y"} | fields
    job, seen = http.post("/jobs", json=body).raise_for_status().json(), []
    while job["status"] in ("queued", "running"):
        seen.append((time.monotonic(), job["progress"].get("seconds_left", np.nan)))
        time.sleep(0.25)
        job = http.get(f"/jobs/{job['id']}").raise_for_status().json()
    if job["status"] != "succeeded":
        raise SystemExit(f"The job has {job['status']}: {job['error']}")
    times, estimates = np.array(seen).T
    truths, given = time.monotonic() - times, ~np.isnan(estimates)
    figures = "– | –"
    if given.any():
        low, median, high = np.quantile((estimates / truths)[given], [0.1, 0.5, 0.9])
        figures = f"{median:.1f} | {low:.1f} to {high:.1f}"
    return f"{truths[0]:.0f} | {given.mean():.0%} of the time | {figures}"
