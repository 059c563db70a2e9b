"""On a busy server, short jobs and those of dead workers do not wait for long ones to end."""

import pytest

from tests.cgroups import fake_proc
from tests.faults.cluster import WorkerNode
from tests.faults.jobs import ENDLESS, audit, await_training, cancel, noise, start_training
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow

LIMIT = 2**31
IN_A_CONTAINER = (
    "import pathlib, service.cgroups as c; c.find_memory.__defaults__ = (pathlib.Path('{}'),); "
)
SET_ASIDE = ("queued", 0, "Waiting for a free worker")


def state(api, job_id):
    job = api.job(job_id)
    return job["status"], job["attempts"], job["progress"]["message"]


@pytest.mark.parametrize("backend", ["postgresql"])
def test_jobs_take_turns_beside_a_long_one(cluster, tmp_path, monkeypatch):
    # The worker finds a container's limit in files that the test writes.
    files = {"memory.max": LIMIT, "memory.current": 0, "memory.stat": "anon 0"}
    proc, cgroup = fake_proc(tmp_path, 2, "memory", "/", files), tmp_path / "cgroup"
    monkeypatch.setattr(WorkerNode, "code", IN_A_CONTAINER.format(proc) + WorkerNode.code)
    api = cluster.start(workers=1, job_turn_seconds=2, job_max_attempts=2)
    (worker,), dataset, small = cluster.workers, noise(api, 5000), noise(api, 20)

    first = start_training(api, dataset)
    second = ok(api.submit(dataset, **ENDLESS), 202)["id"]
    assert api.run(small)["status"] == "succeeded"
    assert state(api, second) == SET_ASIDE
    assert state(api, first) == ("running", 1, "Training")
    # Only the long job has an entry left in the queue.
    assert len(cluster.sql("SELECT 1 FROM workflow_status WHERE status = 'ENQUEUED'")) == 1
    # The second solver process goes when it is not needed.
    eventually(lambda: len(worker.children("solver_main")) == 1)

    # The restarted worker takes the second job before the first is known to have lost its own.
    worker.kill()
    worker.launch().await_ready()
    await_training(api, first, attempt=2)
    eventually(lambda: state(api, second) == SET_ASIDE)
    assert state(api, first) == ("running", 2, "Training")

    # When the container is nearly full, the largest process goes before the kernel kills them all.
    (cgroup / "cgroup.procs").write_text(f"{worker.process.pid}\n{worker.solver.pid}")
    (cgroup / "next").write_text(str(LIMIT - 1))
    (cgroup / "next").replace(cgroup / "memory.current")
    assert f"nearly used up its {LIMIT} bytes" in api.job(first, wait=60)["error"]["detail"]
    await_training(api, second)
    (cgroup / "next").write_text("0")
    (cgroup / "next").replace(cgroup / "memory.current")

    # A job whose neighbour ends during its turn does not keep the worker from an earlier one.
    third = ok(api.submit(dataset, **ENDLESS), 202)["id"]
    eventually(lambda: state(api, third) == SET_ASIDE)
    fourth = ok(api.submit(dataset, **ENDLESS), 202)["id"]
    eventually(lambda: api.job(fourth)["status"] == "running")
    cancel(api, second)
    await_training(api, third)
    assert state(api, fourth) == SET_ASIDE
    cancel(api, fourth)
    cancel(api, third)
    audit(cluster, api)
