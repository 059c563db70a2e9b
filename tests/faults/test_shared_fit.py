"""A fit in cells is shared by workers, loses one part with each of them, and stays the same."""

import numpy as np
import pytest

from svmd_core.archive import Archive
from tests.faults.jobs import audit, cancel, noise
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow

LEARNER = {"C": 30, "kernel": {"gamma": 1}, "cells": {"max_rows": 1500}}
ROWS = np.random.default_rng(1).normal(size=(200, 4))


def finished(cluster):
    return set(cluster.sql("SELECT key, holder FROM search_parts WHERE result IS NOT NULL"))


def is_assisted(cluster, job_id):
    return any(holder not in (None, job_id) for _, holder in finished(cluster))


@pytest.mark.parametrize("backend", ["postgresql"])
def test_workers_share_the_cells_and_may_be_killed(cluster):
    api = cluster.start(workers=2, search_share_seconds=0, job_stale_seconds=2)
    dataset = noise(api, 40_000)

    # The assistant loses its solver.
    job_id = ok(api.submit(dataset, learner=LEARNER), 202)["id"]
    owner = cluster.holder(job_id)
    (helper,) = set(cluster.workers) - {owner}
    eventually(lambda: is_assisted(cluster, job_id))
    helper.solver.kill()
    shared = api.job(job_id, wait=100)
    assert (shared["status"], shared["attempts"]) == ("succeeded", 1), shared

    # The job's own worker is killed, and the other goes on from the stored parts.
    job_id = ok(api.submit(dataset, learner=LEARNER), 202)["id"]
    eventually(lambda: len(finished(cluster)) >= 8)
    cluster.holder(job_id).kill()
    with cluster.database.write() as connection:
        # If this part were solved again, the version would not count its steps like this.
        key, result = connection.exec_driver_sql(
            "SELECT key, result FROM search_parts WHERE result IS NOT NULL LIMIT 1"
        ).one()
        connection.exec_driver_sql(
            "UPDATE search_parts SET result = %s WHERE key = %s", (with_a_step_more(result), key)
        )
    resumed = api.job(job_id, wait=100)
    assert (resumed["status"], resumed["attempts"]) == ("succeeded", 2), resumed
    steps = [job["result"]["training"]["iterations"] for job in (shared, resumed)]
    assert steps[1] == steps[0] + 1
    assert np.array_equal(*(api.decision(job["result"], ROWS) for job in (shared, resumed)))

    job_id = ok(api.submit(dataset, learner=LEARNER), 202)["id"]
    eventually(lambda: cluster.sql("SELECT key FROM search_parts WHERE result IS NULL"))
    cancel(api, job_id)
    audit(cluster, api)


def with_a_step_more(result):
    archive = Archive.from_bytes(bytes(result))
    archive.manifest["solved"][0]["report"]["iterations"] += 1
    return archive.to_bytes()
