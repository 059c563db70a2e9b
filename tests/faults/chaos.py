"""Submitting random jobs to a cluster, and doing harm to it."""

import json
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from threading import Timer

import httpx
import psutil

from service.storage.database import IDLE_TRANSACTION_SECONDS
from tests.faults.jobs import ENDLESS, noise
from tests.service.api import eventually, ok

SEARCH = {"cv": {"folds": 5, "grid": {"C": [1, 8], "gamma": [0.3, 1]}}}
CELLS = {"learner": {"C": 10, "kernel": {"gamma": 1}, "cells": {"max_rows": 500}}}
MIX = ["search", "cells", "lasting", *["small"] * 17]
"""Most jobs are small, to spare the CPU."""
TARGETS = ["search", None, "cells", None, None]
"""The kind of job that each blow in turn waits for, or an assistant; None is any."""
STUCK_SECONDS = 120
"""Jobs are stuck once none has ended for this long."""


@dataclass(frozen=True)
class Hit:
    harm: str
    job_id: str
    lease: int
    at: float


class Starts:
    """The attempts that a worker has begun, from its log."""

    def __init__(self, worker):
        self._path, self._offset, self._seen = worker.log_path, 0, []

    def read(self):
        with self._path.open("rb") as log:
            log.seek(self._offset)
            lines = [line for line in log if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        self._seen += [json.loads(line) for line in lines if b'"Job started"' in line]
        return self._seen


class Chaos:
    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.accepted, self.hits = {}, []
        """The kind of each job by its id, and the harm that has struck a running job."""
        self._starts = {worker: Starts(worker) for worker in cluster.workers}
        self._cuts, self._deck = {}, []
        self._api = api = cluster.connect()
        medium, large = noise(api, 1000), noise(api, 4000)
        self._specs = {
            "small": {"dataset": noise(api, 50)},
            "lasting": {"dataset": large, "time_limit": 0.3} | ENDLESS,
            "search": {"dataset": medium} | SEARCH,
            "cells": {"dataset": large} | CELLS,
        }

    def submit(self, n_jobs, kill_api=False):
        """Callers retry with their Idempotency-Key until they have an answer."""
        while len(self._deck) < n_jobs:
            self._deck += self.random.sample(MIX, len(MIX))
        kinds, self._deck = self._deck[:n_jobs], self._deck[n_jobs:]
        self._submit(kinds, kill_api)

    def kill(self, victim):
        """`kill -9` until a job is hit: one that ends just before the signal does not count."""
        while True:
            worker, solvers, hit = self._freeze_a_job(victim)
            if victim == "solver":
                for solver in solvers:
                    solver.kill()
                eventually(lambda hit=hit: self._status(hit.job_id, hit.lease) != "running")
            else:
                self._kill_and_restart([worker] if victim == "worker" else self.cluster.nodes)
            if self._status(hit.job_id, hit.lease) != "succeeded":
                return self.hits.append(hit)

    def cut_off(self):
        """Take a busy worker off the network for a while, during which the harm goes on.

        The first cut outlasts the lease. Others may not, or may outlast the connections too.
        """
        stale = self.cluster.settings["job_stale_seconds"]
        lengths = [stale / 2, 1.5 * stale, 2 * IDLE_TRANSACTION_SECONDS]
        seconds = self.random.choice(lengths) if self._cuts else lengths[1]
        self.await_rejoining()
        worker, solvers, hit = self._freeze_a_job("cut")
        worker.machine.cut_off()
        for solver in solvers:
            solver.resume()
        self.hits.append(hit)
        self._cuts[worker] = Timer(seconds, worker.machine.rejoin)
        self._cuts[worker].start()

    def await_rejoining(self):
        for cut in self._cuts.values():
            cut.join()

    def restart(self, postgres):
        """It crashes while a job is running. A process that is just starting would give up."""
        self.cluster.await_ready()
        _, solvers, hit = self._freeze_a_job("restart")
        postgres.stop()
        for solver in solvers:
            solver.resume()
        postgres.start()
        self.hits.append(hit)

    def await_the_queue(self, statuses="'queued', 'running'"):
        """Wait until no job has those statuses, and say whether that came about."""
        unfinished = f"SELECT count(*) FROM jobs WHERE parent_id IS NULL AND status IN ({statuses})"
        fewest, since = math.inf, time.monotonic()
        while left := self.cluster.sql(unfinished)[0][0]:
            if left < fewest:
                fewest, since = left, time.monotonic()
            elif time.monotonic() - since > STUCK_SECONDS:
                return False
            time.sleep(0.1)
        return True

    def all_starts(self):
        return [start for starts in self._starts.values() for start in starts.read()]

    def hand_overs(self, *harms):
        """Seconds from each such hit until its job was started again."""
        starts = self.all_starts()
        for hit in self.hits:
            later = [s for s in starts if s["job_id"] == hit.job_id and s["lease"] > hit.lease]
            if later and hit.harm in harms:
                yield min(datetime.fromisoformat(s["time"]).timestamp() for s in later) - hit.at

    def _submit(self, kinds, kill_api=False):
        keys = range(len(self.accepted), len(self.accepted) + len(kinds))
        with ThreadPoolExecutor(4) as callers:
            ids = callers.map(self._submit_until_accepted, keys, kinds)
            if kill_api:
                time.sleep(self.random.uniform(0.02, 0.1))
                self._kill_and_restart(self.cluster.apis)
            self.accepted |= zip(ids, kinds, strict=True)

    def _submit_until_accepted(self, key, kind):
        spec = self._specs[kind] | {"model": f"m{key % 20}", "target": "y"}

        def attempt():
            url = f"{self.cluster.apis[0].url}/jobs"
            with suppress(httpx.TransportError):
                reply = self._api.post(url, json=spec, headers={"Idempotency-Key": str(key)})
                if reply.status_code != 503:
                    return ok(reply, 202)["id"]
            return time.sleep(0.3)

        return eventually(attempt, seconds=180)

    def _freeze_a_job(self, harm):
        """Stop a worker's solver at a random moment of a job, so that the harm finds it running."""
        deadline = time.monotonic() + 2 * STUCK_SECONDS
        target = TARGETS[len(self.hits) % len(TARGETS)]
        unfinished = "SELECT 1 FROM jobs WHERE status IN ('queued', 'running') LIMIT 1"
        while time.monotonic() < deadline:
            if not self.cluster.sql(unfinished):
                self._submit([target or "lasting"])
            time.sleep(self.random.uniform(0, 0.1))
            worker = self.random.choice(self.cluster.workers)
            is_cut_off = worker in self._cuts and self._cuts[worker].is_alive()
            if is_cut_off or not (starts := self._starts[worker].read()):
                continue
            job_id, lease = starts[-1]["job_id"], starts[-1]["lease"]
            if target and self.accepted.get(job_id, target) != target:
                continue
            if starts[-1]["pid"] != worker.process.pid or self._status(job_id, lease) != "running":
                continue
            with suppress(psutil.NoSuchProcess):
                solvers = worker.children("solver_main")
                for solver in solvers:
                    solver.suspend()
                if solvers and self._status(job_id, lease) == "running":
                    return worker, solvers, Hit(harm, job_id, lease, time.time())
                for solver in solvers:
                    solver.resume()
        raise AssertionError("no worker runs a job any more")

    def _status(self, job_id, lease):
        rows = self.cluster.sql(
            f"SELECT status FROM jobs WHERE id = '{job_id}' AND lease = {lease}"
        )
        return rows[0].status if rows else "handed on"

    def _kill_and_restart(self, nodes):
        if self._cuts.keys() & set(nodes):
            self.await_rejoining()
        families = [psutil.Process(node.process.pid).children() for node in nodes]
        for node in nodes:
            node.process.kill()
        for node, family in zip(nodes, families, strict=True):
            # A frozen solver must run to see that its worker has gone.
            for child in family:
                with suppress(psutil.NoSuchProcess):
                    child.resume()
            node.kill()
            node.launch()
        if (server := self.cluster.apis[0]) in nodes:
            server.await_ready()
