"""Random jobs under random kills, and then an audit. Short unless the --chaos options say more:

pytest -m slow tests/faults/test_chaos.py --chaos-jobs 200 --chaos-kills 50

The seed fixes the choices of jobs and victims, but not the timing.
"""

import json
import math
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

import httpx
import pytest

from tests.faults.jobs import ENDLESS, all_versions, audit, everything, noise
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow

VICTIMS = {"solver": 5, "worker": 4, "everything": 1}
SEARCH = {"folds": 5, "grid": {"C": [1, 8], "gamma": [0.3, 1]}}
STUCK_SECONDS = 90
"""Jobs are stuck once none has ended for this long."""


@dataclass(frozen=True)
class Hit:
    victim: str
    job_id: str
    lease: int
    at: float


class Chaos:
    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.accepted, self.hits, self.api_kills = [], [], 0
        self._api = api = cluster.connect()
        self._small, self._medium, self._large = noise(api, 50), noise(api, 1500), noise(api, 4000)

    def submit(self, n_jobs, kill_api=False):
        """Callers retry with their Idempotency-Key until they have an answer."""
        specs = {len(self.accepted) + number: self._random_spec() for number in range(n_jobs)}
        with ThreadPoolExecutor(n_jobs) as callers:
            ids = callers.map(self._submit_until_accepted, specs, specs.values())
            if kill_api:
                time.sleep(self.random.uniform(0.02, 0.1))
                self._kill_and_restart(self.cluster.apis)
                self.api_kills += 1
            self.accepted += ids

    def hit(self):
        """Kill until a job is hit: one that ends just before the signal does not count."""
        (victim,) = self.random.choices(list(VICTIMS), list(VICTIMS.values()))
        while True:
            worker, job_id, lease = self.random.choice(eventually(self._running, seconds=180))
            time.sleep(self.random.uniform(0, 0.2))
            solver = worker.solver
            if self._status(job_id, lease) != "running":
                continue
            hit = Hit(victim, job_id, lease, time.time())
            if victim == "solver":
                solver.kill()
                eventually(lambda hit=hit: self._status(hit.job_id, hit.lease) != "running")
            else:
                self._kill_and_restart([worker] if victim == "worker" else self.cluster.nodes)
            if self._status(job_id, lease) != "succeeded":
                return self.hits.append(hit)

    def await_the_end(self):
        unfinished = "SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')"
        fewest, since = math.inf, time.monotonic()
        while (left := self.cluster.sql(unfinished)[0][0]) and (
            time.monotonic() - since < STUCK_SECONDS
        ):
            if left < fewest:
                fewest, since = left, time.monotonic()
            time.sleep(0.2)

    def hand_overs(self):
        """Seconds from each hit until its job ran again, by the workers' logs."""
        lines = [line for line in self.cluster.logs().splitlines() if '"Job started"' in line]
        starts = [json.loads(line) for line in lines]
        for hit in self.hits:
            later = [s for s in starts if s["job_id"] == hit.job_id and s["lease"] > hit.lease]
            if later:
                yield min(datetime.fromisoformat(s["time"]).timestamp() for s in later) - hit.at

    def _random_spec(self):
        lasting = {"dataset": self._large, "time_limit": self.random.uniform(0.3, 0.8)} | ENDLESS
        kinds = [{"dataset": self._small}, lasting, {"dataset": self._medium, "cv": SEARCH}]
        (spec,) = self.random.choices(kinds, [3, 6, 1])
        return spec | {"model": f"m{self.random.randrange(5)}", "target": "y"}

    def _submit_until_accepted(self, number, spec):
        def attempt():
            url = f"{self.cluster.apis[0].url}/jobs"
            try:
                reply = self._api.post(url, json=spec, headers={"Idempotency-Key": str(number)})
            except httpx.TransportError:
                return time.sleep(0.3)
            return ok(reply, 202)["id"]

        return eventually(attempt, seconds=180)

    def _running(self):
        """The jobs in the hands of live workers. With none to come, submits another."""
        shown = "FROM jobs WHERE parent_id IS NULL AND status IN ('queued', 'running')"
        rows = self.cluster.sql(f"SELECT id, lease, status {shown} ORDER BY id")
        if not rows:
            self.submit(1)
        running = [(row.id, row.lease) for row in rows if row.status == "running"]
        held = [(w, *job) for job in running for w in self.cluster.workers if w.started(*job)]
        return held or time.sleep(0.1)

    def _status(self, job_id, lease):
        rows = self.cluster.sql(
            f"SELECT status FROM jobs WHERE id = '{job_id}' AND lease = {lease}"
        )
        return rows[0].status if rows else "handed on"

    def _kill_and_restart(self, nodes):
        for node in nodes:
            node.process.kill()
        for node in nodes:
            node.kill()
            node.launch()
        if (server := self.cluster.apis[0]) in nodes:
            server.await_ready()


def test_no_job_is_lost_duplicated_or_stuck(cluster, backend, request, capsys):
    n_jobs, n_kills, seed, stale_seconds = (
        request.config.getoption(f"chaos_{name}")
        for name in ("jobs", "kills", "seed", "stale_seconds")
    )
    cluster.start(workers=2, job_stale_seconds=stale_seconds, search_share_seconds=0.1)
    chaos = Chaos(cluster, seed)
    for number in range(n_kills):
        chaos.submit(math.ceil(n_jobs / n_kills), kill_api=number % 5 == 1)
        chaos.hit()
    chaos.await_the_end()

    api = cluster.connect()
    jobs = {job["id"]: job for job in everything(api, "/jobs")}
    statuses = Counter(job["status"] for job in jobs.values())
    versions = Counter(version["job"] for version in all_versions(api))
    without_version = [
        i for i, job in jobs.items() if job["status"] == "succeeded" and not versions[i]
    ]
    damage = {
        "lost": len(set(chaos.accepted) - set(jobs)) + len(without_version),
        "duplicated": len(set(jobs) - set(chaos.accepted)) + versions.total() - len(versions),
        "stuck": statuses["queued"] + statuses["running"],
    }
    report = damage | {
        "succeeded": statuses["succeeded"],
        "failed with a clear error": statuses["failed"],
        "kills that hit a running job": dict(Counter(hit.victim for hit in chaos.hits)),
        "further kills of the API": chaos.api_kills,
        "longest hand-over": f"{max(chaos.hand_overs()):.1f} s",
    }
    with capsys.disabled():
        print(f"\n{backend}, seed {seed}, {len(chaos.accepted)} jobs")
        print("\n".join(f"  {name}: {value}" for name, value in report.items()))
    assert damage == {"lost": 0, "duplicated": 0, "stuck": 0}
    hits = Counter(hit.job_id for hit in chaos.hits)
    for job in jobs.values():
        if job["status"] == "failed":
            assert (job["error"]["code"], job["attempts"]) == ("attempts_exhausted", 3), job
        else:
            assert job["attempts"] > hits[job["id"]], job
    audit(cluster, api)
