"""A thin way to drive the HTTP API, and to state what it should answer."""

import time
import uuid

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

LINEAR = {"type": "linear"}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code, *mentions):
    """Assert a problem reply whose detail has each of `mentions`."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code), problem
    for mention in mentions:
        assert str(mention) in problem["detail"]


def warnings_of(reply):
    return {warning["code"]: warning["message"] for warning in reply["warnings"]}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def unique_name():
    return f"m{uuid.uuid4().hex[:12]}"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = bearer(key) if key else None
        super().__init__(base_url=url, timeout=120, trust_env=False, headers=headers)

    def upload(self, content, **options):
        return ok(self.post("/datasets", content=content, params=options), 201)

    def table(self, **columns):
        """Upload columns given as sequences, and return the dataset's id."""
        lists = [c.tolist() if isinstance(c, np.ndarray) else list(c) for c in columns.values()]
        body = {"columns": list(columns), "rows": list(zip(*lists, strict=True))}
        return ok(self.post("/datasets", json=body), 201)["id"]

    def matrix(self, x, y, **more):
        return self.table(
            **{f"x{i}": column for i, column in enumerate(np.array(x).T)}, y=y, **more
        )

    def rows(self, dataset):
        return ok(self.get(f"/datasets/{dataset}/rows", params={"limit": 1000}))["items"]

    def submit(self, dataset, *, wait=0, **spec):
        body = {"dataset": dataset, "model": unique_name(), "target": "y"} | spec
        return self.post("/jobs", json=body, params={"wait": wait})

    def run(self, dataset, **spec):
        return ok(self.submit(dataset, wait=100, **spec))

    def train(self, dataset, **spec):
        job = self.run(dataset, **spec)
        assert job["status"] == "succeeded", job["error"]
        return job["result"]

    def train_unscaled(self, dataset, **learner):
        return self.train(dataset, learner=learner, preprocess={"scale": "none"})

    def submit_crossval(self, dataset, **spec):
        body = {"dataset": dataset, "target": "y"} | spec
        return self.post("/crossval", json=body, params={"wait": 100})

    def crossval(self, dataset, **spec):
        job = ok(self.submit_crossval(dataset, **spec))
        assert job["status"] == "succeeded", job["error"]
        return job

    def job(self, job_id, wait=0):
        return ok(self.get(f"/jobs/{job_id}", params={"wait": wait}))

    def ask(self, trained, rows=None, **fields):
        rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
        body = {"model": trained["model"], "version": trained["version"], "rows": rows}
        return self.post("/predict", json=body | fields)

    def predict(self, trained, rows=None, **fields):
        return ok(self.ask(trained, rows, **fields))

    def decision(self, trained, rows=None, **fields):
        return np.array(self.predict(trained, rows, outputs=["decision"], **fields)["decision"])

    def metric(self, name, **labels):
        """The sum of the samples that have those labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def parameters(self, version):
        return ok(self.get(f"{path_of(version)}/parameters"))

    def evaluate(self, version, dataset, **fields):
        return ok(self.post(f"{path_of(version)}/evaluate", json={"dataset": dataset} | fields))


def path_of(version):
    return f"/models/{version['model']}/versions/{version['version']}"
