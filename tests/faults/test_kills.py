"""Processes are killed and frozen in the middle of a job. Stories share a start, which is dear."""

import signal
import time

import pytest

from service.storage.database import IDLE_TRANSACTION_SECONDS
from tests.faults.cluster import alive
from tests.faults.jobs import (
    ENDLESS,
    assert_one_version,
    audit,
    await_training,
    cancel,
    noise,
    start_training,
)
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow


def test_killing_a_solver_a_worker_the_api_and_everything(cluster):
    api = cluster.start(workers=1)
    dataset = noise(api)
    (worker,), (server,) = cluster.workers, cluster.apis

    # The solver; then its successors while they warm up, which is no fault of the job's.
    job_id = start_training(api, dataset)
    for _ in range(3):
        solver = worker.solver
        solver.kill()
        eventually(lambda solver=solver: not alive(solver))
    await_training(api, job_id, attempt=2)

    # The worker, while others wait: its job goes to the head of the queue.
    blocker, waiting = (ok(api.submit(dataset, **ENDLESS), 202)["id"] for _ in range(2))
    solver = worker.solver
    worker.stop(signal.SIGKILL)
    eventually(lambda: not alive(solver), seconds=2)
    worker.launch()
    eventually(lambda: api.job(job_id)["status"] == "queued" or api.job(job_id)["attempts"] == 3)
    cancel(api, blocker)
    await_training(api, job_id, attempt=3)
    assert api.job(waiting)["attempts"] == 0
    cancel(api, waiting)
    cancel(api, job_id)

    # The API: jobs do without it.
    unattended = start_training(api, dataset, time_limit=1)
    interrupted = ok(api.submit(dataset, **ENDLESS, time_limit=1.5), 202)["id"]
    queued = ok(api.submit(noise(api, 20)), 202)["id"]
    assert server.children("reader_process")
    server.kill()

    # Everything.
    eventually(lambda: worker.started(interrupted, lease=1))
    worker.kill()
    for node in cluster.nodes:
        node.launch()
    cluster.await_ready()
    api = cluster.connect()
    assert_one_version(api, unattended, attempts=1)
    assert_one_version(api, interrupted, attempts=2)
    assert_one_version(api, queued, attempts=1)
    audit(cluster, api)


def test_a_frozen_worker_wakes_after_its_job_was_handed_on(cluster, backend):
    api = cluster.start(workers=2)
    job_id = start_training(api, noise(api), time_limit=2)
    sleeper = cluster.holder(job_id)
    family = sleeper.family()
    freeze = freeze_in_a_transaction if backend == "postgresql" else freeze_between_transactions
    frozen_at = freeze(cluster.database, family, job_id)

    await_training(api, job_id, attempt=2)
    assert cluster.holder(job_id) is not sleeper
    if backend == "postgresql":
        assert time.monotonic() - frozen_at > IDLE_TRANSACTION_SECONDS - 1
    # The solver alone at first: its time is up, so it tries to publish, and nothing stops it.
    solver = sleeper.solver
    solver.resume()
    assert_one_version(api, job_id, attempts=2)
    eventually(lambda: solver.cpu_percent(interval=0.2) == 0)
    sleeper.process.send_signal(signal.SIGCONT)

    (other,) = set(cluster.workers) - {sleeper}
    other.kill()
    assert api.train(noise(api, 20))["version"] == 1
    assert_one_version(api, job_id, attempts=2)
    audit(cluster, api)


def freeze_between_transactions(database, processes, _job_id):
    """SQLite has one write lock, and no way to take it from a frozen process."""
    with database.write():
        for process in processes:
            process.suspend()
        eventually(lambda: all(process.status() == "stopped" for process in processes))
    return time.monotonic()


def freeze_in_a_transaction(database, processes, job_id):
    """Hold up a heartbeat at the job's row, freeze its worker, and let it have the row."""
    with database.write() as connection:
        connection.exec_driver_sql(f"SELECT 1 FROM jobs WHERE id = '{job_id}' FOR UPDATE")
        blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        eventually(lambda: connection.exec_driver_sql(blocked).first())
        for process in processes:
            process.suspend()
        eventually(lambda: all(process.status() == "stopped" for process in processes))
    return time.monotonic()
