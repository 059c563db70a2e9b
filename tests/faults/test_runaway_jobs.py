"""Jobs that would never end by themselves are stopped, say why, and leave their worker usable."""

import signal

import numpy as np
import pytest

from tests.faults.cluster import alive
from tests.faults.jobs import ENDLESS, audit, await_training, cancel, noise, start_training
from tests.service.api import eventually, refused

pytestmark = pytest.mark.slow

MOST_BYTES = 550 * 2**20


def assert_failed(job, attempts, code, mention):
    assert (job["status"], job["attempts"]) == ("failed", attempts), job
    assert job["error"]["code"] == code and mention in job["error"]["detail"], job


def test_cancel_crashes_and_limits(cluster):
    api = cluster.start(job_max_attempts=2, job_max_memory_bytes=MOST_BYTES)
    (worker,), dataset = cluster.workers, noise(api, 5000)

    job_id = start_training(api, dataset)
    solver = worker.solver
    cancel(api, job_id)
    eventually(lambda: not alive(solver), seconds=2)

    job_id = start_training(api, dataset)
    worker.solver.send_signal(signal.SIGABRT)
    await_training(api, job_id, attempt=2)
    worker.solver.kill()
    assert_failed(api.job(job_id, wait=60), 2, "attempts_exhausted", "when memory runs out")

    # Rows this wide get a kernel matrix, here of 488 MiB.
    cells = np.random.default_rng(0).integers(2, size=(8000, 129))
    wide = api.matrix(cells[:, 1:], cells[:, 0])
    refused(api.submit(wide), 422, "out_of_memory", f"{MOST_BYTES} bytes", "`learner.cells`")
    assert api.train(wide, learner={"cells": {"max_rows": 500}})["n_cells"] > 1
    # A time limit might end the fit before the matrix is full, so this job is accepted.
    assert_failed(api.run(wide, time_limit=600), 1, "out_of_memory", f"{MOST_BYTES} bytes")
    assert api.train(noise(api, 20))["version"] == 1

    worker.kill()
    cluster.add_worker(job_max_seconds=1)
    assert_failed(api.run(dataset, **ENDLESS), 1, "out_of_time", "limit of 1 seconds")
    audit(cluster, api)
