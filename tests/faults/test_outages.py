"""The database goes down, or its disk fills up. Nothing is restarted but the database."""

import errno
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.faults.cluster import STALE_SECONDS
from tests.faults.jobs import ENDLESS, ROW, assert_one_version, audit, noise, start_training
from tests.postgres import Postgres, find_programs
from tests.service.api import eventually, ok, refused

pytestmark = pytest.mark.slow

OUTAGE_SECONDS = 5
SETTINGS = {"admin_key": "the-admin-key", "outage_seconds": OUTAGE_SECONDS}


@pytest.fixture
def postgres():
    """One that this test alone may stop or fill."""
    if find_programs() is None:
        pytest.skip("PostgreSQL is not installed")
    own = Postgres()
    try:
        yield own.start()
    finally:
        own.remove()


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def small_disk():
    # Not under tmp_path, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory(prefix="svmd-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("a disk to fill needs the right to mount a tmpfs")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with pytest.raises(OSError) as full, (disk / "ballast").open("wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(2**20))
    assert full.value.errno == errno.ENOSPC
    yield
    (disk / "ballast").unlink()


class Caller:
    """Predicts with a stored key, through an alias that is not at the latest version."""

    def __init__(self, api):
        self._api = api
        dataset = noise(api, 20)
        for _ in range(2):
            api.train(dataset, model="live")
        ok(api.put("/models/live/aliases/production", json={"version": 1}))
        self._secret = ok(api.post("/keys", json={"scope": "predict"}), 201)["secret"]
        self.answer = ok(self.ask())
        assert self.answer["version"] == 1

    def ask(self, secret=None):
        body = {"model": "live", "rows": ROW, "outputs": ["decision"]}
        headers = {"Authorization": f"Bearer {secret or self._secret}"}
        return self._api.post("/predict", json=body, headers=headers)


def assert_unavailable(response):
    refused(response, 503, "database_unavailable")
    assert int(response.headers["Retry-After"]) > 0


def readiness(api):
    response = api.get("/health/ready")
    return response.json()["status"]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_the_database_goes_down(postgres, cluster):
    api = cluster.start(workers=2, **SETTINGS)
    caller, dataset = Caller(api), noise(api)

    blip = start_training(api, dataset, time_limit=1.5)
    postgres.stop()
    postgres.start()
    assert_one_version(api, blip, attempts=1)

    # The fit ends during the outage. The idle worker then sees a heartbeat that is long stale.
    job_id = start_training(api, dataset, time_limit=2)
    solver = cluster.holder(job_id).solver
    postgres.stop()
    down_at = time.monotonic()
    assert_unavailable(api.post("/datasets", content=b"x,y\n0,a\n"))
    assert_unavailable(api.submit(dataset))
    assert_unavailable(api.put("/models/live/aliases/production", json={"version": 2}))
    assert ok(api.get("/health/ready")) == {"status": "degraded"}
    assert ok(caller.ask()) == caller.answer
    assert caller.ask("svmd_guessed").status_code == 401

    eventually(lambda: readiness(api) == 503)
    assert time.monotonic() - down_at > OUTAGE_SECONDS - 1 > STALE_SECONDS
    assert_unavailable(api.get("/health/ready"))
    assert_unavailable(caller.ask())
    ok(api.get("/health/live"))

    eventually(lambda: solver.cpu_percent(interval=0.3) < 10)
    spent = solver.cpu_times().user
    postgres.start()
    assert ok(caller.ask()) == caller.answer
    assert_one_version(api, job_id, attempts=1)
    assert solver.cpu_times().user - spent < 0.5, "the fit was run again"
    # Both workers poll again at once, and not after a pause that grew with the outage.
    for _ in range(2):
        ok(api.submit(dataset, **ENDLESS), 202)
    eventually(lambda: len(ok(api.get("/jobs?status=running"))["items"]) == 2, seconds=2)
    eventually(lambda: readiness(api) == "ok")
    audit(cluster, api)

    postgres.stop()
    assert [node.stop() for node in cluster.nodes] == [0, 0, 0]
    assert not any(node.family() for node in cluster.nodes)


class TestOnASmallDisk:
    @pytest.fixture
    def database_url(self, request, backend, small_disk):
        if backend == "postgresql":
            return request.getfixturevalue("postgres").new_database(small_disk)
        return f"sqlite:///{small_disk / 'svmd.db'}"

    def test_the_disk_fills_up(self, cluster, small_disk):
        api = cluster.start(workers=1, **SETTINGS | {"outage_seconds": 1})
        caller, dataset = Caller(api), noise(api)
        job_id = start_training(api, dataset, time_limit=1.5)
        stored, pid = 2, cluster.workers[0].solver.pid

        def write():
            """A database has some room of its own left, which the first writes use up."""
            nonlocal stored
            response = api.post("/datasets", json={"columns": ["x"], "rows": [[text]]})
            stored += response.status_code == 201
            return response.status_code != 201 and response

        text = os.urandom(50_000).hex()
        with filled(small_disk):
            assert_unavailable(eventually(write))
            until = time.monotonic() + STALE_SECONDS + 1
            while time.monotonic() < until:
                assert_unavailable(eventually(write))
                assert ok(api.get("/health/ready")) == {"status": "degraded"}
                assert ok(caller.ask()) == caller.answer
                time.sleep(0.2)
            assert api.job(job_id)["status"] == "running"

        assert_one_version(api, job_id, attempts=1)
        assert cluster.workers[0].solver.pid == pid
        assert cluster.sql("SELECT count(*) FROM datasets") == [(stored,)]
        assert api.train(noise(api, 20))["version"] == 1
        eventually(lambda: readiness(api) == "ok")
        audit(cluster, api)

    @pytest.mark.parametrize("backend", ["sqlite"])
    def test_deleting_frees_a_full_disk(self, cluster, small_disk):
        api = cluster.start(workers=0)

        def upload():
            rows = [[os.urandom(5000).hex(), "ab"[row % 2], row] for row in range(500)]
            return api.post("/datasets", json={"columns": ["text", "y", "x"], "rows": rows})

        stored = []
        while (reply := upload()).status_code == 201:
            stored.append(reply.json()["id"])
        assert_unavailable(reply)
        assert len(stored) > 3
        job = ok(api.submit(stored[0], features=["x"]), 202)
        rows = api.rows(stored[-1])

        # Something else takes what is left, and the server has to start without any room.
        cluster.apis[0].stop()
        with filled(small_disk):
            cluster.apis[0].launch().await_ready()
            api = cluster.connect()
            ok(api.post(f"/jobs/{job['id']}/cancel"))
            for dataset in stored[:3]:
                ok(api.delete(f"/datasets/{dataset}"), 204)
            eventually(lambda: upload().status_code == 201)
            assert api.rows(stored[-1]) == rows
            assert (small_disk / "svmd.db-reserve").stat().st_size == 8 * 2**20
        assert cluster.sql("PRAGMA integrity_check") == [("ok",)]
