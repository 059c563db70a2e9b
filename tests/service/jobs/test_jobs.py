from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.service.api import ok, refused, unique_name


@pytest.fixture(scope="module")
def dataset(api):
    return api.table(x=[0, 1, 8, 9], y="aabb")


def test_a_job_is_accepted_then_followed(api, dataset):
    response = api.submit(dataset)
    assert ok(response, 202)["status"] in ("queued", "running", "succeeded")
    job = ok(api.get(response.headers["Location"], params={"wait": 60}))
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    assert job["progress"] == {"fraction": 1, "message": "Done"}
    times = [datetime.fromisoformat(job[f"{at}_at"]) for at in ("created", "started", "finished")]
    assert times == sorted(times) and times[0].tzinfo == UTC
    assert ok(api.get("/jobs", params={"model": job["model"]}))["items"] == [job]
    refused(api.post(f"/jobs/{job['id']}/cancel"), 409, "job_ended", "succeeded")


def test_unknown_jobs_and_bad_waits(api, dataset):
    refused(api.get("/jobs/job_none"), 404, "job_not_found", "job_none")
    refused(api.post("/jobs/job_none/cancel"), 404, "job_not_found")
    for wait in (601, -1, "nan"):
        refused(api.submit(dataset, wait=wait), 422, "invalid_request", "`wait`")


def test_concurrent_jobs_get_consecutive_versions(api, dataset):
    name = unique_name()
    with ThreadPoolExecutor(12) as pool:
        versions = pool.map(lambda _: api.train(dataset, model=name)["version"], range(12))
        assert sorted(versions) == list(range(1, 13))


def test_concurrent_retries_with_one_key_make_one_job(api, dataset):
    body = {"dataset": dataset, "model": unique_name(), "target": "y"}
    headers = {"Idempotency-Key": unique_name()}

    def post(body):
        return api.post("/jobs", json=body, headers=headers, params={"wait": 60})

    with ThreadPoolExecutor(6) as pool:
        assert len({ok(response)["id"] for response in pool.map(post, [body] * 6)}) == 1
    assert ok(api.get(f"/models/{body['model']}"))["n_versions"] == 1
    refused(post(body | {"seed": 1}), 422, "idempotency_key_reused")


def test_progress_rises_through_the_folds(api):
    rng = np.random.default_rng(0)
    noise = api.matrix(rng.normal(size=(4000, 3)), rng.integers(2, size=4000))
    spec = {"learner": {"C": 1e6}, "cv": {"folds": 2}, "time_limit": 1.8}
    job_id = ok(api.submit(noise, **spec), 202)["id"]
    seen = []
    while (job := api.job(job_id, wait=0.05))["status"] in ("queued", "running"):
        seen.append(job["progress"])
    fractions = [progress["fraction"] for progress in seen]
    assert fractions == sorted(fractions) and fractions[-1] >= 1 / 3
    assert "Cross-validating: part 2 of 2" in {progress["message"] for progress in seen}
    assert job["result"]["cv"]["best"]["status"] == "unconverged"
