import gzip
import json

import pytest

from tests.service.api import ok, refused, unique_name, warnings_of

CSV = "size,colour,ripe\n1.5,red,true\n,green,false\n3,,TRUE\n"
ROWS = [
    {"size": 1.5, "colour": "red", "ripe": True},
    {"size": None, "colour": "green", "ripe": False},
    {"size": 3, "colour": None, "ripe": True},
]


def types_of(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


@pytest.mark.parametrize(
    "request_",
    [
        {"content": CSV},
        {"content": CSV, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": gzip.compress(CSV.encode())},
        {"content": CSV.replace("\n", "\r\n").encode("utf-8-sig")},
        {"content": CSV.replace("\n", "\r")},
        {"content": CSV.encode("utf-16")},
        {"content": "\n" + CSV.replace("\n", "\n\n")},
        {"content": CSV.replace(",", "\t")},
        {"content": CSV.replace(",", "|")},
        {"content": CSV.replace(",", " , ")},
        {"content": CSV.replace(",", ";").replace(".", ",")},
        {"content": CSV.replace("\n", ",,\n")},
        {"files": {"file": ("fruit.csv", CSV)}},
        {"files": {"file": ("fruit.csv.gz", gzip.compress(CSV.encode()))}},
        {"json": {"rows": ROWS}},
        {"json": {"columns": list(ROWS[0]), "rows": [list(row.values()) for row in ROWS]}},
        {"content": gzip.compress(json.dumps(ROWS).encode())},
    ],
)
def test_every_spelling_of_a_table_reads_the_same(api, request_):
    dataset = ok(api.post("/datasets", **request_), 201)
    assert dataset["columns"] == [
        {"name": "size", "type": "number", "missing": 1},
        {"name": "colour", "type": "category", "missing": 1},
        {"name": "ripe", "type": "boolean", "missing": 0},
    ]
    assert dataset["warnings"] == []
    assert api.rows(dataset["id"]) == ROWS


def test_the_reply_says_how_the_file_was_read(api):
    text = "Größe;Straße\n1,5;Müller\n2,5;Köln\n"
    dataset = api.upload(gzip.compress(text.encode("cp1252")), name="de")
    assert dataset["name"] == "de"
    assert dataset["read_as"] == {
        "format": "csv",
        "compression": "gzip",
        "encoding": "cp1252",
        "delimiter": ";",
        "decimal": ",",
        "header": True,
    }
    assert api.rows(dataset["id"])[0] == {"Größe": 1.5, "Straße": "Müller"}
    assert ok(api.get(f"/datasets/{dataset['id']}")) == dataset


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("1,2,g\n3,4,h\n", {"c1": 1, "c2": 2, "c3": "g"}),
        ("M,0.4\nF,0.3\nM,0.2\n", {"c1": "M", "c2": 0.4}),
        (" 9  -1 0.5 \n 6 -1   1\n", {"c1": 9, "c2": -1, "c3": 0.5}),
        ("NA,2\n3,4\n", {"c1": None, "c2": 2}),
        ("city\nNew York\nOslo\n", {"city": "New York"}),
        (",a\n0,5\n1,6\n", {"c1": 0, "a": 5}),
        ("kind,2019\n" + "a,1\nb,2\n" * 10, {"kind": "a", "2019": 1}),
        ('a,b\n"x, ""y""\nz",1\nw,2\n', {"a": 'x, "y"\nz', "b": 1}),
    ],
)
def test_headers_and_delimiters_are_detected(api, text, first_row):
    assert api.rows(api.upload(text)["id"])[0] == first_row


def test_options_override_detection(api):
    text = "1:2:3\n007:Łódź:2,5\n".encode("cp1250")
    options = {"delimiter": ":", "decimal": ",", "encoding": "cp1250", "types": "1:category"}
    dataset = api.upload(text, format="csv", header=True, **options)
    assert api.rows(dataset["id"]) == [{"1": "007", "2": "Łódź", "3": 2.5}]


def test_na_is_a_category_among_text_and_missing_among_numbers(api):
    from_csv = api.upload("region,n\nNA,1\nEU,NA\n007,3\n")["id"]
    from_json = api.table(region=["NA", "EU", "007"], n=[1, "NA", 3])
    expected = [{"region": "NA", "n": 1}, {"region": "EU", "n": None}, {"region": "007", "n": 3}]
    assert api.rows(from_csv) == api.rows(from_json) == expected


