"""Two servers and two workers under a burst of requests, and then told to stop."""

import signal
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx
import pytest

from tests.faults.cluster import alive
from tests.faults.jobs import (
    all_versions,
    audit,
    await_training,
    cancel,
    everything,
    noise,
    start_training,
)
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow

CSV = b"a,b,c,d,y\n0,0,0,0,low\n1,1,1,1,high\n"


def test_races_and_orderly_stops(cluster):
    cluster.add_api()
    cluster.add_api(http_workers=2)
    cluster.start(apis=0, workers=2)
    apis = [cluster.connect(0), cluster.connect(1)]
    fifty_jobs_get_fifty_versions(apis)
    retries_create_one_thing(apis)
    audit(cluster, apis[0])
    sigterm_hands_a_job_back(cluster, apis[0])
    a_dead_api_process_is_replaced_and_none_outlives_its_server(cluster.apis[1], apis[1])
    sigterm_drains_requests(cluster, apis[0])


def at_once(apis, n_calls, call):
    start = Barrier(n_calls)

    def run(number):
        start.wait()
        return call(apis[number % len(apis)])

    with ThreadPoolExecutor(n_calls) as threads:
        return list(threads.map(run, range(n_calls)))


def fifty_jobs_get_fifty_versions(apis):
    dataset = apis[0].upload(CSV)["id"]
    jobs = at_once(apis, 50, lambda api: ok(api.submit(dataset, model="shared"), 202))
    versions = [apis[0].job(job["id"], wait=60)["result"]["version"] for job in jobs]
    assert sorted(versions) == list(range(1, 51))


def retries_create_one_thing(apis):
    def create(path, status, **body):
        before = len(everything(apis[0], path))
        headers = {"Idempotency-Key": "once"}
        replies = at_once(apis, 16, lambda api: ok(api.post(path, headers=headers, **body), status))
        (created,) = {reply["id"] for reply in replies}
        assert len(everything(apis[0], path)) == before + 1
        return created

    dataset = create("/datasets", 201, content=CSV)
    job_id = create("/jobs", 202, json={"dataset": dataset, "model": "retried", "target": "y"})
    assert apis[1].job(job_id, wait=60)["status"] == "succeeded"
    assert [v["job"] for v in all_versions(apis[0]) if v["model"] == "retried"] == [job_id]


def sigterm_hands_a_job_back(cluster, api):
    job_id = start_training(api, noise(api))
    first = cluster.holder(job_id)
    # To every process at once, as a service manager does.
    for process in first.family():
        process.terminate()
    assert first.process.wait(10) == 0 and not first.family()
    (second,) = set(cluster.workers) - {first}
    await_training(api, job_id, attempt=1)
    assert cluster.holder(job_id) is second

    assert second.stop() == 0 and not second.family()
    job = api.job(job_id)
    assert (job["status"], job["attempts"]) == ("queued", 0)
    cancel(api, job_id)


def a_dead_api_process_is_replaced_and_none_outlives_its_server(server, api):
    victim, _ = server.children("http_server")
    victim.kill()
    eventually(lambda: not alive(victim) and len(server.children("http_server")) == 2)
    # Each on a new connection, so that both processes get some.
    for _ in range(12):
        ok(api.get("/health/live", headers={"Connection": "close"}))
    server.kill()


def sigterm_drains_requests(cluster, api):
    server = cluster.apis[0]

    def refuses_connections():
        try:
            api.get("/health/live", headers={"Connection": "close"})
        except httpx.TransportError as error:
            return isinstance(error, httpx.ConnectError)

    def body_that_outlasts_the_signal():
        yield CSV
        eventually(lambda: list(server.log_path.parent.glob("svmd-upload-*")))
        server.process.send_signal(signal.SIGTERM)
        eventually(refuses_connections)
        yield b"2,2,2,2,high\n"

    dataset = api.upload(body_that_outlasts_the_signal())
    assert dataset["n_rows"] == 3
    assert server.process.wait(10) == 0 and not server.family()
    assert (dataset["id"],) in cluster.sql("SELECT id FROM datasets")
