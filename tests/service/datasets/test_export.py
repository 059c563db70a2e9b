"""Exports, and the digest of a dataset's contents."""

import csv
import datetime as dt
import gzip
import io

import polars as pl
import pytest
from sklearn.datasets import load_svmlight_file

from tests.service.api import ok, refused

TEXT = (
    "=name,x,n,day,ok\n"
    '"a, ""b""\nc",0.30000000000000004,1,2024-01-02,true\n'
    "@cmd,-1e-300,,2024-01-02T03:04:05.5Z,\n"
    ",,3,,false\n"
)
SPARSE = "1 2:0.5 900000:-3\n-1\n2.5 7:1\n"


def export(api, dataset, **query):
    reply = api.get(f"/datasets/{dataset['id']}/export", params=query)
    assert reply.status_code == 200, reply.text
    return reply


def test_csv_is_exact_and_safe_in_a_spreadsheet(api):
    dataset = api.upload(TEXT)
    reply = export(api, dataset)
    assert reply.headers["Content-Disposition"] == f'attachment; filename="{dataset["id"]}.csv"'
    assert list(csv.reader(io.StringIO(reply.text, newline=""))) == [
        ["'=name", "x", "n", "day", "ok"],
        ['a, "b"\nc', "0.30000000000000004", "1", "2024-01-02", "true"],
        ["'@cmd", "-1e-300", "", "2024-01-02T03:04:05.500000Z", ""],
        ["", "", "3", "", "false"],
    ]


def test_parquet_loses_nothing(api):
    dataset = api.upload(TEXT)
    content = export(api, dataset, format="parquet").content
    moment = dt.datetime(2024, 1, 2, 3, 4, 5, 500_000, dt.UTC)
    assert pl.read_parquet(content).row(1) == ("@cmd", -1e-300, None, moment, None)
    assert api.upload(content)["sha256"] == dataset["sha256"]


def test_a_long_table_comes_back_whole(api):
    text = "x,kind\r\n" + "".join(f"{n / 8 + 0.01},k{n % 7}\r\n" for n in range(150_000))
    assert export(api, api.upload(text)).text == text


def test_sparse_data(api):
    dataset = api.upload(SPARSE)
    assert export(api, dataset).text.split()[:2] == ["label,2,7,900000", "1,0.5,0,-3"]
    found, given = export(api, dataset, format="libsvm").content, SPARSE.encode()
    (x, y), (true_x, true_y) = (load_svmlight_file(io.BytesIO(text)) for text in (found, given))
    assert (x != true_x).nnz == 0 and y.tolist() == true_y.tolist()


@pytest.mark.parametrize(
    ("text", "format", "code"),
    [
        (TEXT, "xlsx", "invalid_request"),
        (TEXT, "libsvm", "not_exportable"),
        ("1 " + " ".join(f"{index}:1" for index in range(100_001)), "csv", "limit_exceeded"),
    ],
    ids=range(3),
)
def test_refusals(api, text, format, code):
    path = f"/datasets/{api.upload(text)['id']}/export"
    refused(api.get(path, params={"format": format}), 422, code)
    refused(api.get("/datasets/ds_0/export"), 404, "dataset_not_found")


def test_the_digest_is_of_the_rows_and_versions_repeat_it(api):
    dataset = api.upload("x,y\n1.5,a\n2,b\n")
    first = api.upload("x,y\n1.5,a\n")
    same = (
        api.upload(gzip.compress(b"x;y\n1,50;a\n2;b\n")),
        api.upload("x,y\n2,b\n", extends=first["id"]),
    )
    assert {each["sha256"] for each in same} == {dataset["sha256"]} != {first["sha256"]}
    assert ok(api.get(f"/datasets/{dataset['id']}")) == dataset
    assert api.train(dataset["id"])["sha256"] == dataset["sha256"]
    others = (api.upload(text)["sha256"] for text in ("1 1:1\n", "1 2:1\n", "1 1:2\n", "1:1 2:0\n"))
    assert len(set(others)) == 4
