"""What a version's tabs show, held against the API and against worked cases."""

import csv
import io
import json
import re
import subprocess

import numpy as np
import pytest

from tests.service.api import LINEAR, ok, path_of
from tests.service.console.pages import Page, at_once, clouds, job_of, moved_to, page_of
from tests.svmd_core.texts import messages

X, Y = clouds(200)
WRONG = 37


def table_in(response):
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def version(api):
    """Its file has a title, and one row far on the wrong side."""
    cells = [
        f"{a},{b},{'=ab'[n % 3]}z,{['no', 'yes'][y]}"
        for n, ((a, b), y) in enumerate(zip(X, Y, strict=True))
    ]
    cells[WRONG] = "9,0,=z,no"
    dataset = api.upload("\n".join(["A title", "", "a,b,shop,y", *cells]).encode())["id"]
    learner = {"kernel": LINEAR, "probability": True}
    return api.train(dataset, learner=learner, cv={"folds": 2})


def test_all_suspect_rows_are_shown_with_their_lines_and_downloaded(api, version):
    [machine] = ok(api.get(f"{path_of(version)}/diagnostics?top=1000"))["machines"]
    lines = [each["row"] + 4 for each in machine["largest_slacks"]]
    assert lines[0] == WRONG + 4 and len(lines) > 40
    page, rows = Page(api.get(f"{page_of(version)}/diagnostics")), []
    assert re.search(rf"{WRONG + 4} no yes [\d.]+ 9 0 =z ", page.text)
    while page:
        rows += [int(found[1]) for link in page.links if (found := re.search(r"\?row=(\d+)", link))]
        page = page.step("next") and Page(api.get(page.step("next")))
    assert [row + 4 for row in rows] == lines
    table = table_in(api.get(f"{page_of(version)}/diagnostics/rows"))
    assert [int(row["line"]) for row in table] == lines
    assert float(table[0].pop("slack")) == pytest.approx(machine["largest_slacks"][0]["slack"])
    assert table[0] == {
        "line": "41",
        "y": "no",
        "prediction": "yes",
        "a": "9",
        "b": "0",
        "shop": "'=z",
    }


def test_rows_of_weight_0_are_not_counted_as_trained_on(api):
    x, y = clouds(30)
    weighted = api.train(api.matrix(x, y, w=[1] * 20 + [0] * 10), weight="w")
    text = Page(api.get(page_of(weighted))).text
    assert "All 20 training rows" in text and "in 20 rows that it was trained on" in text


def test_a_regression_keeps_its_small_differences(api):
    x = np.arange(30)
    fine = api.train(api.table(x=x % 10, y=1000 + x % 10 / 1000), learner={"kernel": LINEAR}, cv={})
    text = Page(api.post(f"{page_of(fine)}/try", data={"f0": "7"})).text
    shown = re.search(r"Predicted y (\S+) Probably from (\S+) to (\S+):", text).groups()
    reply = api.predict(fine, [[7]], outputs=["interval"])
    expected = [*reply["predictions"], *reply["interval"][0]]
    assert [float(each.replace(",", "")) for each in shown] == pytest.approx(expected, abs=1e-5)
    assert "1,000 to 1,000.009" in Page(api.get(f"/console/datasets/{fine['dataset']}")).text


def test_a_regression_shows_whole_errors_in_its_units_even_if_its_target_is_quoted(api):
    x = np.arange(20) % 10
    y = [str(1000 + 100 * each + 300 * (n == 4)) for n, each in enumerate(x)]
    dataset = api.upload("\n".join(["x,y", *map("{},{}".format, x, y)]), types="y:category")["id"]
    own = api.train(dataset, learner={"type": "epsilon_svr", "kernel": LINEAR})
    [said] = api.predict(own, [[4]])["predictions"]
    text = Page(api.get(f"{page_of(own)}/diagnostics")).text
    assert f" 6 1700 {said:,.0f} {1700 - said:.4g} " in text
    rows = table_in(api.get(f"{page_of(own)}/diagnostics/rows"))
    in_all = float(re.search(r"in all\. (\S+)", text)[1])
    assert in_all == pytest.approx(sum(float(row["slack"]) for row in rows), rel=0.01)
    dots = Page(api.get(page_of(own))).all("circle", "dot")
    off_diagonal = [abs(float(dot["cx"]) / 480 + float(dot["cy"]) / 340 - 1) for dot in dots]
    assert sorted(off_diagonal)[-2] < 0.05 < max(off_diagonal)