def test_a_mostly_numeric_column_is_never_silently_a_category(api):
    few_strays = api.upload("x\n" + "1\n" * 20 + "12kg\n")
    assert few_strays["columns"] == [{"name": "x", "type": "number", "missing": 1}]
    assert "'12kg' in row 20" in warnings_of(few_strays)["stray_cells"]

    many_strays = api.upload("x\n1\n2\nabc\n4\n")
    assert types_of(many_strays) == {"x": "category"}
    assert "'abc' in row 2" in warnings_of(many_strays)["numbers_as_category"]

    in_quotes = api.upload('{"rows": [{"x": "1"}, {"x": "2"}]}')
    assert types_of(in_quotes) == {"x": "category"}
    assert "numbers_as_category" in warnings_of(in_quotes)


@pytest.mark.parametrize("cell", ["<5", "(3.5)"])
def test_formatted_numbers_are_never_silently_a_category(api, cell):
    dataset = api.upload(f'x,y\n"{cell}",1\n"{cell}",2\n')
    assert f"'{cell}' in row 0" in warnings_of(dataset)["numbers_as_category"]


@pytest.mark.parametrize(
    ("text", "options", "first_row", "codes"),
    [
        ("x\ty\n1,234\t1\n2,500\t2\n", {}, {"x": 1.234, "y": 1}, ["ambiguous_decimal"]),
        ("x;y\n1.234;1\n2.500;2\n", {}, {"x": 1.234, "y": 1}, ["ambiguous_decimal"]),
        ("x\ty\n1,234\t1\n2,500\t2\n", {"decimal": ","}, {"x": 1.234, "y": 1}, []),
        ("x\ty\n1,234\t1\n0,500\t2\n", {}, {"x": 1.234, "y": 1}, []),
        ("x;y\n1,234;1\n2,500;2\n", {}, {"x": 1.234, "y": 1}, ["ambiguous_decimal"]),
        ("x\ty\n1,234\t0.5\n2,500\t2\n", {}, {"x": 1234, "y": 0.5}, []),
        ("x;y\n1.234;0,5\n2.500;2\n", {}, {"x": 1234, "y": 0.5}, []),
        ('x,y\n"1,234",1\n5,2\n', {}, {"x": 1234, "y": 1}, ["ambiguous_decimal"]),
        ('x,y\n"1,234",1\n5,2\n', {"decimal": ","}, {"x": 1.234, "y": 1}, []),
        ('x,y\n"1,234",1\n"1,234,567",2\n', {}, {"x": 1234, "y": 1}, []),
        ('x,y\n"1,5",1\n2,2\n', {}, {"x": 1.5, "y": 1}, ["ambiguous_decimal"]),
        ("x;y\n1 234,5;−1\n2;2\n", {}, {"x": 1234.5, "y": -1}, []),
    ],
)
def test_thousands_are_never_silently_decimals(api, text, options, first_row, codes):
    dataset = api.upload(text, **options)
    assert (api.rows(dataset["id"])[0], list(warnings_of(dataset))) == (first_row, codes)


def test_what_is_lost_in_reading_is_reported(api):
    assert "Line 3" in warnings_of(api.upload("a,b,c\n1,2,3\n4,6\n7,8,\n"))["short_rows"]
    assert "long_integers" in warnings_of(api.upload("key\n9007199254740995\n1\n"))


@pytest.mark.parametrize(
    ("text", "n_features", "rows"),
    [
        ("+1 qid:4 3:2 1:0.5 # note\n-1\n\n", 3, [{"label": 1, "1": 0.5, "3": 2}, {"label": -1}]),
        ("# title\n0\n2.5\t0:1\t2:1e-3", 3, [{"label": 0}, {"label": 2.5, "0": 1, "2": 0.001}]),
        ("1 2000000000:1\n", 2_000_000_000, [{"label": 1, "2000000000": 1}]),
    ],
)
def test_libsvm_text(api, text, n_features, rows):
    dataset = api.upload(text)
    assert (types_of(dataset), dataset["n_features"]) == ({"label": "number"}, n_features)
    assert api.rows(dataset["id"]) == rows


