"""Files, datasets and JSON rows are all read by the version's schema."""

import csv
import gzip
import io
import json

import pytest
from numpy.testing import assert_allclose

from service.serving.replies import wants_csv
from tests.service.api import ok, refused, warnings_of
from tests.svmd_core.readers.files import parquet, workbook

TRAINING = """\
;Size;Region;day;y
0;1,5;NA;23/01/2025;=1+1
1;2,5;007;03/02/2025;=1+1
2;8,5;EU;03/11/2025;-1
3;9,5;?;04/12/2025;-1
"""
ROWS = [
    {"Size": 1.5, "Region": "NA", "day": "2025-02-03"},
    {"Size": None, "Region": "007", "day": None},
    {"Size": 9, "Region": None, "day": "2025-12-04"},
]
CSV = {"Accept": "text/csv"}


@pytest.fixture(scope="module")
def training(api):
    return api.upload(TRAINING)["id"]


@pytest.fixture(scope="module")
def version(api, training):
    return api.train(training)


@pytest.fixture(scope="module")
def send(api, version):
    def post(content, headers=None, **query):
        params = {"model": version["model"], **query}
        return api.post("/predict", content=content, params=params, headers=headers)

    return post


def test_dates_are_features_and_an_unnamed_index_is_not(api, version):
    assert version["features"] == [
        {"name": "Size", "type": "number"},
        {"name": "Region", "type": "category", "categories": ["007", "EU", "NA"]},
        {"name": "day", "type": "datetime", "date_order": "dmy"},
    ]
    assert "'c1'" in warnings_of(version)["id_column"]
    day = api.parameters(version)["preprocess"]["columns"][-1]
    days_since_1970 = [20111, 20122, 20395, 20426]
    assert day["center"] == pytest.approx(86_400 * sum(days_since_1970) / 4)


def test_a_run_together_id_is_left_out_and_a_lone_column_is_not(api):
    version = api.train(api.table(PASSENGERID=range(20), x=range(20), y="ab" * 10))
    assert "'PASSENGERID'" in warnings_of(version)["id_column"]
    version = api.train(api.upload("1\n2\n3\n")["id"], target=None, learner={"type": "one_class"})
    assert version["features"] == [{"name": "c1", "type": "number"}]


def test_every_form_gives_the_same_answers(api, version, send):
    expected = api.decision(version, ROWS)
    loose = [
        {" size": "1.5", "REGION": " na", "Day": "03/02/2025"},
        {"Size": "NA", "Region": 7, "day": ""},
        {"size": 9, "region": "?", "day": "4 Dec 2025"},
    ]
    assert_allclose(api.decision(version, loose), expected)
    text = "DAY ;size;region\n03/02/2025;1,5;NA\n;NA;007\n04/12/2025;9;\n"
    dataset = api.upload(text, date_order="dmy", types="region:category")["id"]
    assert_allclose(api.decision(version, dataset=dataset), expected)
    for content in (
        text,
        gzip.compress(b"1.5,NA,03/02/2025\n,007,\n9,?,04/12/2025\n"),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps([list(row.values()) for row in ROWS]),
        parquet(ROWS),
        workbook(s=[list(ROWS[0]), *(row.values() for row in ROWS)]),
    ):
        reply = ok(send(content, outputs="decision", version=1))
        assert_allclose(reply["decision"], expected)
        assert reply["warnings"] == []
    form = api.post("/predict", params={"model": version["model"]}, files={"file": text})
    assert ok(form)["predictions"] == api.predict(version, ROWS)["predictions"]


def test_a_csv_reply_keeps_ids_whole_and_formulas_inert(api, version, send):
    text = "@id,n,Size,Region,day,tÿpo\n007,1,1,NA,,\n+cmd|x,2,9,EU,,\n"
    reply = send(text, CSV, keep="@id,n", outputs=["decision", "distance"])
    header, *rows = csv.reader(io.StringIO(reply.text))
    assert header == ["'@id", "n", "prediction", "decision", "distance"]
    assert [row[:3] for row in rows] == [["007", "1", "'=1+1"], ["'+cmd|x", "2", "-1"]]
    as_json = ok(send(text, keep=["@id", "n"], outputs="decision"))
    assert [[float(row[3])] for row in rows] == as_json["decision"]
    assert as_json["kept"][0] == {"@id": "007", "n": 1}
    assert json.loads(reply.headers["Svmd-Warnings"]) == as_json["warnings"] != []
    assert reply.headers["Svmd-Version"] == "1"

    body = {"model": version["model"], "rows": ROWS[:1]}
    assert api.post("/predict", json=body, headers=CSV).text == "prediction\r\n'=1+1\r\n"


