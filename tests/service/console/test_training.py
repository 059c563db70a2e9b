import io

import pytest

from service.console.drafts import Draft
from service.console.train_form import train_spec
from service.console.wording import ENCODERS
from svmd_core.choices.settling import apply_rules
from svmd_core.errors import ProblemError
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from tests.service.api import Api, ok, unique_name
from tests.service.console.pages import Page, at_once, clouds, job_of, moved_to, page_of, upload
from tests.svmd_core.tables import LIMITS, mixed_table, table_of


def spec_of(table, **form):
    return train_spec("ds", table, Draft.of({"model": "m"} | form), LIMITS).stored()


def test_train_is_auto_and_nothing_else():
    assert spec_of(mixed_table(), target="5") == {
        "dataset": "ds",
        "model": "m",
        "target": "y",
        "auto": True,
        "time_limit": 120,
    }


def test_each_option_sets_its_field():
    form = {"target": "2", "encode.4": "log", "encode.0": "log", "leave_out.0": "on"}
    form |= {"leave_out.2": "on", "folds": "3", "time_column": "3", "metric": "f1", "cells": "2000"}
    form |= {"positive": "true", "goal": "recall", "percent": "80", "kernel": "linear"}
    spec = spec_of(mixed_table(), **form, balanced="on", time_limit="0")
    assert spec["exclude"] == ["size"] and "time_limit" not in spec
    assert spec["preprocess"] == {"encode": {"weight": {"type": "log"}}}
    assert spec["cv"] == {"folds": 3, "time_column": "picked", "metric": "f1"}
    assert (spec["positive"], spec["threshold"]) == ("true", {"recall": 0.8})
    assert spec["learner"] == {
        "kernel": {"type": "linear"},
        "class_weight": "balanced",
        "cells": {"max_rows": 2000},
    }
    assert spec_of(mixed_table(), target="none")["learner"] == {"type": "one_class"}
    assert spec_of(mixed_table(), target="2", metric="brier")["learner"] == {"probability": True}


@pytest.mark.parametrize(
    ("type_", "encoder"), [(type_, encoder) for type_, own in ENCODERS.items() for encoder in own]
)
def test_every_encoder_on_offer_makes_a_feature(type_, encoder):
    rows = (f"{n % 4},no. {n % 3}0,{n % 3}0,2025-01-{n + 1:02},{n % 2}" for n in range(12))
    table = read_file(
        io.BytesIO("\n".join(["number,category,digits,datetime,y", *rows]).encode()),
        FileOptions(types="digits:category"),
        LIMITS,
    ).table
    name = "digits" if (type_, encoder) == ("category", "number") else type_
    form = {"model": "m", "target": "4", f"encode.{table.names.index(name)}": encoder}
    draft, plan = apply_rules(train_spec("ds", table, Draft.of(form), LIMITS), table, LIMITS)
    assert (
        draft.request.preprocess.encode[name].type == encoder and name in plan.encoder.schema.names
    )


@pytest.mark.parametrize("n_rows", [12, 28])
def test_a_target_of_dates_is_a_question(n_rows):
    table = table_of("x,day\n" + "".join(f"{n % 5},2025-01-{n + 1:02}\n" for n in range(n_rows)))
    with pytest.raises(ProblemError, match="too many to be classes"):
        spec_of(table, target="1")
    assert spec_of(table, target="1", answer="c_svc")["learner"] == {"type": "c_svc"}


def test_amounts_are_a_regression_even_beside_an_option_for_classes(api):
    lines = "".join(f'{n % 7}.5,"${591_519 + 7_001 * (n % 7) + n:,}"\n' for n in range(24))
    url = upload(api, "houses.csv", f"rooms,price\n{lines}".encode())
    form = {"target": "1", "model": unique_name(), "kernel": "linear"}
    page = Page(api.post(url, data=form | {"probability": "on"}), 422)
    assert "“Give each class a probability” is for classes" in page.text
    assert (form | {"probability": "on"}).items() <= page.form(url).items()
    assert job_of(api, api.post(url, data=form))["result"]["task"] == "regression"


