"""What is served changes only on purpose, and every change can be traced and undone."""

import json

import pytest

from tests.service.api import Api, bearer, ok, path_of, refused, unique_name, warnings_of

ROWS = {"p": [0, 1, 8, 9], "y": "aabb", "z": "aabb"}


@pytest.fixture(scope="module")
def dataset(api):
    return api.table(**ROWS)


@pytest.fixture(scope="module")
def exported(api, dataset):
    """Importing it is the quickest way to a version."""
    return api.get(f"{path_of(api.train(dataset, features=['p']))}/export").content


def add(api, name, file):
    return ok(api.post(f"/models/{name}/import", content=file), 201)


def model_of(api, file, n_versions):
    name = unique_name()
    for _ in range(n_versions):
        add(api, name, file)
    return name


def move(api, name, version, alias="production", **body):
    return api.put(f"/models/{name}/aliases/{alias}", json={"version": version, **body})


def roll_back(api, name, **body):
    return api.post(f"/models/{name}/aliases/production/rollback", json=body or None)


def history(api, name, **query):
    return api.get(f"/models/{name}/aliases/production/history", params=query)


def moves(page):
    return [(m["action"], m["previous_version"], m["version"]) for m in page["items"]]


def answering(api, name):
    return ok(api.post("/predict", json={"model": name, "rows": [[0]]}))["version"]


@pytest.mark.parametrize(
    ("columns", "spec", "mention"),
    [
        ({}, {"target": "z"}, "target ('z', not 'y')"),
        ({"y": "aacc"}, {}, "adds 'c' and lacks 'b'"),
        ({"y": "abcc"}, {}, "adds 'c')"),
        ({}, {"positive": "a"}, "`positive` ('a', not 'b')"),
    ],
)
def test_other_answers_are_warned_of_and_need_force(api, exported, columns, spec, mention):
    name = model_of(api, exported, 1)
    job = api.run(api.table(**ROWS | columns), model=name, features=["p"], **spec)
    assert mention in warnings_of(job)["served_version_changed"]
    assert "served_version_changed" not in warnings_of(ok(api.get(path_of(job["result"]))))

    # With no alias yet, version 2 is answering. No caller has a new alias of another name.
    refused(move(api, name, 1), 409, "version_incompatible", "version 2, which answers now")
    ok(move(api, name, 1, "staging"))
    ok(move(api, name, 1, force=True))
    refused(move(api, name, 2), 409, "version_incompatible", mention)


def test_labels_that_are_equal_only_in_python_are_other_classes(api):
    name = unique_name()
    for labels in ([0, 0, 1, 1], [False, False, True, True]):
        api.train(api.table(p=ROWS["p"], y=labels), model=name)
    refused(move(api, name, 1), 409, "version_incompatible", "classes")


def test_only_a_version_that_replaces_another_is_warned_of(api, dataset, exported):
    name = unique_name()
    assert warnings_of(add(api, name, exported)) == {}
    message = warnings_of(add(api, name, exported))["served_version_changed"]
    assert "Version 2 now answers" in message and "in place of version 1;" in message
    ok(move(api, name, 1))
    assert warnings_of(add(api, name, exported)) == {}
    assert warnings_of(api.run(dataset, model=name, features=["p"])) == {}
    assert answering(api, name) == 1