def test_accept_headers():
    assert all(map(wants_csv, ["text/csv", "TEXT/CSV, */*", "application/json;q=0.5, text/csv"]))
    assert not any(map(wants_csv, [None, "*/*", "application/json, text/csv", "text/csv;q=0"]))


@pytest.mark.parametrize(
    ("text", "query", "code", "mention"),
    [
        ("Size,Region,day\n1,EU,\nNaN,EU,\n", {}, "invalid_value", "Row 1, column 'Size'"),
        ("Size,Region,day\n1e999,EU,\n", {}, "invalid_value", "'1e999'"),
        ("Size,Region,day\n1,EU,12/31/2025\n", {}, "invalid_value", "column 'day'"),
        ("Size,Region\n1,EU\n", {}, "missing_feature", "'day'"),
        ("size,SIZE,Region,day\n1,2,EU,\n", {}, "missing_feature", "'Size'"),
        ("Size,Region,day\n1,EU,\n", {"keep": "id"}, "unknown_column", "'id'"),
        ("Size,Region,day\n1,EU,\n", {"outputs": "decison"}, "invalid_request", "outputs"),
        ("Size,Region,day\n1,EU,\n", {"extends": "ds_1"}, "invalid_request", "extends"),
        ("", {}, "no_rows", "no rows"),
    ],
)
def test_a_bad_file_is_refused_by_place(send, text, query, code, mention):
    refused(send(text, **query), 422, code, mention)


def test_an_ambiguous_value_is_never_guessed(api):
    version = api.train(api.table(day=["2025-01-01", "2025-12-01"], x=[1, 2], y="ab"))
    refused(api.ask(version, [["03/04/2025", 1]]), 422, "ambiguous_value", "date_order")
    refused(api.ask(version, [[None, "1,234"]]), 422, "ambiguous_value", "'1,234'")
    query = {"model": version["model"], "date_order": "mdy"}
    reply = ok(api.post("/predict", content="day,x\n11/04/2025,\n", params=query))
    assert reply["predictions"] == ["b"]


def test_a_blank_line_in_one_column_is_a_missing_value(api):
    version = api.train(api.table(x=[0, 1, 2, 3, 50], y="aaabb"))
    query = {"model": version["model"], "outputs": "decision"}
    reply = ok(api.post("/predict", content="x\n1\n\n3\n", params=query))
    assert_allclose(reply["decision"], api.decision(version, [[1], [None], [3]]))


def test_a_version_that_knows_a_question_mark_still_finds_it(api):
    text = "kind,y\n?,a\np,b\nq,b\n"
    version = api.train(api.upload(text, types="kind:category")["id"])
    dataset = api.upload(text)
    assert dataset["columns"][0]["missing"] == 1
    expected = api.decision(version, [["?"], ["p"], ["q"]])
    assert_allclose(api.decision(version, dataset=dataset["id"]), expected)


def test_evaluation_matches_names_and_labels_loosely(api):
    version = api.train(api.table(x=[0, 9], y=["No", "Yes"]))
    reply = api.evaluate(version, api.upload("X,Y\n0,NO\n9,yes\n")["id"])
    assert (reply["confusion"], reply["warnings"]) == ([[1, 0], [0, 1]], [])


def test_added_rows_are_read_as_the_first_were(api, training):
    more = api.upload("4;1.234;EU;03/04/2025;-1\n", extends=training)
    last = {"c1": 4, "Size": 1234, "Region": "EU", "day": "2025-04-03", "y": "-1"}
    assert api.rows(more["id"])[4] == last

    first = api.upload("Łódź:a\n".encode("cp1250"), encoding="cp1250", delimiter=":", header=False)
    more = api.upload("Gdańsk:b\n".encode("cp1250"), extends=first["id"])
    assert api.rows(more["id"]) == [{"c1": "Łódź", "c2": "a"}, {"c1": "Gdańsk", "c2": "b"}]


