from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

from tests.service.api import ok, path_of, refused, unique_name


@pytest.fixture(scope="module")
def datasets(api):
    """Two that teach opposite answers."""
    return [api.table(p=[0, 1, 8, 9], q=[0, 1, 8, 9], y=y) for y in ("aabb", "bbaa")]


@pytest.fixture
def name(api, datasets):
    """A model whose version 1 answers a for (0, 0), and whose version 2 answers b."""
    name = unique_name()
    for dataset in datasets:
        api.train(dataset, model=name)
    return name


def move(api, name, alias="production", **body):
    return api.put(f"/models/{name}/aliases/{alias}", json=body)


def answer(api, name, **fields):
    reply = ok(api.post("/predict", json={"model": name, "rows": [[0, 0]], **fields}))
    return reply["version"], reply["predictions"][0]


def test_a_jobs_result_is_the_version(api, datasets):
    version = api.train(datasets[0])
    assert ok(api.get(path_of(version))) == version
    assert ok(api.get(f"/models/{version['model']}/versions/latest")) == version
    assert ok(api.get(f"/models/{version['model']}/versions")) == {"items": [version], "next": None}


def test_listing(api, name):
    first = ok(api.get(f"/models/{name}/versions", params={"limit": 1}))
    second = ok(api.get(f"/models/{name}/versions", params={"cursor": first["next"]}))
    assert [version["version"] for version in first["items"] + second["items"]] == [1, 2]
    model = ok(api.get(f"/models/{name}"))
    assert (model["latest_version"], model["n_versions"], model["aliases"]) == (2, 2, {})
    assert ok(api.get("/models", params={"cursor": name[:-1], "limit": 1}))["items"] == [model]


def test_numbers_are_never_reused(api, datasets, name):
    assert answer(api, name) == (2, "b")
    ok(api.delete(f"/models/{name}/versions/2"), 204)
    assert answer(api, name) == (1, "a")
    refused(api.ask({"model": name, "version": 2}, [[0, 0]]), 404, "version_not_found")
    assert api.train(datasets[0], model=name)["version"] == 3
    ok(api.delete(f"/models/{name}"), 204)
    refused(api.get(f"/models/{name}"), 404, "model_not_found")
    assert api.train(datasets[0], model=name)["version"] == 4


def test_a_model_outlives_its_dataset(api):
    dataset = api.table(x=[0, 9], y="ab")
    version = api.train(dataset)
    ok(api.delete(f"/datasets/{dataset}"), 204)
    assert api.predict(version, [[8]])["predictions"] == ["b"]


def test_production_answers_by_default(api, name):
    assert ok(move(api, name, version=1))["previous_version"] is None
    assert answer(api, name) == answer(api, name, version="production") == (1, "a")
    assert answer(api, name, version="latest") == answer(api, name, version="2") == (2, "b")
    refused(api.delete(f"/models/{name}/versions/1"), 409, "version_aliased", "production")
    refused(api.delete(f"/models/{name}"), 409, "version_aliased", "production")
    ok(api.delete(f"/models/{name}/aliases/production"), 204)
    assert answer(api, name) == (2, "b")
    refused(api.delete(f"/models/{name}/aliases/production"), 404, "alias_not_found")


def test_if_version(api, name):
    refused(move(api, name, version=2, if_version=1), 409, "alias_moved", "does not exist")
    ok(move(api, name, version=1))
    refused(move(api, name, version=2, if_version=2, force=True), 409, "alias_moved", "version 1")
    assert ok(move(api, name, version=2, if_version=1))["previous_version"] == 1
    stale = api.delete(f"/models/{name}/aliases/production", params={"if_version": 1})
    refused(stale, 409, "alias_moved")
    stale = api.request("DELETE", f"/models/{name}/aliases/production", json={"if_version": 1})
    refused(stale, 409, "alias_moved")
    refused(move(api, name, version=3), 404, "version_not_found")
    for alias in ("latest", "12", "-x"):
        refused(move(api, name, alias, version=1), 422, "invalid_request", alias)


@pytest.mark.parametrize(
    ("spec", "mention"),
    [
        ({"features": ["p"]}, "'q'"),
        ({"features": ["q", "p"]}, "order"),
        ({"learner": {"type": "one_class"}}, "task"),
    ],
)
def test_an_incompatible_version_needs_force(api, datasets, name, spec, mention):
    ok(move(api, name, version=1))
    api.train(datasets[0], model=name, **spec)
    refused(move(api, name, version=3), 409, "version_incompatible", mention)
    assert ok(move(api, name, version=3, force=True))["version"] == 3


def test_an_unconverged_version_needs_force(api):
    rng = np.random.default_rng(0)
    dataset = api.matrix(rng.normal(size=(4000, 2)), rng.integers(2, size=4000))
    name = api.train(dataset, learner={"C": 1e5}, time_limit=0.01)["model"]
    refused(move(api, name, version=1), 409, "version_unconverged", "force")
    ok(move(api, name, version=1, force=True))


def test_moving_an_alias_under_load(api, name):
    done = Event()

    def ask():
        answers = set()
        while not done.is_set():
            answers.add(answer(api, name))
        return answers

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask) for _ in range(4)]
        try:
            for turn in range(40):
                ok(move(api, name, version=1 + turn % 2))
        finally:
            done.set()
        assert set().union(*(asker.result() for asker in askers)) == {(1, "a"), (2, "b")}


def test_a_format_from_the_future_is_refused_and_the_rest_serves(api, server, name):
    server.sql(
        "UPDATE versions SET format = 99, description = '{}' "
        f"WHERE model = '{name}' AND version = 2"
    )
    future = {"model": name, "version": 2}
    refused(api.ask(future, [[0, 0]]), 409, "unsupported_storage_format", "99", "upgrade")
    refused(api.get(path_of(future)), 409, "unsupported_storage_format")
    assert answer(api, name, version=1) == (1, "a")
    assert len(ok(api.get(f"/models/{name}/versions"))["items"]) == 1
