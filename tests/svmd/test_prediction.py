"""`Client.predict`: any kind of data, of any size, answered by one version."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from svmd import APIError, SvmdError

OVER_THE_LIMIT = 100_001


@pytest.fixture(scope="module")
def frame(penguins_csv):
    return pd.read_csv(penguins_csv)


@pytest.fixture(scope="module")
def sign(client):
    """Predicts "=low" below 0 and "high" above; `code` is a category that looks like a number."""
    rows = [{"x": x, "code": "007", "y": "high" if x > 0 else "=low"} for x in (-2, -1, 1, 2)]
    dataset = client.datasets.create([*rows, rows[0] | {"code": "other"}])
    return client.train(dataset, model="svmd-sign", target="y", learner={"C": 100}).model


def test_every_kind_of_data_gets_the_same_answer(client, birds, penguins, penguins_csv, frame):
    [expected] = client.predict_dataset(birds, penguins, outputs=["decision"])
    assert np.mean(frame.species == expected.predictions) > 0.97
    features = [feature.name for feature in client.models.version(birds).features]
    for data in (
        penguins,
        penguins_csv,
        str(penguins_csv),
        frame,
        frame.to_dict("records"),
        frame.to_dict("list"),
        frame[features].to_numpy(),
        pl.read_csv(penguins_csv, null_values="NA"),
    ):
        answer = client.predict(birds, data, outputs=["decision"], page_size=150)
        assert answer.predictions == expected.predictions
        assert np.allclose(answer.decision, expected.decision, atol=1e-5)
        assert answer.next_offset is None
    assert client.predict(birds, frame.head(0)).predictions == []


def test_pages_are_joined_in_order(client, birds, frame):
    rows = frame.assign(id=range(344), note="unheard of")
    options = {"keep": ["id"], "outputs": ["probability", "decision", "distance"]}
    whole, paged = (client.predict(birds, rows, page_size=n, **options) for n in (344, 100))
    assert paged.kept == [{"id": n} for n in range(344)]
    for output in options["outputs"]:
        assert np.allclose(getattr(paged, output), getattr(whole, output), atol=1e-5)
    assert [warning.code for warning in paged.warnings] == ["unknown_columns"]


def test_a_moved_alias_does_not_reach_later_pages(client, proxy, proxied, birds, sign, frame, name):
    for model in (birds, sign):
        client.models.import_(name, client.models.export(model))
    client.models.set_alias(name, "production", 1, force=True)

    def move():
        client.models.set_alias(name, "production", 2, force=True)

    proxy.script += [None, move]
    answer = proxied.predict(name, frame, page_size=150)
    assert (answer.version, len(answer.predictions), len(proxy.seen)) == (1, 344, 3)
    assert proxied.predict(name, [[1, "007"]]).version == 2


@pytest.mark.parametrize(("fault", "stored"), [("wide", False), ("wide", True), (np.inf, False)])
def test_an_error_names_the_callers_row(client, sign, fault, stored):
    rows = [{"x": fault if n == 7 else str(n), "code": "007"} for n in range(9)]
    data = client.datasets.create(rows, types={"x": "category"}) if stored else rows
    with pytest.raises(SvmdError, match=r"^Row 7, column 'x'"):
        client.predict(sign, data, page_size=3)


def test_a_file_over_the_limit_is_answered_as_a_small_one_is(client, sign):
    def predict(n_rows):
        file = io.BytesIO(b"id,x,code\n" + b"01,1,007\n" * (n_rows - 1) + b'"=a\r\nb",-1,007\n')
        return client.predict_csv(sign, file, keep=["id"])

    before = {dataset.id for dataset in client.datasets.list()}
    for n_rows in (3, OVER_THE_LIMIT):
        answer = predict(n_rows)
        assert answer.text == "id,prediction\n" + "01,high\n" * (n_rows - 1) + "\"'=a\nb\",'=low\n"
        assert answer.warnings == []
    assert {dataset.id for dataset in client.datasets.list()} == before


def test_csv_pages_keep_line_ends_and_commas_within_cells(client, sign):
    name, cells = 'a,\r\n"b"', ["1\r\n2", "x\ry", "é"]
    rows = [{"x": 1, "code": "new", name: cell} for cell in cells]
    answer = client.predict_csv(sign, rows, keep=[name], page_size=2)
    table = list(csv.reader(io.StringIO(answer.text, newline="")))
    assert [row[0] for row in table] == [name, *cells]
    assert [warning.code for warning in answer.warnings] == ["unknown_category"]
    file = io.BytesIO(b'x,code,"a,b"\n1,007,7\n')
    assert client.predict(sign, file, keep=["a,b"]).kept == [{"a,b": "7"}]


def test_a_files_ids_are_echoed_as_text_and_its_features_as_they_are(client, sign):
    answer = client.predict(sign, io.BytesIO(b"id,x,code\n5,1,007\n"), keep=["id", "x"])
    assert answer.kept == [{"id": "5", "x": 1}]
    with pytest.raises(APIError, match="The call needs 'id'"):
        client.predict(sign, io.BytesIO(b"x,code\n1,007\n"), keep=["id"])


def test_a_sparse_files_labels_and_features_are_echoed_as_numbers(client, name):
    lines = b"+1 1:2 3:1\n-1 1:-2\n"
    client.train(client.datasets.upload(io.BytesIO(lines)), model=name)
    answer = client.predict(name, io.BytesIO(lines), keep=["label", "3"])
    assert answer.kept == [{"label": 1, "3": 1}, {"label": -1, "3": 0}]


def test_warnings_that_do_not_fit_beside_the_csv_are_counted(client, name):
    columns = [f"category number {n}" for n in range(40)]
    dataset = client.datasets.create([["a"] * 41, ["b"] * 41], columns=[*columns, "y"])
    client.train(dataset, model=name, target="y")
    *told, rest = client.predict_csv(name, [["new"] * 40]).warnings
    assert rest.message.startswith(f"{40 - len(told)} more")


def test_options_that_do_not_apply_are_refused(client, sign):
    with pytest.raises(SvmdError, match="`treshold`"):
        client.predict(sign, [[1, "007"]], treshold=0.5)
    with pytest.raises(APIError, match="`treshold`") as refused:
        client.predict(sign, io.BytesIO(b"x,code\n1,007\n"), treshold=0.5)
    assert refused.value.request_id
