"""Descriptions, tags, searching lists, and what a version records of its origin."""

from importlib import metadata

import pytest

from tests.service.api import ok, path_of, refused, unique_name


@pytest.fixture(scope="module")
def word():
    return unique_name()


@pytest.fixture(scope="module")
def dataset(api, word):
    return api.upload(b"p,Outcome\n0,a\n1,a\n8,b\n9,b\n", name=f"Überweisungen\0 {word}.csv")


@pytest.fixture(scope="module")
def job(api, dataset, word):
    notes = {"description": "Straße: 100% of\nthe rows", "tags": {word: "a:b", "x.y/z": "1"}}
    return api.run(dataset["id"], target="Outcome", learner={"C": 3}, **notes)


@pytest.fixture
def copy(api, job):
    """The job's version, imported as a model of its own."""
    file = api.get(f"{path_of(job['result'])}/export").content
    return ok(api.post(f"/models/{unique_name().upper()}/import", content=file), 201)


def found(api, path, field, **query):
    return [item[field] for item in ok(api.get(path, params=query))["items"]]


def test_a_version_records_where_it_came_from(api, dataset, job, copy):
    version = ok(api.get(path_of(job["result"])))
    assert (version["description"], version["tags"]) == (job["description"], job["tags"])
    assert (job["dataset_name"][:13], job["target"]) == ("Überweisungen", "Outcome")
    assert version["sha256"] == dataset["sha256"]
    assert version["svmd_version"] == metadata.version("svmd")
    for field in ("description", "tags", "sha256", "svmd_version", "request"):
        assert copy[field] == version[field]

    again = ok(api.post("/jobs", json=version["request"], params={"wait": 100}))["result"]
    assert (again["version"], again["learner"]["C"]) == (2, 3)
    assert again["request"] == version["request"]
    assert api.parameters(again)["machines"] == api.parameters(version)["machines"]


@pytest.mark.parametrize("of_version", [False, True])
def test_a_patch_changes_only_what_it_names(api, copy, of_version):
    path = path_of(copy) if of_version else f"/models/{copy['model']}"
    before = ok(api.get(path))

    def patch(**body):
        reply = ok(api.patch(path, json=body))
        assert reply == ok(api.get(path))
        return reply["description"], reply["tags"]

    assert patch(description="", tags=dict.fromkeys(before["tags"])) == (None, {})
    assert patch(description="One", tags={"a": "1"}) == ("One", {"a": "1"})
    assert patch(tags={"b": ""}) == patch() == ("One", {"a": "1", "b": ""})
    assert patch(description="Two", tags={"a": None}) == ("Two", {"b": ""})
    too_many = {"tags": {f"t{n}": "" for n in range(50)}}
    refused(api.patch(path, json=too_many), 422, "limit_exceeded", "51", "50")
    refused(api.patch(path, json={"tags": {"a:b": "c"}}), 422, "invalid_request", "`tags.a:b`")
    for body in ({"tags": {"a": 1}}, {"description": "\0"}, {"seed": 1}):
        refused(api.patch(path, json=body), 422, "invalid_request")
    assert ok(api.get(path)) == before | {"description": "Two", "tags": {"b": ""}}


def test_a_deleted_models_annotations_are_gone(api, copy):
    path, file = f"/models/{copy['model']}", api.get(f"{path_of(copy)}/export").content
    ok(api.patch(path, json={"description": "Old", "tags": {"a": "1"}}))
    ok(api.delete(path), 204)
    refused(api.patch(path, json={"description": "New"}), 404, "model_not_found")
    ok(api.post(f"{path}/import", content=file), 201)
    assert (ok(api.get(path))["description"], ok(api.get(path))["tags"]) == (None, {})


def test_searching_models_and_versions(api, copy, word):
    name, mark = copy["model"], unique_name()
    assert found(api, "/models", "name", q=name.lower()[2:]) == [name]
    ok(api.patch(f"/models/{name}", json={"description": "ÉTÉ", "tags": {mark: "Risk"}}))
    for query in ({"q": f"été {name}"}, {"q": f"{mark}:risk"}, {"tag": f"{mark}:Risk"}):
        assert found(api, "/models", "name", **query) == [name]
    for query in ({"q": f"hiver {name}"}, {"tag": f"{mark}:risk"}, {"tag": [mark, "other"]}):
        assert found(api, "/models", "name", **query) == []

    versions = f"/models/{name}/versions"
    for query in ({"q": "STRASSE 100%"}, {"tag": [f"{word}:a:b", "x.y/z"]}, {"q": " "}):
        assert found(api, versions, "version", **query) == [1]
    for query in ({"q": "1_0"}, {"q": "s%rows"}, {"q": "'"}, {"tag": f"{word}:a"}, {"tag": "x"}):
        assert found(api, versions, "version", **query) == []
    refused(api.get("/models", params={"tag": 'a"]:b'}), 422, "invalid_request", "tag")


def test_searching_jobs_and_datasets(api, dataset, job, word):
    assert found(api, "/datasets", "id", q=f"überweisungen {word}") == [dataset["id"]]
    assert found(api, "/datasets", "id", q=dataset["id"]) == [dataset["id"]]
    assert found(api, "/datasets", "id", q=f"other {word}") == []
    scored = api.crossval(dataset["id"], target="Outcome", cv={"folds": 2}, tags={word: "cv"})
    assert found(api, "/jobs", "id", tag=f"{word}:cv") == [scored["id"]]
    assert found(api, "/jobs", "id", q=f"{word}.csv outcome crossval") == [scored["id"]]
    assert job["id"] in found(api, "/jobs", "id", q="straße", model=job["model"], tag=word)
    assert found(api, "/jobs", "id", q=word, status="failed") == []