def test_history_and_rollback(api, exported):
    name = model_of(api, exported, 3)
    refused(history(api, name), 404, "alias_not_found")
    refused(roll_back(api, name), 404, "alias_not_found")
    ok(move(api, name, 1))
    refused(roll_back(api, name), 409, "no_earlier_version", "before 1")
    for _ in range(2):
        ok(move(api, name, 2, force=True))
    refused(roll_back(api, name, if_version=3), 409, "alias_moved")
    undone = ok(roll_back(api, name, if_version=2))
    assert (undone["previous_version"], undone["version"], answering(api, name)) == (2, 1, 1)
    ok(api.delete(f"/models/{name}/aliases/production"), 204)
    assert answering(api, name) == 3
    assert ok(roll_back(api, name))["version"] == answering(api, name) == 1

    first = ok(history(api, name, limit=2))
    rest = ok(history(api, name, cursor=first["next"]))
    assert moves(first) == [("rollback", None, 1), ("delete", 1, None)]
    assert moves(rest) == [("rollback", 2, 1), ("force", 1, 2), ("set", None, 1)]
    times = [each["created_at"] for each in first["items"] + rest["items"]]
    assert times == sorted(set(times), reverse=True) and first["items"][0]["key"] is None

    ok(move(api, name, 3))
    ok(api.delete(f"/models/{name}/versions/1"), 204)
    refused(roll_back(api, name), 409, "no_earlier_version", "version 1", "deleted")
    ok(api.delete(f"/models/{name}/aliases/production"), 204)
    ok(api.delete(f"/models/{name}"), 204)
    add(api, name, exported)
    refused(history(api, name), 404, "alias_not_found")


@pytest.fixture(scope="module")
def strict(start_module_server):
    server = start_module_server(workers=0, require_promotion=True, admin_key="root")
    with Api(server.url, "root") as api:
        yield api


def test_with_promotion_required_nothing_answers_by_default(strict, exported):
    api, name = strict, model_of(strict, exported, 1)
    assert warnings_of(add(api, name, exported)) == {}
    rows, stored = {"model": name, "rows": [[0]]}, {"model": name, "dataset": api.table(p=[0])}
    tensors = {"inputs": [{"name": "p", "datatype": "FP64", "shape": [1], "data": [0]}]}
    # JSON of this size is answered by a reader process, which has no cache.
    padding = " " * 9 * 2**20

    def padded(path, body):
        headers = {"Content-Type": "application/json"}
        return api.post(path, content=json.dumps(body) + padding, headers=headers)

    def replies():
        return [
            api.post("/predict", json=rows),
            api.post("/predict", json=stored),
            api.post("/predict", params={"model": name}, content=b"p\n0\n"),
            padded("/predict", rows),
            api.post(f"/v2/models/{name}/infer", json=tensors),
            padded(f"/v2/models/{name}/infer", tensors),
            api.get(f"/v2/models/{name}"),
            api.get(f"/v2/models/{name}/ready"),
        ]

    # The latest version is now in the cache, and must not answer from there either.
    assert ok(api.post("/predict", json=rows | {"version": "latest"}))["version"] == 2
    assert ok(api.post(f"/v2/models/{name}/versions/1/infer", json=tensors))
    refused(api.post("/predict", json=rows), 409, "not_promoted", "production")
    assert [(r.status_code, "promoted" in r.text) for r in replies()] == [(409, True)] * 8
    refused(api.post("/predict", json=rows | {"model": "absent"}), 404, "model_not_found")

    ok(move(api, name, 1))
    answers = list(map(ok, replies()))
    assert {int(each.get("version") or each["model_version"]) for each in answers[:6]} == {1}
    ok(api.delete(f"/models/{name}/aliases/production"), 204)
    refused(api.post("/predict", json=rows), 409, "not_promoted")


def test_the_history_names_the_key(strict, exported):
    name = model_of(strict, exported, 2)
    key = ok(strict.post("/keys", json={"scope": "admin", "name": "deploy"}), 201)
    trainer = ok(strict.post("/keys", json={"scope": "train"}), 201)
    path = f"/models/{name}/aliases/production"
    ok(move(strict, name, 1))
    ok(strict.put(path, json={"version": 2}, headers=bearer(key["secret"])))
    refusal = strict.post(f"{path}/rollback", headers=bearer(trainer["secret"]))
    refused(refusal, 403, "insufficient_scope")
    assert [(m["key"], m["key_name"]) for m in ok(history(strict, name))["items"]] == [
        (key["id"], "deploy"),
        ("SVMD_ADMIN_KEY", None),
    ]
