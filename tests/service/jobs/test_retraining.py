"""Datasets that extend others, and fits that start from an earlier version."""

import numpy as np
import pytest

from tests.service.api import ok, refused, warnings_of
from tests.service.oracle import blobs, wave


def test_new_rows_follow_the_old_and_take_their_types(api):
    first = api.upload(b"zip,n,ok,y\nAB1,1,true,b\nZ9,NA,false,c\n")
    second = api.upload(b"y;ok;n;zip\na;1;2,5;007\n", extends=first["id"])
    assert (second["n_rows"], second["extends"]) == (3, first["id"])
    assert api.rows(second["id"]) == [
        {"zip": "AB1", "n": 1, "ok": True, "y": "b"},
        {"zip": "Z9", "n": None, "ok": False, "y": "c"},
        {"zip": "007", "n": 2.5, "ok": True, "y": "a"},
    ]
    assert len(api.rows(first["id"])) == 2
    ok(api.delete(f"/datasets/{first['id']}"), 204)
    assert len(api.rows(second["id"])) == 3


def test_sparse_rows_may_bring_new_indices(api):
    first = api.upload(b"1 2:5 9:1\n")
    second = api.upload(b"-1 1:3 9:2 500000:1\n", extends=first["id"])
    assert api.rows(second["id"]) == [
        {"label": 1, "2": 5, "9": 1},
        {"label": -1, "1": 3, "9": 2, "500000": 1},
    ]


@pytest.mark.parametrize(
    ("body", "code", "mention"),
    [
        (b"x,z\n1,a\n", "unknown_column", "lack 'y' and add 'z'"),
        (b"1 1:2\n", "invalid_request", "LIBSVM"),
        (b'[{"x": "high", "y": "a"}]', "invalid_value", "'high'"),
    ],
)
def test_rows_that_do_not_fit_are_refused(api, body, code, mention):
    first = api.table(x=[1], y=["a"])
    refused(api.post("/datasets", content=body, params={"extends": first}), 422, code, mention)


def test_extending_nothing(api):
    reply = api.post("/datasets", content=b"x\n1\n", params={"extends": "ds_none"})
    refused(reply, 422, "unknown_dataset")


def as_csv(x, y):
    return "".join(",".join(map(repr, row)) + "\n" for row in np.column_stack([x, y]).tolist())


@pytest.mark.parametrize("kind", ["c_svc", "nu_svc", "epsilon_svr"])
def test_a_warm_start_reaches_the_cold_optimum(api, kind):
    x, y = wave() if kind == "epsilon_svr" else blobs(n_rows=300, n_classes=3)
    spec = {"target": f"c{x.shape[1] + 1}", "learner": {"type": kind}}
    old = api.upload(as_csv(x[:-10], y[:-10]))["id"]
    new = api.upload(as_csv(x[-10:], y[-10:]), extends=old)["id"]
    first = api.train(old, **spec)
    cold = api.train(new, **spec)
    warm = api.train(new, model=first["model"], warm_start=1, **spec)
    assert (warm["version"], warm["warm_start"], cold["warm_start"]) == (2, 1, None)
    assert warm["training"]["objective"] == pytest.approx(cold["training"]["objective"], rel=1e-4)
    assert api.decision(warm, x) == pytest.approx(api.decision(cold, x), abs=0.01)

    # The same rows in another order need next to no work.
    reordered = api.upload(as_csv(x[::-1], y[::-1]))["id"]
    again = api.train(reordered, model=first["model"], warm_start=2, **spec)
    assert again["training"]["iterations"] < cold["training"]["iterations"] / 10


def test_a_warm_start_with_a_new_class_or_other_rows(api):
    x, y = blobs(n_rows=150, n_classes=3)
    first, everything = api.train(api.matrix(x[y > 0], y[y > 0])), api.matrix(x, y)
    warm = api.train(everything, model=first["model"], warm_start=1)
    cold = api.train(everything)
    assert warm["training"]["objective"] == pytest.approx(cold["training"]["objective"], rel=1e-4)
    assert "cold_start" not in warnings_of(warm)
    moved = api.train(api.matrix(x + 1, y), model=first["model"], warm_start=2)
    assert "Only 0 of" in warnings_of(moved)["cold_start"]


def test_a_warm_start_that_cannot_work_is_refused(api):
    dataset = api.table(x=range(6), y=[0, 0, 0, 1, 1, 1])
    model = api.train(dataset)["model"]
    refused(api.submit(dataset, model=model, warm_start=2), 422, "invalid_request", "not exist")
    regression = api.submit(dataset, model=model, warm_start=1, learner={"type": "nu_svr"})
    refused(regression, 422, "invalid_request", "another task")
    renamed = api.table(z=range(6), y=[0, 0, 0, 1, 1, 1])
    refused(api.submit(renamed, model=model, warm_start=1), 422, "invalid_request", "lacks")
    sparse = api.train(api.upload(b"0 1:1\n1 2:1\n")["id"], target="label")["model"]
    refused(api.submit(dataset, model=sparse, warm_start=1), 422, "invalid_request", "lacks")
