import pytest

from tests.service.api import ok, path_of, unique_name
from tests.service.console.pages import Page, at_once, clouds, moved_to, page_of
from tests.service.libsvm_tools import Libsvm, as_text, needs_libsvm, unzipped

LIBSVM_MODEL = (
    "svm_type c_svc\nkernel_type rbf\ngamma 0.5\nnr_class 2\ntotal_sv 2\nrho 0\nlabel 1 -1\n"
    "nr_sv 1 1\nSV\n1 1:1 2:1\n-1 1:-1 2:0.5\n"
)


@pytest.fixture(scope="module")
def dataset(api):
    return api.matrix(*clouds())


@pytest.fixture
def name(api, dataset):
    """Of a model whose third version takes other features."""
    name = unique_name()
    for features in (["x0", "x1"], ["x0", "x1"], ["x1"]):
        api.train(dataset, model=name, features=features)
    return name


def versions(api, name, **query):
    return Page(api.get(f"/console/models/{name}/versions", params=query))


def move(api, name, page, version, alias="production", **more):
    form = page.form("/aliases") | {"alias": alias, "version": version} | more
    return api.post(f"/console/models/{name}/aliases", data=form)


def test_a_move_asks_about_compatibility_and_never_undoes_anothers(api, name):
    before = versions(api, name)
    asked = Page(move(api, name, before, 1), 409)
    assert "in features, such as 'x0'" in asked.text and "or move it anyway" in asked.text
    assert ok(api.get(f"/models/{name}"))["aliases"] == {}

    ok(api.put(f"/models/{name}/aliases/production", json={"version": 3}))
    for page, more in ((before, {}), (asked, {"force": "true"})):
        assert (
            "someone has moved it to version 3" in Page(move(api, name, page, 1, **more), 409).text
        )

    asked = Page(move(api, name, versions(api, name), 2), 409)
    assert len({*map(moved_to, at_once(lambda: move(api, name, asked, 2, force="true")))}) == 1
    page = versions(api, name)
    assert "Roll back to v1" in page.text and "Promote v3" in page.text
    assert page.text.count("production moved from version 3 to version 2") == 1

    ok(api.put(f"/models/{name}/aliases/staging", json={"version": 2}))
    refused = Page(move(api, name, page, 1, "staging"), 409)
    assert refused.form("/aliases")["alias"] == "staging"
    assert "“Alias” takes up to 64" in Page(move(api, name, page, 1, "a b"), 422).text
    assert ok(api.get(f"/models/{name}"))["aliases"] == {"production": 2, "staging": 2}


def test_deleting_leaves_no_link_to_what_is_gone(api, name):
    url, third = f"/console/models/{name}", ok(api.get(f"/models/{name}/versions/3"))
    moved_to(move(api, name, versions(api, name), 3))
    refused = Page(api.post(f"{url}/versions/3/delete"), 409)
    assert "Nothing was deleted" in refused.text and "under the alias" in refused.text
    form = refused.form("/aliases/delete") | {"alias": "production"}
    moved_to(api.post(f"{url}/aliases/delete", data=form))
    assert moved_to(api.post(f"{url}/versions/3/delete")) == f"{url}/versions"
    job = Page(api.get(f"/console/jobs/{third['job']}?follow=1"))
    assert "Its results are gone" in job.text
    assert "version 3 (deleted)" in versions(api, name).text
    assert f"{url}/versions/3" not in job.links + versions(api, name).links

    first = ok(api.get(f"/models/{name}/versions/1"))
    assert f"/console/jobs/{first['job']}" in Page(api.get(page_of(first))).links
    moved_to(api.post(f"/console/jobs/{first['job']}/delete"))
    assert f"/console/jobs/{first['job']}" not in Page(api.get(page_of(first))).links
    moved_to(api.post(f"{url}/delete"))
    assert "There is no such model" in Page(api.get(url), 404).text


def test_the_columns_that_a_version_does_without_are_named(api, name):
    assert "Features 1 2With x0 2With x0 " in versions(api, name).text
    assert "Columns not used x0 " in Page(api.get(f"/console/models/{name}/versions/3")).text


