"""One `svmd serve` with a worker of its own is disturbed and restarted. tests/faults goes on."""

import signal

import psutil
import pytest

from tests.faults.cluster import alive
from tests.faults.jobs import (
    ENDLESS,
    assert_one_version,
    await_training,
    cancel,
    noise,
    start_training,
)
from tests.service.api import eventually, ok, refused


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def solver_of(server):
    (solver,) = (child for child in family(server) if child.ppid() != server.process.pid)
    return solver


@pytest.mark.slow
def test_a_server_outlives_its_worker_and_a_restart_resumes_jobs(start_server, connect):
    server = start_server(workers=1, demo=True, job_stale_seconds=2)
    curl = server.wait_for_log(r"curl (\S+) .* -d '(.*)'")
    api = connect(server)
    answer = api.post(curl[1], content=curl[2], headers={"Content-Type": "application/json"})
    assert ok(answer)["predictions"] == ["Gentoo"]
    version = ok(api.get("/models/penguins/versions/1"))
    before = api.predict(version, dataset=version["dataset"], outputs=["decision"])

    dataset = noise(api)
    job_id = start_training(api, dataset, time_limit=2)
    queued = ok(api.submit(dataset, wait=0.1, **ENDLESS), 202)["id"]
    refused(api.delete(f"/datasets/{dataset}"), 409, "dataset_in_use", job_id)
    for _ in range(2):
        cancel(api, queued)
    solver_of(server).parent().kill()
    await_training(api, job_id, attempt=2)

    processes = family(server)
    assert server.stop() == 0
    assert not any(map(alive, processes)) and "Traceback" not in server.log

    api = connect(server.start())
    server.wait_for_log("curl")
    assert api.predict(version, dataset=version["dataset"], outputs=["decision"]) == before
    assert ok(api.get("/models/penguins"))["n_versions"] == 1
    assert_one_version(api, job_id, attempts=2)
    assert api.job(queued)["attempts"] == 0
    ok(api.delete(f"/datasets/{dataset}"), 204)

    processes = family(server)
    server.stop(signal.SIGKILL)
    eventually(lambda: not any(map(alive, processes)), seconds=10)
