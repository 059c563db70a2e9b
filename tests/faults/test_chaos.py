"""Random jobs under random harm, and then an audit. Short unless the --chaos options say more:

pytest -m slow tests/faults/test_chaos.py -k postgresql \\
    --chaos-jobs 2000 --chaos-kills 200 --chaos-workers 3

On PostgreSQL each worker has a network namespace, and is cut off now and then, and the database
crashes. The seed fixes the choices of jobs and victims, but not the timing.
"""

import math
import statistics
import time
from collections import Counter

import pytest

from tests.faults.chaos import Chaos
from tests.faults.jobs import ENDLESS, all_versions, audit, everything, noise
from tests.faults.network import Network, PostgresOnHub, can_make_namespaces
from tests.postgres import find_programs
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow

VICTIMS = [*["worker", "solver", "solver"] * 13, "everything"]
KILLS_PER_API_KILL, KILLS_PER_CUT, KILLS_PER_RESTART = 20, 8, 70


@pytest.fixture
def private_network(backend):
    if backend == "sqlite":
        yield None
        return
    if find_programs() is None or not can_make_namespaces():
        pytest.skip("this needs PostgreSQL, and the right to make network namespaces")
    with Network() as network:
        yield network


@pytest.fixture
def postgres(private_network):
    """One that this test alone may stop."""
    own = PostgresOnHub(private_network)
    try:
        yield own.start()
    finally:
        own.remove()


def test_no_job_is_lost_duplicated_or_stuck(private_network, cluster, backend, request, capsys):
    n_jobs, n_kills, n_workers, seed, stale_seconds = (
        request.config.getoption(f"chaos_{name}")
        for name in ("jobs", "kills", "workers", "seed", "stale_seconds")
    )
    network = private_network
    postgres = network and request.getfixturevalue("postgres")
    # With attempts to spare, every job must succeed.
    cluster.settings |= {"job_stale_seconds": stale_seconds, "job_max_attempts": 10 * n_kills}
    cluster.settings |= {"job_turn_seconds": 30, "search_share_seconds": 0}
    cluster.add_api()
    for _ in range(n_workers):
        if network:
            url = postgres.url_for_machines(cluster.database.url)
            cluster.add_worker(machine=network.add_machine(), database_url=url)
        else:
            cluster.add_worker()
    cluster.await_ready()
    chaos, started_at = Chaos(cluster, seed), time.monotonic()
    for number in range(n_kills):
        kill_api = number % KILLS_PER_API_KILL == 1
        chaos.submit(math.ceil(n_jobs / n_kills), kill_api)
        if network and number % KILLS_PER_RESTART == 0:
            chaos.restart(postgres)
        if network and number % KILLS_PER_CUT == 1:
            chaos.cut_off()
        chaos.kill(VICTIMS[number % len(VICTIMS)])
        # Workers assist with searches and cells only when no job is waiting.
        if number % 2 and not chaos.await_the_queue("'queued'"):
            break
    chaos.await_rejoining()
    chaos.await_the_queue()

    api = cluster.connect()
    jobs = {job["id"]: job for job in everything(api, "/jobs")}
    statuses = Counter(job["status"] for job in jobs.values())
    versions = Counter(version["job"] for version in all_versions(api))
    without_version = [i for i, j in jobs.items() if j["status"] == "succeeded" and not versions[i]]
    damage = {
        "lost": len(chaos.accepted.keys() - jobs) + len(without_version),
        "duplicated": len(jobs.keys() - chaos.accepted) + versions.total() - len(versions),
        "stuck": statuses["queued"] + statuses["running"],
        "failed": statuses["failed"],
    }
    report = damage | {
        "jobs": dict(Counter(chaos.accepted.values())),
        "assistants": len({start["job_id"] for start in chaos.all_starts()} - jobs.keys()),
        "harm to a running job": dict(Counter(hit.harm for hit in chaos.hits)),
        "of which to": dict(Counter(chaos.accepted.get(h.job_id, "assistant") for h in chaos.hits)),
        "further kills of the API": len(range(1, n_kills, KILLS_PER_API_KILL)),
        "seconds": round(time.monotonic() - started_at),
    }
    for harm in ("solver", "worker", "everything", "cut"):
        if times := list(chaos.hand_overs(harm)):
            middle = statistics.median(times)
            report[f"hand-over, {harm}"] = f"median {middle:.1f} s, longest {max(times):.1f} s"
    with capsys.disabled():
        print(f"\n{backend}, seed {seed}, {len(chaos.accepted)} jobs")
        print("\n".join(f"  {name}: {value}" for name, value in report.items()))
    assert not any(damage.values())

    kills = Counter(hit.job_id for hit in chaos.hits if hit.harm in VICTIMS)
    # Starts, not attempts: a solver that is killed while it warms up costs the job no attempt.
    starts = Counter(start["job_id"] for start in chaos.all_starts())
    assert [each for each in kills.keys() & jobs if starts[each] <= kills[each]] == []
    for kind in ("small", "search", "cells"):
        made = [jobs[i]["result"] for i, own in chaos.accepted.items() if own == kind]
        assert len({(v["n_support"], str(v["learner"])) for v in made}) == 1, kind
    audit(cluster, api)
    assert_every_worker_takes_a_job(cluster, api)


def assert_every_worker_takes_a_job(cluster, api):
    cluster.await_ready()
    dataset = noise(api, 4000)
    ids = [ok(api.submit(dataset, **ENDLESS), 202)["id"] for _ in cluster.workers]
    eventually(lambda: all(api.job(each)["status"] == "running" for each in ids))
    assert set(map(cluster.holder, ids)) == set(cluster.workers)