def test_try_it_says_which_row_it_starts_from(api, version):
    url = f"{page_of(version)}/try"
    page = Page(api.get(url, params={"row": WRONG}))
    for each in (page, Page(api.post(url, data=page.form()))):
        assert f"from line {WRONG + 4} of the dataset, where y is no." in each.text


def test_try_it_sends_an_unseen_category_and_explains_the_answer(api, version):
    url, row = f"{page_of(version)}/try", {"a": -1, "b": 2, "shop": "new"}
    form = {"f0": "-1", "f1": "2", "f2": "other", "f2.other": "new"}
    page = Page(api.post(url, data=form))
    assert "A value is new to the model" in page.text and form.items() <= page.form().items()
    assert api.post(f"{url}/curl", data=form).text == page.curl and json.dumps(row) in page.curl
    reply = api.predict(version, [row], outputs=["contributions"])
    assert reply["predictions"] == ["no"] and "speaks for no or for yes" in page.text
    shown = re.search(r" a-1, typically \S+ (\S+) ", page.text)[1]
    assert float(shown) == pytest.approx(-reply["contributions"][0][0][0], rel=0.01)
    start = re.search(r"Where every row starts (\S+) ", page.text)[1]
    assert float(start) == pytest.approx(-reply["explanation"]["reference_decision"][0], rel=0.01)

    refused = Page(api.post(url, data=form | {"f1": "two"}), 422)
    assert "The row, column 'b'" in refused.text
    assert [each["name"] for each in refused.all("input") if "aria-invalid" in each] == ["f1"]


def test_of_many_classes_the_nearest_rival_is_explained(api):
    x, y = clouds(60, 3, 1)
    url = f"{page_of(api.train(api.matrix(x, y), learner={'kernel': LINEAR}))}/try"
    for value, words in ((1.8, "for 1 or for 0"), (3.3, "for 1 or for 2"), (6, "for 2 or for 1")):
        assert words in Page(api.post(url, data={"f0": value})).text


def test_the_terms_that_count_are_marked(api):
    texts, topics = messages()
    url = f"{page_of(api.train(api.table(text=texts, y=topics)))}/try"
    reply = api.post(url, data={"f0": "Zzz, my PASSWORD! passwords <b>"})
    assert "Predicted y login" in Page(reply).text
    assert '<mark class="for">PASSWORD</mark>! passwords &lt;b&gt;' in reply.text


def test_the_curl_line_of_a_very_wide_row_runs(api):
    x, y = clouds(4, width=9000)
    wide = api.train(api.matrix(x + 1 / 3, y), learner={"kernel": LINEAR})
    line = Page(api.get(f"{page_of(wide)}/try?row=1")).curl
    reply = subprocess.run(["sh"], input=line, text=True, capture_output=True, check=True)
    assert len(line) > 2**17 and json.loads(reply.stdout)["predictions"] == [1]
    page = api.get(f"/console/datasets/{wide['dataset']}?find=x8999")
    assert "leave_out.8999" in Page(page).values and len(page.content) < 30_000


def test_a_threshold_is_stored_with_the_errors_that_were_shown(api, version):
    url = f"{page_of(version)}/threshold"
    page = Page(api.get(f"{url}?cut=140"))
    assert [each["aria-label"] for each in page.all("svg", "chart")] == [
        *("ROC curve", "Precision against recall", "Calibration of the probabilities")
    ]
    assert "served at once" in page.text
    [made] = set(map(moved_to, at_once(lambda: api.post(url, data=page.form("/threshold")))))
    new = ok(api.get(made.removeprefix("/console")))
    assert new["version"] == ok(api.get(f"/models/{new['model']}"))["n_versions"] == 2

    held_out = ok(api.get(f"/jobs/{version['job']}/predictions?limit=1000"))["items"]
    flagged = [each["actual"] for each in held_out if each["decision"] > new["threshold"]["value"]]
    assert re.search(rf"that it flags \d+ {flagged.count('yes')} Missed", page.text)
    assert re.search(rf"Other rows that it flags \d+ {flagged.count('no')} ", page.text)
    beside = Page(api.get(made.rpartition("/")[0])).text
    assert f"Threshold Finds {flagged.count('yes') / 99:.1%} of “yes”" in beside
    assert new["cv"]["confusion"][0][1] == flagged.count("no")
    reply = api.predict(new, dataset=version["dataset"], outputs=["decision"])
    assert reply["decision"] == api.decision(version, dataset=version["dataset"]).tolist()
    cut = [value > new["threshold"]["value"] for [value] in reply["decision"]]
    assert [each == "yes" for each in reply["predictions"]] == cut
    assert not ok(api.post(f"{path_of(new)}/drift", json={"dataset": version["dataset"]}))[
        "drifted"
    ]
    exported = api.get(f"{made}/export").content
    assert ok(api.post("/models/again/import", content=exported), 201)["cv"] == new["cv"]


