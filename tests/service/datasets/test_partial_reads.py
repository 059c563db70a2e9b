"""No route but the export reads a whole dataset. The kernel counts the bytes that svmd reads."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

from tests.service.api import ok, path_of, refused

NETWORK = {"type": "rbf_network", "n_centers": 2}


def parquet(frame):
    frame.write_parquet(file := io.BytesIO(), compression="uncompressed")
    return file.getvalue()


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's counters")
def test_the_routes_read_a_small_share_of_a_large_dataset(server, api):
    x = np.random.default_rng(0).normal(size=(40_000, 64))
    content = parquet(pl.DataFrame(x).with_columns(y=x[:, 0] > 0))
    dataset = api.upload(content)["id"]
    version = api.train(dataset, learner=NETWORK, features=["column_0", "column_1"])
    asked = {"model": version["model"], "dataset": dataset, "offset": 30_000, "limit": 100}
    importance = {"dataset": dataset, "max_rows": 9, "metric": "r2"}
    routes = {
        # These two are refused by the last of their checks, so that no worker has to run them.
        "submit": lambda: api.submit(dataset, cv={"metric": "log_loss"}),
        "importance": lambda: api.post(f"{path_of(version)}/importance", json=importance),
        "rows": lambda: api.get(f"/datasets/{dataset}/rows?cursor=30000"),
        "predict": lambda: api.post("/predict", json=asked),
        "evaluate": lambda: api.post(f"{path_of(version)}/evaluate", json={"dataset": dataset}),
        "dataset page": lambda: api.get(f"/console/datasets/{dataset}?row=30000"),
        "version page": lambda: api.get(f"/console{path_of(version)}"),
        "try page": lambda: api.get(f"/console{path_of(version)}/try"),
    }
    api_process = psutil.Process(server.process.pid)
    readers = [each for each in api_process.children() if "reader" in "".join(each.cmdline())]

    def share_read(route):
        before = sum(each.io_counters().read_chars for each in [api_process, *readers])
        route()
        after = sum(each.io_counters().read_chars for each in [api_process, *readers])
        return (after - before) / x.nbytes

    statuses = [route().status_code for route in routes.values()]
    assert statuses == [422, 422] + [200] * 6
    assert ok(routes["rows"]())["items"][0]["column_63"] == x[30_000, 63]
    # Those counters do not include what comes through a socket.
    if server.settings["database_url"].startswith("sqlite"):
        shares = {name: share_read(route) for name, route in routes.items()}
        assert max(shares.values()) < 0.2, shares
        assert share_read(lambda: api.get(f"/datasets/{dataset}/export?format=parquet")) > 0.8
    ok(api.delete(f"/datasets/{dataset}"), 204)


def test_a_check_that_moves_to_a_reader_process_still_refuses_and_warns(api):
    y = np.arange(300_000) % 3
    dataset = api.upload(parquet(pl.DataFrame({"x": y % 2, "w": 1 - y, "y": y})))["id"]
    reply = api.submit(dataset, weight="w")
    refused(reply, 422, "invalid_weight", "row 2")
    assert reply.json()["column"] == "w"
    job = ok(api.submit(dataset, learner=NETWORK), 202)
    assert [warning["code"] for warning in job["warnings"]] == ["task_guessed"]
    assert api.job(job["id"], wait=60)["status"] == "succeeded"
