"""Files as people save them, read without a server."""

import bz2
import datetime as dt
import gzip
import json
import pickle
import zipfile
from io import BytesIO

import polars as pl
import pytest
import xlsxwriter

from service.errors import status_of
from svmd_core.limits import Limits
from tests.svmd_core.readers.files import (
    delimited,
    notes,
    ods,
    parquet,
    read,
    refusal,
    workbook,
    xls,
    zipped,
)

NAMES = ["town", "price", "n", "day", "paid"]
ROWS = [
    ["Köln", 1234.5, 1, dt.date(2025, 4, 23), True],
    ['a, "b"', 0.25, None, dt.date(2025, 4, 3), False],
    ["Köln", -3, 3, dt.date(1969, 12, 31), True],
    [None, 1.23456789012345e-07, 4, dt.date(2024, 2, 29), None],
    ["Oslo", 8.25, 5, None, False],
]
RECORDS = [
    {
        name: str(cell) if isinstance(cell, dt.date) else cell
        for name, cell in zip(NAMES, row, strict=True)
    }
    for row in ROWS
]
CSV = delimited([NAMES, *ROWS], lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
GERMAN = delimited([NAMES, *ROWS], delimiter=";").replace("1234.5", "1_234.5").replace(".", ",")
FILES = {
    "csv": CSV,
    "german": GERMAN.replace("_", ".").encode("cp1252"),
    "utf-16 tabs": delimited([NAMES, *ROWS], delimiter="\t").encode("utf-16"),
    "all quoted": delimited([NAMES, *ROWS], quoting=1),
    "padded quotes": CSV.replace("Köln", '"Köln"').replace('",', '" , ').replace('\n"', '\n "'),
    "sep line": "sep=:\n" + delimited([NAMES, *ROWS], delimiter=":"),
    "empty rows": f"\n,,,,\n{HEADER}\n \n{BODY},,,,\n\n",
    "ragged empty cells": CSV.replace("False\n", "False,,\n"),
    "markers": CSV.replace(",,", ",NA,").replace("\n,", "\n?,").replace(",\n", ",?\n"),
    "combining accent": CSV.replace("ö", "o\u0308", 1),
    "day first": CSV.replace("2025-04-23", "23/04/2025").replace("2025-04-03", "03/04/2025"),
    "json": json.dumps(RECORDS, indent=1),
    "jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "xlsx": workbook(data=[NAMES, *ROWS]),
    "xlsx off the corner": workbook(
        notes=[["Read me"]], data=[[], *([None, *r] for r in [NAMES, *ROWS])]
    ),
    "xls": xls(data=[NAMES, *ROWS]),
    "xls off the corner": xls(
        notes=[["Read me"]], data=[[], *([None, *r] for r in [NAMES, *ROWS])]
    ),
    "ods": ods(data=[NAMES, *ROWS]),
    "ods off the corner": ods(
        notes=[["Read me"]], data=[[], *([None, *r] for r in [NAMES, *ROWS])]
    ),
    "zip": zipped({"d/t.csv": CSV, "d/README.txt": "Sales", "__MACOSX/d/._t.csv": "\0"}),
    "zipped xlsx": zipped({"t.xlsx": workbook(data=[NAMES, *ROWS])}),
    "backslashes": delimited([NAMES, *ROWS], escapechar="\\", doublequote=False),
    "no quotes": delimited([NAMES, *ROWS], escapechar="\\", quoting=3),
    "single quotes": delimited([NAMES, *ROWS], quotechar="'", quoting=1),
    "dashes": CSV.replace(",,", ",-,").replace("0.25", "０．２５"),
    "jsonl with NaN": "\n".join(map(json.dumps, RECORDS)).replace('"n": null', '"n": NaN'),
    "json with NaN": json.dumps(RECORDS).replace('"n": null', '"n": NaN'),
    "parquet": parquet(pl.DataFrame(ROWS, schema=NAMES, orient="row", strict=False)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_table(name):
    data = FILES[name].encode() if isinstance(FILES[name], str) else FILES[name]
    for parsed in (read(data), read(gzip.compress(data))):
        assert (parsed.table.records(), parsed.warnings) == (RECORDS, [])
        types = [column.type for column in parsed.table.columns]
        assert types == ["category", "number", "number", "datetime", "boolean"]


@pytest.mark.parametrize(
    ("content", "quoted"),
    [
        (f"Sales\n\n{CSV}", "Sales"),
        (f"Sales, by town\nExported,2025-01-01\n{CSV}", "Exported"),
        (f"Sales,,,,\n,,,,\n{CSV}", "Sales"),
        (f"```csv\n{CSV}```\n", "```csv"),
        ("// sales\n" + "".join(f"{json.dumps(record)},\n" for record in RECORDS), "// sales"),
        (f"{HEADER}\n,$,-,,\n{BODY}", "$"),
        (f"{HEADER}\n---,---,---,---,---\n{BODY}", "---"),
        (
            xls(s=[["Notes"], ["go", "on", "over"], ["many", "a", "row", "!"], NAMES, *ROWS]),
            "Notes",
        ),
        (f"# a,b,c,d,e\n{CSV}", "# a"),
        (f"Place,Money,,,\n{CSV}", "Place"),
        (f"{HEADER}\n,EUR,pieces,,\n{BODY}", "EUR"),
        (CSV.replace("Oslo", f"{HEADER}\nOslo"), "town"),
        (f"{CSV}Total,1240,13,,\n", "Total"),
        (f'{CSV}Gesamtergebnis,"1,240.00",,,\n', "Gesamt"),
        (f"{CSV}Total,$1240,13,,\nAverage,248,3.25,,\n", "Average"),
        (workbook(s=[["Sales"], [], NAMES, *ROWS, ["Total", 1240]]), "Sales"),
    ],
    ids=range(16),
)
def test_what_surrounds_a_table_is_left_out_and_quoted(content, quoted):
    parsed = read(content)
    assert parsed.table.records() == RECORDS
    assert {warning.code for warning in parsed.warnings} == {"skipped_lines"}
    assert quoted in parsed.warnings[0].message


@pytest.mark.parametrize(
    ("text", "options", "first", "n_rows", "codes"),
    [
        ("|1x3 title\n1, a, 2\n3, a, 4\n", {}, [1, "a", 2], 2, ["skipped_lines"]),
        ("by,Ann\non,Monday\n\nx,y\n1,2\n3,4\n", {}, [1, 2], 2, ["skipped_lines"]),
        (
            "x,y,z\n" + "1,2,3\n" * 5 + "Source: census\n",
            {},
            [1, 2, 3],
            5,
            ["short_rows", "skipped_lines"],
        ),
        ("a,b\nc,d\nx,y\n1,2\n", {"skip_lines": 2}, [1, 2], 1, []),
        ("firm,n\nBP,1\nEni,2\nShell,3\nOMV,4\nTotal,5\n", {}, ["BP", 1], 5, []),
        ("name\nAnn Lee\n" + "Bo Li\n" * 20, {}, ["Ann Lee"], 21, []),
        ('pipe,n\n5" wide,1\n6" wide,2\n', {}, ['5" wide', 1], 2, []),
        ('n,kind\n1, "p"\n2, "q, r"\n', {}, [1, "p"], 2, []),
        ("x,n\nwÖw,1\n", {}, ["wÖw", 1], 1, []),
        ("Größe;Maß\n1;ÄÖÜ\n2;éàü\n".encode("cp1252"), {}, [1, "ÄÖÜ"], 2, ["ambiguous_encoding"]),
        ("zip,n\n10115,1\n01067,2\n", {}, [10115, 1], 2, ["leading_zeros"]),
        ("zip,n\n01067,1\n", {"types": "zip:category"}, ["01067", 1], 1, []),
        ("month,n\n01,0\n", {"types": "month:number"}, [1, 0], 1, []),
        ("a,b,c,d\n.,\\N,<NA>,#DIV/0!\n1,2,3,4\n", {}, [None] * 4, 2, []),
        ("x,n\nCHF 1.50,1\nR$ 2,2\n₹3,3\n", {}, ["CHF 1.50", 1], 3, ["numbers_as_category"]),
        ('"x" "y"\n' + "".join(f'"{n}" 1.5 "a"\n' for n in range(12)), {}, [0, 1.5, "a"], 12, []),
        ('"x"\t"y"\n"Fiat 128"\t1\t2\n"Volvo"\t3\t4\n', {}, ["Fiat 128", 1, 2], 2, []),
        ('"x","y"\n"a",1,\n"b",2,\n', {}, ["a", 1], 2, []),
        ("c2,,y\n1,2,3\n", {}, [1, 2, 3], 1, []),
        ("k,x,y\n" + "a,1,2\n" * 5 + ",5,10\n", {}, ["a", 1, 2], 5, ["skipped_lines"]),
        ("k,x,y\n" + "a,1,2\n" * 5 + ",5,11\n", {}, ["a", 1, 2], 6, []),
        ("k,x\n" + "a,1\n" * 5 + "b,5\n", {}, ["a", 1], 6, []),
        ("a,,\nb,2,3\na,5,6\nb,1,1\n", {}, ["a", None, None], 4, []),
        ("nat\n1\n2\n", {}, [1], 2, []),
        ("x^2,y\n1,2\n", {}, [1, 2], 1, []),
        ("1,2,\n3,4,\n", {}, [1, 2], 2, []),
        ("0,1,2\n0.5,1.5,a\n0.7,1.1,b\n", {}, [0.5, 1.5, "a"], 2, []),
        ("0,1,2\n0.5,1.5,3\n0.7,1.1,4\n", {}, [0.5, 1.5, 3], 2, ["ambiguous_header"]),
        ("0,1,2\n3,4,5\n", {}, [0, 1, 2], 2, ["ambiguous_header"]),
        ("land,2019,2020\nPeru,5,6\nChad,7,8\n", {}, ["Peru", 5, 6], 2, ["ambiguous_header"]),
        (",sex\n" + "".join(f"{i},{'mf'[i % 2]}\n" for i in range(1, 31)), {}, [1, "f"], 30, []),
        ("2025-01-01,a\n2025-01-02,b\n", {}, ["2025-01-01", "a"], 2, []),
        ("a,b,c,d\n1,2,y\n1,2,3,n\n4,5,6,y\n", {}, [None] * 4, 3, ["short_rows"]),
        ('a,b,c\n"x,y",1,2\nz,3\n', {}, ["x,y", 1, 2], 2, ["short_rows"]),
        ("sex,n\nmale,1\nMale,2\n", {}, ["male", 1], 2, ["similar_categories"]),
        ("mark,n\n?,1\n!,2\n", {"types": "mark:category"}, ["?", 1], 2, []),
        ("1 1: 5\n", {}, [1, 5], 1, []),
        ('{"x": 1}\n', {}, [1], 1, []),
    ],
)
def test_layouts(text, options, first, n_rows, codes):
    parsed = read(text, **options)
    found = list(parsed.table.records()[0].values()), parsed.table.n_rows, list(notes(parsed))
    assert found == (first, n_rows, codes)


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (["2025-04-03T12:30:00+02:00"], None, "2025-04-03T10:30:00Z"),
        (["2025-04-03 12:30:00.25", "2025-04-03 12:30:01"], None, "2025-04-03T12:30:00.250000Z"),
        (["2025/04/03 3:04:05 PM GMT+1"], None, "2025-04-03T14:04:05Z"),
        (["03apr2025"], None, "2025-04-03"),
        (["03APR2025:10:00:00"], None, "2025-04-03T10:00:00Z"),
        (["2025/4/3"], None, "2025-04-03"),
        (["03.04.2025"], None, "2025-04-03"),
        (["03/04/2025", "04/23/2025"], None, "2025-03-04"),
        (["03/04/2025", "23/04/2025"], None, "2025-04-03"),
        (["03/04/2025"], "mdy", "2025-03-04"),
        (["25/04/03"], "ymd", "2025-04-03"),
        (["4/23/69 12:05 AM"], None, "1969-04-23T00:05:00Z"),
        (["3-Apr-25", "Sept 3, 2025"], None, "2025-04-03"),
    ],
)
def test_dates(cells, order, first):
    parsed = read(delimited([["day"], *zip(cells)]), date_order=order, delimiter=",")
    (column,) = parsed.table.columns
    assert (column.type, column.cells()[0], parsed.warnings) == ("datetime", first, [])


def test_dates_are_never_guessed():
    for cell in ("03/04/2025", "25/04/03"):
        parsed = read(f"day\n{cell}\n")
        assert parsed.table.columns[0].type == "category"
        assert f"'{cell}'" in notes(parsed)["ambiguous_date"]
        error = refusal(f"day\n{cell}\n", types="day:datetime")
        assert error.code == "ambiguous_value" and "date_order" in error.detail
    assert "'2025-02-30'" in notes(read("d\n" + "2025-02-03\n" * 10 + "2025-02-30"))["stray_cells"]
    assert "'soon'" in notes(read("d\n2025-02-03\n2025-02-04\nsoon"))["dates_as_category"]
    assert read("version\n1.2.10\n1.3.11\n").table.columns[0].type == "category"


def test_a_sheets_numbers_are_not_read_by_the_mark_of_its_text():
    parsed = read(workbook(s=[["x", "y"], [1.234, "1.234"], ["2,5", "007"]]), types="y:category")
    assert parsed.table.records() == [{"x": 1.234, "y": "1.234"}, {"x": 2.5, "y": "007"}]


@pytest.mark.parametrize("n_numbers", [20, 2000])
def test_numbers_among_many_gaps_of_an_unknown_spelling_are_named(n_numbers):
    text = "x,n\n" + "".join(f"{x},1\n" + "refused,1\n" * 9 for x in range(n_numbers))
    assert "'refused' in row 1" in notes(read(text))["numbers_as_category"]


def test_another_code_page_is_doubted_until_it_is_named():
    data = "город;цена\nМосква;1\nКазань;2\n".encode("cp1251")
    assert "`encoding`" in notes(read(data))["ambiguous_encoding"]
    named = read(data, encoding="cp1251")
    assert (named.table.names, named.warnings) == (["город", "цена"], [])


def test_a_cell_merged_down_a_column_counts_in_each_row():
    buffer = BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.add_worksheet("cover").merge_range("B5:B6", "Sales")
        sheet = book.add_worksheet("data")
        sheet.write_row("B3", ["group", "x"])
        sheet.write_column("C4", range(6))
        sheet.merge_range("B4:B5", "a")
        sheet.merge_range("B7:B9", "b")
    table = read(buffer.getvalue(), sheet="data").table
    assert table.find("group").cells() == ["a", "a", None, "b", "b", "b"]


def test_choosing_a_sheet():
    book = workbook(old=[["x"], [1]], new=[["x"], [2]])
    assert "'new'" in notes(read(book))["other_sheets"]
    for sheet in ("new", "2"):
        parsed = read(book, sheet=sheet)
        assert (parsed.table.records(), parsed.read_as.sheet) == ([{"x": 2}], "new")
    assert "'old', 'new'" in refusal(book, sheet="3").detail


def test_parquet_types():
    noon = pl.Series([dt.datetime(2025, 4, 3, 12)] * 2).dt.replace_time_zone("Europe/Berlin")
    columns = {
        "small": pl.Series([0.1, float("nan")], dtype=pl.Float32),
        "kind": pl.Series(["007", None], dtype=pl.Categorical),
        "when": noon,
        "took": [dt.timedelta(minutes=1), None],
        "key": [2**63 - 1, 1],
        "ratio": [1.0, float("inf")],
    }
    parsed = read(parquet(columns), types="key:category,ratio:number,kind:category")
    first = [0.1, "007", "2025-04-03T10:00:00Z", 60, str(2**63 - 1), 1]
    assert list(parsed.table.records()[0].values()) == first
    assert list(notes(parsed)) == ["stray_cells"]
    assert "'inf' in row 1" in notes(read(parquet({"x": [1.0, float("inf")]})))["stray_cells"]
    assert "'tags'" in refusal(parquet({"tags": [["a", "b"]]})).detail


@pytest.mark.parametrize(
    "content",
    [
        zipped({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}),
        bz2.compress(CSV.encode()),
        gzip.compress(gzip.compress(CSV.encode())),
        pickle.dumps(ROWS),
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "WordDocument".encode("utf-16-le") + bytes(500),
        "<table>\n<tr><td>1</td></tr></table>",
        "<?xml version='1.0'?><a/>".encode("utf-16"),
        "svm_type c_svc\nkernel_type rbf\n",
    ],
    ids=range(8),
)
def test_other_formats_are_told_the_supported_ones(content):
    error = refusal(content)
    assert status_of(error) == 415 and "csv, libsvm, json, jsonl, parquet, xlsx" in error.detail


@pytest.mark.parametrize(
    ("content", "mention"),
    [
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Line 2 has 4 cells"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "Line 2"),
        ('{"x": 1}\n\n{"x": 2}\n{"x": Infinity}\n', "Line 4"),
        ('{"x": {"0": 1}, "y": {"0": 2}}', "records"),
        ("// rows\n[{}]", "line 1"),
        (FILES["xlsx"][:-30], "workbook"),
        (FILES["parquet"][:-30], "Parquet"),
        (FILES["xlsx"][:400], "workbook is damaged"),
        (FILES["xls"][:-3000], "workbook is damaged"),
        (FILES["ods"][:-30], "workbook is damaged"),
        (FILES["zip"][:-30], "zip file is damaged"),
        (zipped({"train.csv": CSV, "test.csv": CSV}), "'train.csv', 'test.csv'"),
        ("a,b\n1,x\0\n", "Line 2 holds a NUL"),
    ],
    ids=range(13),
)
def test_a_broken_file_is_refused_by_place(content, mention):
    error = refusal(content)
    assert status_of(error) == 422 and mention in error.detail


@pytest.mark.parametrize(
    ("content", "options", "place"),
    [
        ("a,b\n1,2\n3,4,5\n", {}, {"line": 3}),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, {"line": 3}),
        ("1 1:1\n\n1 1:x\n", {}, {"line": 3}),
        ('{"x": 1}\n{"x": 2}\n{"x"\n', {}, {"line": 3}),
        ('[\n{"x": 1},\n{"x"}]', {}, {"line": 3}),
        ('[{"x": 1}, [2]]', {}, {"row": 1}),
        ('[{"x": 1}, {"x": 2}, {"x": "a"}]', {}, {"row": 2, "column": "x"}),
        ('{"columns": ["x"], "rows": [{"y": 1}]}', {}, {"column": "y"}),
        ('{"columns": ["x", "x"], "rows": [[1, 2]]}', {}, {"column": "x"}),
        ("a\n1\n", {"types": "b:number"}, {"column": "b"}),
        ("d\n\n03/04/2025\n", {"types": "d:datetime"}, {"row": 0, "line": 3, "column": "d"}),
        (parquet({"tags": [{"a": 1}]}), {}, {"column": "tags"}),
        (parquet({"d": pl.Series([0, 10**7]).cast(pl.Date)}), {}, {"row": 1, "column": "d"}),
    ],
    ids=range(13),
)
def test_an_error_gives_its_place_as_fields(content, options, place):
    assert refusal(content, **options).place() == place


