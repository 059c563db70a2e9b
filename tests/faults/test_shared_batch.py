"""A batch prediction is shared by workers, outlives one of them, and stays the same."""

import io

import numpy as np
import polars as pl
import pytest

from tests.faults.jobs import cancel, damage, noise
from tests.service.api import eventually, ok

pytestmark = pytest.mark.slow


def finished(cluster):
    return cluster.sql("SELECT key, holder FROM search_parts WHERE result IS NOT NULL")


@pytest.mark.parametrize("backend", ["postgresql"])
def test_workers_share_the_rows_and_may_be_killed(cluster):
    api = cluster.start(workers=2)
    version = api.train(noise(api, 8000))
    rows = np.random.default_rng(1).normal(size=(300_000, 4)).round(2)
    pl.DataFrame(rows, ["x0", "x1", "x2", "x3"], orient="row").write_parquet(file := io.BytesIO())
    body = {"dataset": api.upload(file.getvalue())["id"], "model": version["model"]}
    body |= {"outputs": ["decision"], "keep": ["x0"]}

    job_id = ok(api.post("/predictions", json=body), 202)["id"]
    owner = cluster.holder(job_id)
    eventually(lambda: finished(cluster))
    # The job's own worker is held up, so that the other one must do parts.
    solver = owner.solver
    solver.suspend()
    eventually(lambda: any(holder != job_id for _, holder in finished(cluster)))
    solver.kill()
    job = api.job(job_id, wait=100)
    assert (job["status"], job["attempts"]) == ("succeeded", 2), job
    export = api.get(f"/datasets/{job['result']['id']}/export", params={"format": "parquet"})
    made = pl.read_parquet(export.content)
    assert np.array_equal(made["x0"], rows[:, 0])
    assert made["decision"].to_numpy()[::500] == pytest.approx(
        api.decision(version, rows[::500])[:, 0]
    )

    job_id = ok(api.post("/predictions", json=body), 202)["id"]
    eventually(lambda: finished(cluster))
    cancel(api, job_id)
    assert damage(cluster) == {}
    assert len(ok(api.get("/datasets"))["items"]) == 3
