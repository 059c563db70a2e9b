"""`auto` through HTTP, and a file as the body of a job."""

from tests.conftest import ROOT
from tests.service.api import ok, path_of, refused, unique_name
from tests.service.oracle import blobs

PENGUINS = (ROOT / "service/demo/penguins.csv").read_bytes()


def test_one_call_from_a_file_to_a_model_that_its_spec_repeats(api):
    query = {"model": unique_name(), "target": "species", "auto": "true", "wait": 100}
    key = {"Idempotency-Key": query["model"]}
    job = ok(api.post("/jobs", params=query, content=PENGUINS, headers=key))
    version = job["result"]
    assert version["cv"]["best"]["mean"] > 0.97
    assert all(each.keys() == {"field", "value", "reason"} for each in version["choices"])
    assert ok(api.post("/jobs", params=query, content=PENGUINS, headers=key))["id"] == job["id"]
    assert "What svmd chose" in api.get(f"/console{path_of(version)}").text

    again = ok(api.post("/jobs", params={"wait": 100}, json=version["spec"]))["result"]
    assert again["version"] == 2 and "choices" not in again
    assert api.parameters(again)["machines"] == api.parameters(version)["machines"]


def test_a_given_default_survives_the_queue(api):
    dataset = api.matrix(*blobs(n_rows=60))
    result = api.crossval(dataset, auto=True, learner={"C": 1})["result"]
    assert result["spec"]["learner"]["C"] == 1
    assert all("C" not in each["params"] for each in result["candidates"])
    assert {each["params"]["kernel"] for each in result["candidates"]} == {"linear", "rbf"}


def test_what_the_request_gives_is_refused_at_once(api):
    dataset = api.table(x=range(8), y="aaaabbbb")
    refused(api.submit(dataset, auto=True, exclude=["z"]), 422, "unknown_column", "'z'")
    refused(api.submit(dataset, auto=True, warm_start=3), 422, "invalid_request", "version 3")
    refused(api.submit(dataset, auto=True, positive="c"), 422, "unknown_class", "'c'")
    refused(api.submit(dataset, auto=True, cv={"metric": "r2"}), 422, "invalid_request", "r2")


def test_a_refused_file_leaves_no_dataset(api):
    query = {"target": "kind", "auto": "true", "name": unique_name()}
    refused(api.post("/jobs", params=query, content=PENGUINS), 422, "invalid_request", "`model`")
    reply = api.post("/jobs", params=query | {"model": "m"}, files={"file": PENGUINS})
    refused(reply, 422, "unknown_column", "'kind'")
    assert query["name"] not in [each["name"] for each in ok(api.get("/datasets"))["items"]]