def test_a_dropped_file_comes_back_with_its_predictions(api, version):
    url = f"{page_of(version)}/predict"
    content = "id;a;b;shop\n007;-1,5;0;az\n008;4,5;0;Müller\n".encode()
    page = Page(api.post(url, files={"file": ("new.csv", content)}))
    assert "2 predictions for new.csv" in page.text and "A value is new" in page.text
    [link] = [each for each in page.links if each.startswith(f"{url}/")]
    table = table_in(api.get(link))
    assert [(row["id"], row["shop"], row["prediction"]) for row in table] == [
        *(("007", "az", "no"), ("008", "Müller", "yes"))
    ]
    assert float(table[1]["probability_yes"]) > 0.9
    refused = Page(api.post(url, files={"file": ("old.csv", b"a,b\n1,2\n")}), 422)
    assert "lacks the feature 'shop'" in refused.text and "old.csv" in refused.text
    refused = Page(api.post(url, files={"file": ("odd.csv", b"a,b,shop\n1,2,az\n1,no,az\n")}), 422)
    assert "Line 3, column 'b' holds 'no'; give a finite number, or leave it empty." in refused.text


def test_a_stored_dataset_is_predicted_by_a_job(api, version):
    url = f"{page_of(version)}/predict"
    job = job_of(api, api.post(f"{url}/dataset", data={"dataset": version["dataset"]}))
    [link] = [
        each for each in Page(api.get(f"/console/jobs/{job['id']}")).links if "export" in each
    ]
    expected = api.predict(version, dataset=version["dataset"])["predictions"]
    assert [row["prediction"] for row in table_in(api.get(link))] == expected


def test_importance_is_measured_and_shown(api, version):
    url = f"{page_of(version)}/importance"
    started = api.post(url, data=Page(api.get(url)).form("/importance"))
    [first, *_] = job_of(api, started)["result"]["features"]
    assert moved_to(api.get(moved_to(started))) == url
    assert first["name"] == "a" and f" a {first['mean']:.1%} " in Page(api.get(url)).text
    assert "was trained on these rows" in Page(api.get(url)).text
    other = api.table(a=[-1, 4], b=[0, 0], shop=["az", "az"], y=["no", "yes"])
    job_of(api, api.post(url, data={"dataset": other}))
    assert "was trained on these rows" not in Page(api.get(url)).text
    unlabelled = api.table(a=[1], b=[1], shop=["az"])
    assert Page(api.post(url, data={"dataset": unlabelled}), 422).form()["dataset"] == unlabelled


def test_drift_of_a_dataset_and_of_calls(api):
    own = api.train(api.matrix(X, Y))
    url, shifted = f"{page_of(own)}/drift", X + np.array([0, 3])
    assert "No calls in that time" in Page(api.get(url)).text
    assert "No drift was found" in Page(api.get(url, params={"source": own["dataset"]})).text
    api.predict(own, shifted)
    assert "These rows have drifted" in Page(api.get(url)).text
    dataset = api.matrix(shifted, Y)
    text = Page(api.get(url, params={"source": dataset})).text
    found = ok(api.post(f"{path_of(own)}/drift", json={"dataset": dataset}))["features"][1]
    assert f"x1{found['change']} {found['score']:.1%} Drifted" in text
    moved_to(api.post(url, data={"dataset": dataset}))
    assert "No drift was found" in Page(api.get(url, params={"source": dataset})).text
