import json
import re
import shlex

import numpy as np
import pytest

from tests.service.api import LINEAR, ok, path_of, unique_name
from tests.service.console.pages import Page, clouds, moved_to, page_of

HOSTILE = "</text></svg><script>alert(1)</script>\"'><img src=x> $(id) `id` {{7*7}}\n"
OTHER_TABS = ("/predict", "/threshold", "/importance", "/drift", "/notes")


def visit(api, version):
    """A version's overview, its form, its diagnostics and its model's versions."""
    url = page_of(version)
    pages = [Page(api.get(url + tab)) for tab in ("", "/try", "/diagnostics")]
    pages.append(Page(api.get(url.rpartition("/")[0])))
    assert not re.search(r"\b(nan|inf)\b", str(pages[0].elements))
    return pages


def body_of(curl):
    return json.loads(shlex.split(curl.replace("\\\n", ""))[-1])


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize(
    "learner",
    [
        {"type": "c_svc", "probability": True, "multiclass": "ovr"},
        {"type": "nu_svc", "kernel": {"type": "sigmoid"}},
        {"type": "hard_margin", "kernel": {"gamma": 500}},
        {"type": "epsilon_svr", "kernel": LINEAR},
        {"type": "nu_svr", "kernel": {"type": "poly"}},
        {"type": "one_class"},
        {"type": "c_svc", "probability": True, "cells": {"max_rows": 12}},
        {"type": "rbf_network", "n_centers": 5, "normalized": True},
    ],
    ids=lambda learner: learner["type"],
)
def test_every_kind_of_version_has_its_pages(api, learner, width):
    version = api.train(api.matrix(*clouds(30, 3, width)), learner=learner)
    overview, form, *_ = visit(api, version)
    assert bool(overview.all("path", "region")) == (width == 2)
    assert ("First kernel feature" in overview.text) == (width != 2)
    answer = Page(api.post(f"{page_of(version)}/try", data=form.values))
    [expected] = ok(api.post("/predict", json=body_of(answer.curl)))["predictions"]
    if learner["type"] == "one_class":
        expected = "Inlier" if expected == 1 else "Outlier"
    shown = re.search(r"Predicted (?:y )?(\S+) ", answer.text)[1]
    if isinstance(expected, float):
        assert float(shown) == pytest.approx(expected, rel=1e-3)
    else:
        assert shown == str(expected)
    assert "each value speaks for" in answer.text


@pytest.mark.parametrize(
    "columns",
    [
        {"a": ["u", "v", None, "u"] * 3, "b": [True, False, True] * 4},
        {"a": [f"2025-01-{day:02}" for day in range(1, 13)], "b": [7] * 12},
        {"a": [1e-300 * n for n in range(12)], "b": [None] * 11 + [1e200]},
        {"a": [1.7e308, -1.7e308] * 6, "b": list(range(12))},
        {"a": [0] * 12, "b": [0] * 12, "c": [0] * 12},
    ],
    ids=["categories", "dates", "tiny", "huge", "constant"],
)
def test_odd_columns_break_no_page(api, columns):
    dataset = api.table(**columns, y=["p", "q"] * 6)
    assert "12 rows" in Page(api.get(f"/console/datasets/{dataset}")).text
    for learner in ({}, {"kernel": LINEAR}):
        version = api.train(dataset, learner=learner, preprocess={"scale": "maxabs"})
        visit(api, version)
    ok(api.delete(f"/datasets/{dataset}"), 204)
    overview, form, *_ = visit(api, version)
    assert "A deleted dataset" in overview.text
    ok(api.post("/predict", json=body_of(form.curl)))


def test_wide_sparse_rows_and_many_classes(api):
    lines = [f"{n % 40} {n % 40 + 1}:1 {1000 * n + 100}:0.5" for n in range(120)]
    dataset = api.upload("\n".join(lines).encode())["id"]
    assert "1:1 100:0.5" in Page(api.get(f"/console/datasets/{dataset}")).text
    version = api.train(
        dataset, target="label", learner={"type": "c_svc", "C": 100}, cv={"folds": 2}
    )
    overview, form, diagnostics, _ = visit(api, version)
    assert "All 40 classes" in overview.text and "780 machines" in diagnostics.text
    assert body_of(form.curl)["rows"] == [{"1": 1, "100": 0.5}]
    url = f"{page_of(version)}/try"
    assert "Predicted label 7 " in Page(api.post(url, data={"json": '{"8": 1}'})).text
    assert "not a JSON object" in Page(api.post(url, data={"json": "[1]"}), 422).text


