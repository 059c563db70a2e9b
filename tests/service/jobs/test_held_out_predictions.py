"""`GET /jobs/{id}/predictions`."""

import csv
import io

import numpy as np

from tests.service.api import ok, refused


def pages(api, job, limit):
    query = {"limit": limit}
    while True:
        page = ok(api.get(f"/jobs/{job['id']}/predictions", params=query))
        yield page["items"]
        if page["next"] is None:
            return
        query["cursor"] = page["next"]


def test_predictions_name_the_datasets_rows_and_agree_with_the_result(api):
    x = np.random.default_rng(0).normal(size=40)
    y = [None, *np.where(x[1:] + np.sin(range(39)) > 0, "=yes", "no").tolist()]
    job = api.run(api.table(x=x, y=y), cv={"grid": {"C": [0.01, 1]}}, learner={"probability": True})
    [items] = pages(api, job, 39)
    assert [(each["row"], each["actual"]) for each in items] == list(enumerate(y))[1:]
    right = [[e["actual"] == e["prediction"] for e in items if e["fold"] == k] for k in range(5)]
    assert list(map(np.mean, right)) == job["result"]["cv"]["best"]["scores"]

    reply = api.get(f"/jobs/{job['id']}/predictions", headers={"Accept": "text/csv"})
    assert reply.headers["content-type"].startswith("text/csv")
    lines = list(csv.DictReader(io.StringIO(reply.text)))
    assert {line["actual"] for line in lines} == {"'=yes", "no"}
    assert [float(line["probability_no"]) for line in lines] == [e["probability"][1] for e in items]


def test_pages_and_csv_run_across_the_stored_chunks(api):
    x = np.linspace(0, 1, 1100)
    job = api.crossval(api.table(x=x, y=x**2), cv={"folds": 2, "repeats": 10})
    found = list(pages(api, job, 999))
    assert list(map(len, found)) == [999] * 11 + [11]
    expected = list(np.ndindex(10, 1100))
    assert [(each["repeat"], each["row"]) for page in found for each in page] == expected
    text = api.get(f"/jobs/{job['id']}/predictions", params={"format": "csv"}).text
    header, *lines = csv.reader(io.StringIO(text))
    assert header == ["row", "repeat", "fold", "actual", "prediction"]
    assert [(int(line[1]), int(line[0])) for line in lines] == expected
    beyond = ok(api.get(f"/jobs/{job['id']}/predictions", params={"cursor": "11000"}))
    assert beyond == {"items": [], "next": None}


def test_a_job_without_predictions_says_why(api):
    job = api.run(api.table(x=range(4), y="aabb"))
    refused(api.get(f"/jobs/{job['id']}/predictions"), 409, "no_predictions", "`cv`")
    refused(api.get("/jobs/job_none/predictions"), 404, "job_not_found")
