"""Real processes are cancelled, killed and restarted in the middle of a job."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from tests.service.api import eventually, ok, refused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")

ENDLESS = {"learner": {"C": 1e6, "kernel": {"gamma": 1}}}


def children(pid):
    parents = {int(path.name): status(path.name)[1] for path in Path("/proc").glob("[0-9]*")}
    return [child for child, parent in parents.items() if parent == pid and alive(child)]


def status(pid):
    """The state and the parent of a process."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "gone", None
    return state, int(parent)


def alive(pid):
    return status(pid)[0] not in ("gone", "Z")


def worker_and_solver(server):
    (worker,) = children(server.process.pid)
    (solver,) = children(worker)
    return worker, solver


def noise(api):
    rng = np.random.default_rng(0)
    return api.matrix(rng.normal(size=(20_000, 4)), rng.integers(2, size=20_000))


def training(api, job_id, attempt=1):
    job = api.job(job_id)
    return (job["attempts"], job["progress"]["message"]) == (attempt, "Training")


def start_training(api, dataset, **spec):
    job_id = ok(api.submit(dataset, **ENDLESS, **spec), 202)["id"]
    eventually(lambda: training(api, job_id))
    return job_id


def test_cancel_frees_the_cpu_and_crashes_are_capped(start_server, connect):
    server = start_server(workers=1, job_max_attempts=2)
    api = connect(server)
    dataset = noise(api)
    running = start_training(api, dataset)
    queued = ok(api.submit(dataset, wait=0.1, **ENDLESS), 202)["id"]
    refused(api.delete(f"/datasets/{dataset}"), 409, "dataset_in_use", running)
    assert ok(api.get("/health/ready")) == {"status": "ok"}

    _, solver = worker_and_solver(server)
    for job_id in (queued, running, running):
        assert ok(api.post(f"/jobs/{job_id}/cancel"))["status"] == "cancelled"
    eventually(lambda: not alive(solver), seconds=2)

    crashing = start_training(api, dataset)
    for attempt in (1, 2):
        eventually(lambda attempt=attempt: training(api, crashing, attempt))
        os.kill(worker_and_solver(server)[1], signal.SIGKILL)
    job = api.job(crashing, wait=30)
    assert (job["status"], job["attempts"]) == ("failed", 2)
    assert job["error"]["code"] == "attempts_exhausted" and "memory" in job["error"]["detail"]
    assert api.job(queued)["attempts"] == 0
    assert ok(api.get("/models"))["items"] == []
    ok(api.delete(f"/datasets/{dataset}"), 204)


def test_a_killed_workers_job_ends_with_one_version(start_server, connect):
    server = start_server(workers=1, job_stale_seconds=1.5)
    api = connect(server)
    job_id = start_training(api, noise(api), model="m", time_limit=2)
    worker, solver = worker_and_solver(server)
    os.kill(worker, signal.SIGKILL)
    eventually(lambda: not alive(solver), seconds=2)
    job = api.job(job_id, wait=60)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert ok(api.get("/models/m/versions"))["items"] == [job["result"]]


def test_a_restart_keeps_models_and_resumes_jobs(start_server, connect):
    server = start_server(workers=1, demo=True)
    curl = server.wait_for_log(r"curl (\S+) .* -d '(.*)'")
    api = connect(server)
    answer = api.post(curl[1], content=curl[2], headers={"Content-Type": "application/json"})
    assert ok(answer)["predictions"] == ["Gentoo"]
    version = ok(api.get("/models/penguins/versions/1"))
    before = api.predict(version, dataset=version["dataset"], outputs=["decision"])

    job_id = start_training(api, noise(api), time_limit=2)
    processes = worker_and_solver(server)
    assert server.stop() == 0
    assert not any(map(alive, processes)) and "Traceback" not in server.log

    api = connect(server.start())
    server.wait_for_log("curl")
    assert api.predict(version, dataset=version["dataset"], outputs=["decision"]) == before
    assert ok(api.get("/models/penguins"))["n_versions"] == 1
    job = api.job(job_id, wait=60)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)

    processes = worker_and_solver(server)
    server.stop(signal.SIGKILL)
    eventually(lambda: not any(map(alive, processes)), seconds=10)


def test_a_separate_worker_finds_a_job_that_was_dequeued_and_lost(start_server, connect):
    server = start_server(workers=0, job_stale_seconds=1)
    api = connect(server)
    started = time.monotonic()
    job = ok(api.submit(api.table(x=[0, 1], y="ab"), wait=0.3), 202)
    assert job["status"] == "queued" and time.monotonic() - started >= 0.3
    # What a worker leaves behind if it dies between taking a job and claiming it.
    server.sql("UPDATE workflow_status SET status = 'PENDING', executor_id = 'gone'")

    code = "from service.server import Settings, run_worker; run_worker(Settings())"
    with subprocess.Popen([sys.executable, "-c", code], env=server.environment) as worker:
        try:
            job = api.job(job["id"], wait=60)
        finally:
            worker.send_signal(signal.SIGINT)
    assert (job["status"], job["attempts"], worker.returncode) == ("succeeded", 1, 0)
