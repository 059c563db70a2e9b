import re

import pytest

from service.console.formats import amount, number, tell_apart
from service.console.messages import prose
from tests.service.api import ok, unique_name
from tests.service.console.pages import Page


def test_a_list_is_searched_sorted_and_paged_both_ways(api):
    word = unique_name()
    for at in range(21):
        api.upload(b"x\n1\n", name=f"{word} Ü{(at * 8) % 21:02}")

    def names(page):
        return list(map(int, re.findall(rf"{word} Ü(\d+)", page.text)))

    newest = Page(api.get("/console/datasets", params={"q": f"ü {word.upper()}"}))
    assert names(newest) == [(at * 8) % 21 for at in range(20, 0, -1)] and not newest.step("prev")
    [by_name] = [link for link in newest.links if "sort=name" in link]
    first = Page(api.get(newest.url.join(by_name)))
    second = Page(api.get(first.step("next")))
    assert names(first) + names(second) == list(range(21)) and not second.step("next")
    assert names(Page(api.get(second.step("prev")))) == names(first)
    assert names(Page(api.get(first.url.copy_set_param("page", 10**30)))) == [20]
    assert "No such datasets" in Page(api.get("/console/datasets?q=%25%25%25")).text


def test_a_jobs_row_names_its_dataset_and_its_target(api):
    word = unique_name()
    dataset = api.upload(b"x,Churned\n1,a\n2,b\n", name=f"{word}.csv")["id"]
    version, link = api.train(dataset, target="Churned"), f"/console/datasets/{dataset}"
    for sort in ("model", "-dataset", "submitted"):
        page = Page(api.get("/console/jobs", params={"q": f"churned {word}", "sort": sort}))
        assert f"Predicts Churned {word}.csv" in page.text and link in page.links
    for sort in ("name", "-versions", "updated"):
        models = Page(api.get("/console/models", params={"q": version["model"], "sort": sort}))
        assert "Predicts Churned" in models.text
    ok(api.delete(f"/datasets/{dataset}"), 204)
    for url in (f"/console/jobs?q={version['model']}", f"/console/jobs/{version['job']}"):
        page = Page(api.get(url))
        assert "a deleted dataset" in page.text and link not in page.links


@pytest.mark.parametrize("most", [10, 16, 60])
def test_long_names_are_told_apart(most):
    names = [f"{'a' * 80}{one}{'b' * 80}{two}{'c' * 80}" for one in "123" for two in "45"]
    names += ["a" * 80, "a" * 81, "short"]
    briefs = tell_apart(names, most)
    assert len(set(briefs)) == len(names) and briefs[-1] == "short"
    assert max(map(len, briefs)) <= 3 * most


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (0.000031234, 0.00001, "0.00003123"),
        (1000.00312, 0.002, "1,000.00312"),
        (3701.23, 800, "3,701"),
        (591_519.4, 200_000, "591,519"),
        (-2.5e-12, 1e-12, "-2.5e-12"),
        (0.0, 1, "0"),
    ],
)
def test_an_amount_keeps_the_digits_that_vary(value, spread, text):
    assert amount(value, spread) == text


def test_numbers():
    assert [number(each) for each in (100, 0.5, 999.96, 12345.6, 1e12)] == [
        *("100", "0.5", "1,000", "12,346", "1e+12")
    ]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("If not, pass `delimiter`.", "If not, set “Cells are separated by”."),
        ("Set `learner.type` to c_svc.", "Set “The answer is” to “One of a few classes”."),
        ("It has '`sheet` in row 3' in row 3.", "It has '`sheet` in row 3' in line 5."),
        ("Row 0 is the file's; a cell's `x`.", "Line 2 is the file's; a cell's x."),
        ("There is no dataset 'a'; GET /datasets lists the ids.", "There is no dataset 'a'."),
        (
            "If not, pass decimal=, or quote=none; use f1_macro.",
            "If not, set “Decimal mark” to “Comma, as in 3,5” or “Text is enclosed in” to "
            "“Nothing; quotes are text”; use macro F1.",
        ),
        ("No better rmse, mcc or roc_auc.", "No better RMSE, Matthews correlation or ROC AUC."),
        ("Give one, or null for a missing value.", "Give one, or leave it empty."),
        ("Or pass types=<b>:number.", "Or read it again with the type “Number”."),
    ],
)
def test_messages_use_the_forms_words_and_leave_the_users_alone(message, words):
    assert prose(message, lambda row: f"line {row + 2}").striptags() == words