@pytest.mark.parametrize(
    ("content", "options", "status", "code", "mention"),
    [
        ("1 1:1\n\n1 1:0,5\n", {}, 422, "invalid_file", "Line 3 has '1:0,5'"),
        ("1 1:0,5", {}, 422, "invalid_file", "Line 1"),
        ("1 1:1\n1 2:1 2:3\n", {}, 422, "invalid_file", "Line 2"),
        ("1 1:1\n1 1:nan\n", {}, 422, "invalid_file", "Line 2"),
        ("1 1:1\n1 -3:1\n", {}, 422, "invalid_file", "Line 2"),
        ("1 1:1\n1 99999999999999999999:1\n", {}, 422, "invalid_file", "Line 2"),
        ("1 1:1\n2:1 3:1\n", {}, 422, "invalid_file", "label"),
        ("cat 1:2 2:3\ndog 1:1 2:5\n", {}, 422, "invalid_file", "Line 1 has 'cat'"),
        ("1,2 1:2 2:3\n3 1:1 2:5\n", {}, 422, "invalid_file", "Line 1 has '1,2'"),
        ("1:2 2:3 3:1\n1 2:5 3:1\n", {}, 422, "invalid_file", "Line 1 has '1:2'"),
        ("a,b\n1,2\n3,4,5\n", {}, 422, "invalid_file", "Line 3"),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, 422, "invalid_file", "Line 3"),
        ('{"columns": ["a", "a"], "rows": [[1, 2]]}', {}, 422, "invalid_request", "'a'"),
        (gzip.compress(CSV.encode())[:-10], {}, 422, "invalid_file", "gzip"),
        ("", {}, 422, "no_rows", "no rows"),
        ("a,b\n", {}, 422, "no_rows", "no rows"),
        ('{"rows": []}', {}, 422, "no_rows", "no rows"),
        ('{"rows": [{"x": NaN}]}', {}, 422, "invalid_json", "column 17"),
        ('{"rows": [{"x": 1}], "nmae": "x"}', {}, 422, "invalid_request", "nmae"),
        ('{"rows": [[1]]}', {}, 422, "invalid_row", "columns"),
        ('{"rows": [1]}', {}, 422, "invalid_request", "rows[0]"),
        ('{"columns": ["x"], "rows": [[1], [1, 2]]}', {}, 422, "invalid_row", "Row 1"),
        ('{"rows": [{"x": 1}, {"x": [2]}]}', {}, 422, "invalid_value", "Row 1, column 'x'"),
        ('[{"y": 1}, {"y": "1"}, {"y": true}]', {}, 422, "invalid_value", "mixes types"),
        (CSV, {"types": "sise:number"}, 422, "unknown_column", "sise"),
        (CSV, {"types": "size:int"}, 422, "invalid_request", "types"),
        (CSV, {"delimiter": "::"}, 422, "invalid_request", "delimiter"),
        (CSV, {"delimeter": ";"}, 422, "invalid_request", "delimeter"),
        (CSV, {"encoding": "klingon"}, 422, "invalid_file", "klingon"),
        ("x\n+2AA-\n", {"encoding": "utf-7"}, 422, "invalid_file", "utf-7"),
        ('[{"x": ' + "[" * 1000 + "]" * 1000 + "}]", {}, 422, "limit_exceeded", "nested deeper"),
        (b"PK\x03\x04rest", {}, 422, "invalid_file", "damaged"),
        (bytes(range(256)), {}, 415, "unsupported_format", "csv, libsvm, json"),
        ("% about\n@relation x\n", {}, 422, "invalid_file", "@data"),
        (CSV, {"quote": "ab"}, 422, "invalid_request", "quote"),
        (CSV, {"types": "colour:number"}, 422, "invalid_value", "'red' in row 0"),
    ],
)
def test_a_bad_upload_is_explained_and_stores_nothing(api, content, options, status, code, mention):
    before = ok(api.get("/datasets", params={"limit": 1}))
    refused(api.post("/datasets", content=content, params=options), status, code, mention)
    assert ok(api.get("/datasets", params={"limit": 1})) == before


def test_a_form_must_hold_just_the_file(api):
    refused(api.post("/datasets", files={"data": CSV}), 422, "invalid_request", "`file`")
    extra = api.post("/datasets", files={"file": CSV}, data={"header": "false"})
    refused(extra, 422, "invalid_request", "query string")
    broken = api.post("/datasets", content="x", headers={"Content-Type": "multipart/form-data"})
    refused(broken, 400, "malformed_request", "boundary")


def test_paging_and_deletion(api):
    ids = [api.table(x=range(5)) for _ in range(3)]
    first = ok(api.get("/datasets", params={"limit": 2}))
    second = ok(api.get("/datasets", params={"limit": 1, "cursor": first["next"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]

    rows = f"/datasets/{ids[0]}/rows"
    assert ok(api.get(rows, params={"limit": 3}))["next"] == "3"
    assert ok(api.get(rows, params={"cursor": 3})) == {"items": [{"x": 3}, {"x": 4}], "next": None}

    ok(api.delete(f"/datasets/{ids[0]}"), 204)
    refused(api.get(rows), 404, "dataset_not_found", ids[0])


def test_idempotency_key(api):
    headers = {"Idempotency-Key": unique_name()}
    first = ok(api.post("/datasets", files={"file": CSV}, headers=headers), 201)
    assert ok(api.post("/datasets", files={"file": CSV}, headers=headers), 201) == first
    other = api.post("/datasets", content=CSV + "4,red,true\n", headers=headers)
    refused(other, 422, "idempotency_key_reused")