def test_failed_jobs_and_cross_validations_have_pages(api):
    dataset = api.table(x=[1, 1, 2, 2] * 3, y=["a", "b"] * 6)
    failed = api.run(dataset, learner={"type": "hard_margin"})
    assert failed["error"]["detail"] in Page(api.get(f"/console/jobs/{failed['id']}")).text
    assert moved_to(api.post(f"/console/jobs/{failed['id']}/cancel")).endswith(failed["id"])
    grid = {"kernel": ["linear", "rbf"], "C": [1, 2], "gamma": ["scale", 1]}
    scored = api.crossval(dataset, cv={"folds": "loo", "grid": grid})
    text = Page(api.get(f"/console/jobs/{scored['id']}")).text
    assert "No better than guessing" in text and "each cell shows its best" in text


def test_a_version_from_a_later_release_does_not_prevent_rolling_back(api, server):
    dataset, name = api.matrix(*clouds()), unique_name()
    _, future = (api.train(dataset, model=name) for _ in range(2))
    server.sql(f"UPDATE versions SET format = 99 WHERE model = '{name}' AND version = 2")
    assert "upgrade svmd" in Page(api.get(page_of(future)), 409).text
    assert name in Page(api.get("/console/models", params={"q": name})).text
    page = Page(api.get(f"/console/models/{name}/versions"))
    assert "Roll back to v1" in page.text and page_of(future) not in page.links


def test_users_text_stays_text(api):
    x, y = clouds(20)
    columns = {f"a{HOSTILE}": x[:, 0], f"b{HOSTILE}": [f"{n}{HOSTILE}." for n in y]}
    rows = np.array([*columns.values(), [f"{HOSTILE}{n}" for n in y]], dtype=object).T.tolist()
    body = {"name": HOSTILE, "columns": [*columns, HOSTILE], "rows": rows}
    dataset = ok(api.post("/datasets", json=body), 201)
    names = [column["name"] for column in dataset["columns"]]
    pages = [Page(api.get(url)) for url in ("/", f"/console/datasets/{dataset['id']}")]
    for features in (names[:2], names[1:2]):
        version = api.train(dataset["id"], target=names[2], features=features, cv={"folds": 2})
        pages += visit(api, version)
    ok(api.patch(path_of(version), json={"description": HOSTILE, "tags": {"t": HOSTILE[:-1]}}))
    pages += [Page(api.get(page_of(version) + tab)) for tab in OTHER_TABS]
    lists = ("datasets", "jobs", f"datasets/{dataset['id']}/again")
    pages += [Page(api.get(f"/console/{each}")) for each in lists]
    pages.append(Page(api.post(f"{page_of(version)}/try", data={"f0": "1"})))
    for page in pages:
        assert "</text></svg>" in page.text
        assert len(page.all("script")) == len(page.all("img")) == 1
        assert not any("style" in attributes for _, attributes in page.elements)
    assert body_of(pages[-1].curl)["rows"] == [{names[1]: f"1{HOSTILE}."}]


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/console/nowhere", 404),
        ("/console/datasets/ds_none", 404),
        ("/console/jobs/job_none", 404),
        ("/console/jobs?status=lost", 422),
        ("/console/datasets?q=%00", 422),
        ("/console/models/no%20name", 422),
    ],
)
def test_errors_are_pages(api, url, status):
    assert Page(api.get(url), status).all("a", "button")


def test_the_console_stays_out_of_the_api(api):
    assert not [path for path in ok(api.get("/openapi.json"))["paths"] if "console" in path]
    docs = Page(api.get("/docs"))
    for tag, attribute in (("script", "src"), ("link", "href")):
        for element in docs.all(tag):
            assert element[attribute].startswith("/console/")
            assert api.get(element[attribute]).status_code == 200


def test_selection_and_pca_are_shown_and_drawn_as_a_projection(api):
    steps = {"scale": "l2", "select": {"k": 2}, "pca": {"components": 1, "whiten": True}}
    cv = {"grid": {"select.k": [1, 2, None], "scale": ["l2", "none"]}}
    dataset = api.matrix(*clouds(30))
    overview, *_, versions = visit(
        api, api.train(dataset, learner={"kernel": LINEAR}, preprocess=steps)
    )
    assert "First kernel feature" in overview.text
    for page in (overview, versions):
        assert "The best 2 by F score" in page.text and "1 whitened component" in page.text
    assert "select.k" in visit(api, api.train(dataset, cv=cv))[0].text
