"""Two servers on one database, the first with two API processes: they agree, and count right."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import psutil
import pytest

from tests.service.api import Api, bearer, eventually, ok, refused, unique_name

ADMIN = "the-admin-key"
# Each request takes a new connection, so that both of the first server's processes get some.
CLOSE = {"Connection": "close"}


@pytest.fixture(scope="module")
def servers(start_module_server):
    first = start_module_server(workers=1, http_workers=2, admin_key=ADMIN, log_level="debug")
    url = first.settings["database_url"]
    return first, start_module_server(workers=0, admin_key=ADMIN, database_url=url)


@pytest.fixture(scope="module")
def here(servers):
    with Api(servers[0].url, ADMIN) as client:
        client.headers.update(CLOSE)
        yield client


@pytest.fixture(scope="module")
def there(servers):
    with Api(servers[1].url, ADMIN) as client:
        yield client


def log_lines(server):
    return [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]


def train_saying(api, name, label):
    """A version that predicts `label` for the row [1]."""
    return api.train(api.table(x=[0, 1], y=["-", label]), model=name)


def answer(api, name, **fields):
    return api.post("/predict", json={"model": name, "rows": [[1]]} | fields)


def test_a_change_is_seen_at_once_where_it_was_made_and_soon_elsewhere(here, there):
    name = unique_name()
    train_saying(there, name, "v1")

    def seen(version):
        assert ok(answer(there, name))["version"] == version
        time.sleep(1)
        assert {ok(answer(here, name))["version"] for _ in range(8)} == {version}

    assert {ok(answer(here, name))["version"] for _ in range(8)} == {1}
    assert ok(answer(there, name))["version"] == 1
    train_saying(there, name, "v2")
    seen(2)
    ok(there.put(f"/models/{name}/aliases/production", json={"version": 1, "force": True}))
    ok(there.delete(f"/models/{name}/versions/2"), 204)
    refused(answer(there, name, version=2), 404, "version_not_found")
    seen(1)
    refused(answer(here, name, version=2), 404, "version_not_found")


def test_no_request_fails_while_versions_come_and_go(here, there):
    name, done = unique_name(), Event()
    for number in range(1, 7):
        train_saying(there, name, f"v{number}")
    ok(there.put(f"/models/{name}/aliases/production", json={"version": 1, "force": True}))

    def keep_asking():
        replies = []
        while not done.is_set():
            replies.append(ok(answer(here, name)))
        return replies

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for number in range(2, 7):
                ok(
                    there.put(
                        f"/models/{name}/aliases/production",
                        json={"version": number, "force": True},
                    )
                )
                ok(there.delete(f"/models/{name}/versions/{number - 1}"), 204)
                time.sleep(0.15)
        finally:
            done.set()
    replies = [reply for asker in askers for reply in asker.result()]
    assert len({reply["version"] for reply in replies}) > 1
    assert all(reply["predictions"] == [f"v{reply['version']}"] for reply in replies)


def test_a_cold_version_is_loaded_once_however_many_ask(here, there):
    version = train_saying(here, unique_name(), "v1")
    before = there.metric("svmd_model_loads_total")
    references = [None, 1, "1", "latest"] * 8
    with ThreadPoolExecutor(32) as pool:
        for reply in pool.map(lambda v: answer(there, version["model"], version=v), references):
            ok(reply)
    assert there.metric("svmd_model_loads_total") == before + 1


def test_a_key_works_everywhere_at_once_and_is_revoked_everywhere_soon(here, there):
    key = ok(there.post("/keys", json={"scope": "train"}), 201)
    for _ in range(6):
        ok(here.get("/models", headers=bearer(key["secret"])))
    ok(there.delete(f"/keys/{key['id']}"), 204)
    refused(there.get("/models", headers=bearer(key["secret"])), 401, "unauthenticated")
    time.sleep(1)
    refused(here.get("/models", headers=bearer(key["secret"])), 401, "unauthenticated")


def test_metrics_add_up_across_processes(servers, here, there):
    succeeded = here.metric("svmd_jobs_ended_total", status="succeeded")
    name = train_saying(there, unique_name(), "v1")["model"]
    assert here.run(there.table(x=[1, 1], y="ab"), learner={"type": "hard_margin"})["error"]
    asked = {"method": "POST", "route": "/predict"}
    requests = here.metric("svmd_http_requests_total", **asked, status="200")
    timed = here.metric("svmd_http_request_duration_seconds_count", **asked)
    for _ in range(30):
        ok(answer(here, name, rows=[[1], [0], [1]]))

    eventually(
        lambda: here.metric("svmd_http_requests_total", **asked, status="200") == requests + 30
    )
    assert here.metric("svmd_http_request_duration_seconds_count", **asked) == timed + 30
    assert here.metric("svmd_predicted_rows_total", model=name) == 90
    assert there.metric("svmd_predicted_rows_total", model=name) == 0
    predictors = {line["pid"] for line in log_lines(servers[0]) if line.get("route") == "/predict"}
    assert len(predictors) == 2
    for api in here, there:
        assert api.metric("svmd_jobs_ended_total", status="succeeded") == succeeded + 1
        assert api.metric("svmd_jobs_ended_total", status="failed") == 1
        assert (api.metric("svmd_workers_live"), api.metric("svmd_api_processes_live")) == (1, 3)


def test_logs_tie_a_request_to_its_job_and_hold_no_data_or_keys(servers, here):
    dataset = here.table(confidential_column=[0, 1], y=["confidential-a", "confidential-b"])
    body = {"dataset": dataset, "model": unique_name(), "target": "y"}
    response = here.post("/jobs?wait=60", json=body, headers={"X-Request-ID": "trace-17"})
    assert response.headers["x-request-id"] == "trace-17"
    refused(answer(here, body["model"], rows=[["confidential"]]), 422, "invalid_value")
    unusable = here.get("/confidential?q=confidential", headers={"X-Request-ID": "a b"})
    own_id = unusable.headers["x-request-id"]

    eventually(lambda: any(line.get("request_id") == own_id for line in log_lines(servers[0])))
    of_job = [line for line in log_lines(servers[0]) if line.get("job_id") == ok(response)["id"]]
    assert [line["message"] for line in of_job] == ["Job queued", "Job started", "Job succeeded"]
    assert of_job[0]["request_id"] == "trace-17" and own_id != "a b"
    assert "confidential" not in servers[0].log + here.get("/metrics").text
    assert ADMIN not in servers[0].log


def test_callers_do_not_wait_for_a_dead_api_process(servers, here):
    parent = psutil.Process(servers[0].process.pid)

    def listening():
        return [
            process
            for process in (parent, *parent.children())
            if any(found.status == psutil.CONN_LISTEN for found in process.net_connections())
        ]

    victim, _ = listening()
    parent.suspend()  # So that only the survivor can answer.
    try:
        victim.kill()
        eventually(lambda: victim.status() == psutil.STATUS_ZOMBIE and victim.num_threads() == 1)
        for _ in range(20):
            ok(here.get("/health/ready"))
    finally:
        parent.resume()
    eventually(lambda: not victim.is_running() and len(listening()) == 2)
