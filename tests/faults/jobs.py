"""Jobs that last long enough to be disturbed, and what the database must hold afterwards."""

import numpy as np

from tests.service.api import eventually, ok, path_of

ENDLESS = {"learner": {"C": 1e6, "kernel": {"gamma": 1}}}
ROW = [[0.0, 0.0, 0.0, 0.0]]

_DAMAGE = {
    "blobs without an owner": """SELECT blob_id FROM blob_chunks
        EXCEPT SELECT blob_id FROM versions EXCEPT SELECT blob_id FROM datasets
        EXCEPT SELECT id FROM removals""",
    "owners without a blob": """SELECT blob_id FROM versions UNION SELECT blob_id FROM datasets
        EXCEPT SELECT blob_id FROM blob_chunks""",
    "gaps in version numbers": """SELECT name FROM models
        WHERE last_version <> (SELECT count(*) FROM versions WHERE model = name)""",
    "leftover parts and assistants": """SELECT job_id FROM search_parts
        UNION SELECT id FROM jobs WHERE parent_id IS NOT NULL""",
}


def noise(api, n_rows=20_000):
    """At the default size, the upload goes through a reader process."""
    rng = np.random.default_rng(0)
    return api.matrix(rng.normal(size=(n_rows, 4)), rng.integers(2, size=n_rows))


def await_training(api, job_id, attempt=1):
    def training():
        job = api.job(job_id)
        assert job["status"] in ("queued", "running"), job
        return (job["attempts"], job["progress"]["message"]) == (attempt, "Training")

    eventually(training)


def start_training(api, dataset, **spec):
    """A job that runs until its `time_limit`, which starts anew with each attempt."""
    job_id = ok(api.submit(dataset, **ENDLESS, **spec), 202)["id"]
    await_training(api, job_id)
    return job_id


def cancel(api, job_id):
    assert ok(api.post(f"/jobs/{job_id}/cancel"))["status"] == "cancelled"


def assert_one_version(api, job_id, attempts):
    job = api.job(job_id, wait=60)
    assert (job["status"], job["attempts"]) == ("succeeded", attempts), job
    assert ok(api.get(f"/models/{job['model']}/versions"))["items"] == [job["result"]]


def everything(api, path):
    items, params = [], {"limit": 100}
    while True:
        page = ok(api.get(path, params=params))
        items += page["items"]
        if page["next"] is None:
            return items
        params["cursor"] = page["next"]


def all_versions(api):
    names = [model["name"] for model in everything(api, "/models")]
    return [version for name in names for version in everything(api, f"/models/{name}/versions")]


def damage(cluster):
    return {what: rows for what, query in _DAMAGE.items() if (rows := cluster.sql(query))}


def audit(cluster, api):
    """Once all jobs have ended: one whole version for each that succeeded, and nothing else."""
    assert damage(cluster) == {}
    versions = all_versions(api)
    results = [job["result"] for job in everything(api, "/jobs") if job["status"] == "succeeded"]
    assert sorted(versions, key=path_of) == sorted(results, key=path_of)
    for version in versions:
        row = [0.0] * len(version["features"])
        assert api.predict(version, [row])["predictions"][0] in version["classes"]