def predict_file(api, version, content):
    query = {"model": version["model"], "outputs": "decision"}
    return api.post("/predict", content=content, params=query)


def test_stray_quotes_cost_no_prediction(api):
    version = api.train(api.upload("note\tx\ty\nok\t1\ta\nok\t2\ta\nbad\t8\tb\nbad\t9\tb\n")["id"])
    text = 'note\tx\nok\t1\n"open\t9\nok\t1\nbad\t9\na 2"\t1\n'
    assert len(ok(predict_file(api, version, text))["predictions"]) == 5


def test_a_unit_stays_with_its_feature(api):
    training = api.upload("x,y\n1 kg,a\n2 kg,a\n8 kg,b\n9 kg,b\n")
    version = api.train(training["id"])
    assert version["features"] == [{"name": "x", "type": "number", "unit": "kg"}]
    expected = api.decision(version, [[3], [7]])
    assert_allclose(api.decision(version, [["3 kg"], ["7kg"]]), expected)
    reply = ok(predict_file(api, version, "x\n3 kg\n7\n"))
    assert (reply["decision"], reply["warnings"]) == (expected.tolist(), [])

    pounds = "x,y\n3 lb,a\n7 lb,b\n"
    for reply in (
        api.ask(version, [["3 lb"]]),
        predict_file(api, version, pounds),
        api.ask(version, dataset=api.upload(pounds)["id"]),
        api.post("/datasets", content=pounds, params={"extends": training["id"]}),
    ):
        refused(reply, 422, "invalid_value", "'kg'")


def test_categories_that_were_learnt_with_their_quotes_or_signs_still_match(api):
    text = "'code','price','y'\n'1',$5,'-1'\n'2',$5,'-1'\n'3',$9.50,'1'\n'1',$7,'1'\n"
    training = api.upload(text, quote="none", types="'price':category")["id"]
    version = api.train(training, target="'y'")
    assert version["features"][0]["categories"] == ["'1'", "'2'", "'3'"]
    expected, again = api.decision(version, dataset=training), api.upload(text)
    assert [column["type"] for column in again["columns"]] == ["number"] * 3
    for reply in (
        ok(predict_file(api, version, text)),
        api.predict(version, dataset=again["id"], outputs=["decision"]),
    ):
        assert (reply["decision"], reply["warnings"]) == (expected.tolist(), [])
    first, second = api.evaluate(version, again["id"]), api.evaluate(version, training)
    assert all(first[field] == second[field] for field in ("metrics", "confusion", "warnings"))
    assert api.rows(api.upload(text, extends=training)["id"]) == api.rows(training) * 2


def test_libsvm_rows_need_no_labels(api):
    version = api.train(api.upload("1 1:1\n1 1:2\n-1 2:1\n-1 2:2\n")["id"], target=None)
    bare = api.upload("1:3\n2:3\n")
    assert ok(predict_file(api, version, "1:3\n2:3\n"))["predictions"] == [1, -1]
    assert api.predict(version, dataset=bare["id"])["predictions"] == [1, -1]
    refused(api.submit(bare["id"], target=None), 422, "invalid_request", "`target`")


@pytest.mark.parametrize(
    ("counter", "more", "is_left_out"),
    [
        (range(1, 25), {}, True),
        ([*range(500, 510), *range(512, 526)], {}, True),
        (range(24, 0, -1), {}, True),
        (range(1, 25), {"features": ["nr", "x"]}, False),
        (range(1, 25), {"exclude": ["x"]}, False),
        (range(1990, 2014), {}, False),
        ([*range(12)] * 2, {}, False),
        (range(0, 48, 2), {}, False),
    ],
)
def test_a_column_that_counts_the_rows_is_no_feature(api, counter, more, is_left_out):
    version = api.train(api.table(nr=counter, x=[1, 5, 2] * 8, y="a" * 12 + "b" * 12), **more)
    assert ("nr" not in [feature["name"] for feature in version["features"]]) == is_left_out
    assert ("id_column" in warnings_of(version)) == is_left_out