def test_choices_outlast_paging_and_reach_any_column(api, server):
    x, y = clouds(24, width=130)
    url = f"/console/datasets/{api.matrix(x, y)}"
    with Api(server.url) as browser:

        def press(page, button, **changes):
            sent = browser.post(url, data=page.form(url) | changes | {"go": button})
            return Page(browser.get(moved_to(sent)))

        chosen = {"target": "130", "model": unique_name(), "kernel": "linear"}
        page = press(Page(browser.get(url)), "row=10", **chosen, **{"leave_out.1": "on"})
        assert "Rows 11 to 20 of 24" in page.text
        page = press(page, "page=1", find="X10")
        assert "Rows 11 to 20" in page.text and "leave_out.1" not in page.form(url)
        page = press(page, "page=1", find="x12", **{"leave_out.100": "on"})
        press(page, "leave_out")
        back = Page(browser.get(url))
        assert "Left out: x1, x12, x100, x120" in back.text
        job = job_of(api, browser.post(url, data=back.form(url) | {"go": "train"}))
    left_out = {f"x{at}" for at in (1, 12, 100, *range(120, 130))}
    features = {feature["name"] for feature in job["result"]["features"]}
    assert features == {f"x{at}" for at in range(130)} - left_out
    assert "Left out" not in Page(api.get(url)).text

    assert moved_to(api.get(f"/console/jobs/{job['id']}?follow=1")) == page_of(job["result"])
    text = Page(api.get(page_of(job["result"]))).text
    assert text.count(job["result"]["cv"]["verdict"]["message"].partition(";")[0]) == 1
    assert "The search for settings" in text
    assert "What svmd chose" in text and "Neither class is rare" in text


def test_a_double_click_trains_once_and_a_name_in_use_is_a_question(api):
    url, name = f"/console/datasets/{api.matrix(*clouds(12))}", unique_name()
    chosen = {"target": "2", "model": name, "kernel": "linear"}

    def fresh():
        return Page(api.get(url)).form(url) | chosen | {"seen": ""}

    form = fresh()
    first, second = at_once(lambda: api.post(url, data=form))
    assert moved_to(first) == moved_to(second)
    job_of(api, first)
    assert moved_to(api.post(url, data=form)) == moved_to(first)

    asked = Page(api.post(url, data=fresh()))
    assert f"This adds a version to {name}" in asked.text and "served at once" in asked.text
    ok(api.put(f"/models/{name}/aliases/production", json={"version": 1}))
    asked = Page(api.post(url, data=asked.form(url)))
    assert "Version 1 stays in production" in asked.text
    assert len(ok(api.get("/jobs", params={"model": name}))["items"]) == 1
    assert job_of(api, api.post(url, data=asked.form(url)))["result"]["version"] == 2


def test_a_refusal_is_in_the_forms_words_and_keeps_it(api):
    url = f"/console/datasets/{api.table(x=range(6), y='aaaaaa', z='ababab')}"
    for form, words in (
        ({"target": "2", "model": "no spaces"}, "“Model name” takes up to 64 letters"),
        ({"target": "1", "model": "m"}, "set “Column to predict” to “Nothing: find unusual rows”"),
        ({"target": "2", "model": unique_name(), "positive": "c"}, "“The class to find” names 'c'"),
        ({"target": "none", "model": "m", "folds": "3"}, "“Folds” is for scoring"),
        ({"target": "2", "model": "m", "answer": "epsilon_svr"}, "“An amount” needs a column of"),
        ({"target": "2", "model": "m", "percent": "lots"}, "“Its goal, in percent” is not valid"),
    ):
        page = Page(api.post(url, data=form), 422)
        assert words in page.text and form.items() <= page.form(url).items()
    assert (
        "“Column to predict” names no column" in Page(api.post(url, data={"target": 9}), 422).text
    )