def test_two_versions_are_compared_on_the_same_rows(api, name, dataset):
    asked = {"dataset": dataset, "versions": [3, 1]}
    found = ok(api.post(f"/models/{name}/compare", json=asked))
    text = versions(api, name, first=3, second=1, dataset=dataset).text
    assert found["better"] == 1 and "Training rows cannot tell which is better" in text
    assert f"Accuracy of version 3 {found['scores'][0]:.1%}" in text
    assert "These rows flatter a version" in text
    unseen = api.matrix(*clouds(90))
    assert "Version 1 is better" in versions(api, name, first=3, second=1, dataset=unseen).text
    other = api.table(a=[1])
    url = f"/console/models/{name}/versions?first=3&second=1&dataset={other}"
    assert Page(api.get(url), 422).form("#compare")["dataset"] == other


def import_form(api, name, **more):
    form = Page(api.get("/console/import")).form("/import") | {"model": name} | more
    files = {"file": ("m.model", LIBSVM_MODEL), "range": ("", b"")}
    return lambda: api.post("/console/import", data=form, files=files)


def test_importing_acts_once_and_asks_before_it_takes_over(api):
    name = unique_name()
    [url] = set(map(moved_to, at_once(import_form(api, name))))
    assert "All 2 support vectors" in Page(api.get(url)).text
    asked = Page(import_form(api, name)())
    assert "served at once" in asked.text and "m.model is kept" in asked.text
    assert ok(api.get(f"/models/{name}"))["n_versions"] == 1
    assert moved_to(api.post("/console/import", data=asked.form("/import"))).endswith("/2")
    broken = api.post("/console/import", data={"model": "m"}, files={"file": ("m", "nonsense")})
    assert "could not be imported" in Page(broken, 422).text


def test_the_versions_tab_keeps_its_version_and_shows_production_beside_the_newest(api):
    name = unique_name()
    for _ in range(7):
        ok(api.post(f"/models/{name}/import", content=LIBSVM_MODEL), 201)
    ok(api.put(f"/models/{name}/aliases/production", json={"version": 1}))
    url = f"/console/models/{name}/versions"
    assert f"{url}?of=3" in Page(api.get(f"{url}/3")).links
    page = versions(api, name, of=3)
    assert f"{name} version 3" in page.text and f"{url}/3/try" in page.links
    offered = [button["value"] for button in page.all("button") if button.get("name") == "version"]
    assert offered == ["7", "6", "3"] and "In production" in page.text
    [adding] = [a["href"] for a in page.all("a") if a.get("aria-label") == "Add version 2"]
    assert "Promote v2" in Page(api.get(adding)).text


def test_notes_are_saved_shown_and_found(api, dataset):
    version, word = api.train(dataset), unique_name()
    url = f"{page_of(version)}/notes"
    form = {"of": "model", "description": "Für Kunden", "tags": f"team: {word}\r\nold: a: b\r\n"}
    moved_to(api.post(url, data=form))
    model = f"/models/{version['model']}"
    assert ok(api.get(model))["tags"] == {"team": word, "old": "a: b"}
    assert "Für Kunden" in Page(api.get("/console/models", params={"q": f"team:{word}"})).text

    form = Page(api.get(url)).forms[-2][1]
    ok(api.patch(model, json={"tags": {"new": "1"}}))
    refused = Page(api.post(url, data=form | {"tags": "two words"}), 422)
    assert "“Tags” has the line" in refused.text and refused.forms[-2][1]["tags"] == "two words"
    moved_to(api.post(url, data=form | {"tags": "team: x"}))
    assert ok(api.get(model))["tags"] == {"team": "x", "new": "1"}
    moved_to(api.post(url, data={"of": "version", "description": "The first"}))
    assert ok(api.get(path_of(version)))["description"] == "The first"


@needs_libsvm
def test_svm_predict_agrees_with_a_version_exported_from_the_console(api, dataset, tmp_path):
    x, y = clouds()
    version, libsvm = api.train(dataset), Libsvm(tmp_path)
    [link] = [each for each in Page(api.get(page_of(version))).links if "=libsvm" in each]
    files = unzipped(api.get(link).content)
    model, ranges = (next(files[n] for n in files if n.endswith(end)) for end in ("model", "range"))
    theirs, _ = libsvm.predict(model, libsvm.scale(as_text(x, y), ranges))
    assert theirs.tolist() == api.predict(version, x)["predictions"]


def test_an_export_that_cannot_be_made_offers_one_that_can(api):
    version = api.train(api.matrix(*clouds(30, 3)), learner={"multiclass": "ovr"})
    url = f"{page_of(version)}/export"
    assert f"{url}?format=svmd" in Page(api.get(f"{url}?format=libsvm"), 422).links