@pytest.mark.parametrize(
    ("make", "code", "mention"),
    [
        (lambda: "x\n" + "1\n" * 101, "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: "1 1:1\n" * 101, "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: '{"x": 1}\n' * 101, "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: parquet({"x": [1] * 101}), "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: workbook(s=[[1]] * 101), "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: xls(s=[[1]] * 102), "limit_exceeded", "SVMD_MAX_ROWS"),
        (lambda: xls(s={(0, 0): 1, (65_535, 255): 1}), "limit_exceeded", "65536"),
        (lambda: xls(s=[["x" * 30_000]] * 9), "body_too_large", "100000"),
        (lambda: ods(repeat=10**9, s=[[1]]), "limit_exceeded", "1000000000"),
        (lambda: ods(repeat=9, s=[["x" * 30_000]]), "body_too_large", "100000"),
        (lambda: zipped({"a.csv": "1\n" * 10**5}), "body_too_large", "100000"),
        (
            lambda: "@relation r\n@attribute x real\n@data\n" + "{}\n" * 101,
            "limit_exceeded",
            "ROWS",
        ),
        (lambda: "1," * 40_000, "limit_exceeded", "SVMD_MAX_COLUMNS"),
        (lambda: workbook(s={(0, 0): 1, (1_048_575, 16_383): 1}), "limit_exceeded", "1048576"),
        (lambda: workbook(s=[["x" * 30_000]] * 9), "body_too_large", "100000"),
        (lambda: workbook(s=[[f"{n}" * 30_000] for n in range(9)]), "body_too_large", "100000"),
        (lambda: parquet({"x": ["x" * 200_000]}, statistics=False), "body_too_large", "100000"),
    ],
)
def test_a_small_file_cannot_ask_for_much(make, code, mention):
    limits = Limits(max_rows=100, max_columns=20_000, max_body_bytes=100_000)
    content = make()
    error = refusal(content, limits)
    assert len(content) < limits.max_body_bytes and error.code == code and mention in error.detail
    assert read("x\n" + "1\n" * 100, limits).table.n_rows == 100


def test_a_workbook_packed_by_a_method_without_bounds_is_refused():
    repacked = BytesIO()
    with (
        zipfile.ZipFile(BytesIO(workbook(table=[["x"], [1]]))) as original,
        zipfile.ZipFile(repacked, "w", zipfile.ZIP_LZMA) as archive,
    ):
        for name in original.namelist():
            archive.writestr(name, original.read(name))
    assert "rare method" in refusal(repacked.getvalue()).detail
