"""A long search is shared by workers, survives them, and leaves nothing behind."""

import signal

import numpy as np
import pytest

from tests.service.api import eventually, ok

LONG = {"target": "y", "cv": {"folds": 24, "grid": {"C": [1, 8], "gamma": [0.3, 1]}}}


def finished_parts(server):
    sql = "SELECT key, holder, holder_lease FROM search_parts WHERE result IS NOT NULL"
    return set(server.sql(sql))


def leftovers(server):
    sql = "SELECT key FROM search_parts UNION SELECT id FROM jobs WHERE parent_id IS NOT NULL"
    return server.sql(sql)


def noise(api, n_rows=3000):
    rng = np.random.default_rng(0)
    return api.matrix(rng.normal(size=(n_rows, 4)), rng.integers(2, size=n_rows))


def start(api, dataset, **spec):
    return ok(api.post("/crossval", json={"dataset": dataset} | LONG | spec), 202)["id"]


@pytest.mark.slow
def test_sharing_resuming_and_cancelling(start_server, connect):
    server = start_server(workers=2, search_share_seconds=0.2, job_stale_seconds=2)
    api = connect(server)
    dataset = noise(api)

    job_id = start(api, dataset)
    eventually(lambda: len({holder for _, holder, _ in finished_parts(server)}) == 2)
    assert [job["id"] for job in ok(api.get("/jobs"))["items"]] == [job_id]
    eventually(lambda: 0 < api.job(job_id)["progress"]["fraction"] < 1)
    undisturbed = api.job(job_id, wait=100)
    assert undisturbed["status"] == "succeeded" and leftovers(server) == []

    job_id = start(api, dataset)
    eventually(lambda: len(finished_parts(server)) >= 4)
    server.stop(signal.SIGKILL)
    before = finished_parts(server)
    api = connect(server.start())
    # A part that was done again would show its new holder.
    assert eventually(lambda: (now := finished_parts(server)) != before and now) >= before
    assert api.job(job_id, wait=100)["result"] == undisturbed["result"]

    job_id = start(api, dataset, cv={"folds": 500, "grid": LONG["cv"]["grid"]})
    eventually(lambda: len({holder for _, holder, _ in finished_parts(server)}) == 2)
    # The assistant makes way for a job.
    assert api.train(api.table(x=range(4), y="aabb"))["version"] == 1
    assert ok(api.post(f"/jobs/{job_id}/cancel"))["status"] == "cancelled"
    assert api.train(api.table(x=range(4), y="aabb"))["version"] == 1
    assert leftovers(server) == []


def test_a_short_search_stays_in_memory(start_server, connect):
    server = start_server(workers=1, search_share_seconds=600)
    # Storing a part now fails the job.
    server.sql("ALTER TABLE search_parts RENAME COLUMN task TO unusable")
    api = connect(server)
    assert len(api.crossval(noise(api, 200), **LONG)["result"]["candidates"]) == 4
