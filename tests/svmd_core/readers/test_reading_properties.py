"""What is written is read back; and whatever the bytes, there is a table or a clear refusal."""

import datetime as dt
import json
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from service.errors import status_of
from svmd_core.errors import ProblemError
from svmd_core.tables.dates import parse_date, parse_iso
from svmd_core.tables.numbers import parse_number, parse_plain
from svmd_core.tables.table import Column, Table
from tests.svmd_core.readers.files import delimited, npy, ods, parquet, read, workbook, xls, zipped
from tests.svmd_core.tables import stored

PIECES = [
    *",;\t| \n\n\n\"#:[]{}.-?\\'$%()",
    *("1", "0", "2.5", "1,234", "a", "é", "NA", "true", "1e999", "3:1", "qid:", "Total", "x^"),
    *("2025-04-03", "03/04/25", '"a":', "sep="),
]
FINITE = st.floats(allow_nan=False, allow_infinity=False)
WORDS = st.text("abcÖ ,;|\t\"\n'=", max_size=5).map(lambda text: f"w{text}w")
TABLE = [["x", "kind", "day"], *([n / 4, f"k,{n % 2}", dt.date(2025, 4, 20 + n)] for n in range(5))]
SAMPLES = {
    "csv": ("Title\n" + delimited(TABLE)).encode(),
    "libsvm": b"+1 qid:4 3:2 1:0.5 # note\n-1\n2 0:1e-3 7:4\n",
    "jsonl": b'{"x": 1, "day": "2025-04-03"}\n{"x": null, "ok": true}\n',
    "xls": xls(s=TABLE),
    "ods": ods(s=TABLE),
    "npy": npy(np.eye(3)),
    "zip": zipped({"t.csv": delimited(TABLE)}),
    "arff": b"@relation r\n@attribute x real\n@attribute k {a,'b c'}\n@data\n1,a\n?,'b c' % n\n",
    "sparse arff": b"@relation r\n@attribute x real\n@attribute k {a,b}\n@data\n{0 2,1 b}\n{}\n",
    "xlsx": workbook(s=TABLE),
    "parquet": parquet(pl.DataFrame(TABLE[1:], schema=TABLE[0], orient="row")),
}


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def reads_or_is_refused(data, **options):
    try:
        table = read(data, **options).table
    except ProblemError as error:
        assert status_of(error) in (413, 415, 422)
    else:
        assert len(table.records()) == table.n_rows > 0
        assert stored(table).records() == table.records()


@seeded(300)
@given(
    text=st.lists(st.sampled_from(PIECES), max_size=25).map("".join),
    format_=st.sampled_from([None, "csv", "libsvm", "jsonl"]),
)
def test_reading_never_crashes(text, format_):
    reads_or_is_refused(text, format=format_)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        piece = rng.choice([rng.choice(PIECES).encode(), rng.randbytes(1), b""])
        data[at : at + rng.choice([len(piece), len(piece), 0, 1, 9])] = piece
    return bytes(data)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_never_crashes(name):
    rng = random.Random(0)
    for _ in range(60):
        reads_or_is_refused(mutated(SAMPLES[name], rng))


@seeded(60)
@given(
    rows=st.lists(st.tuples(FINITE, WORDS, st.dates(), st.integers(-9, 9)), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([0, 1, 2]),
)
def test_tables_round_trip(rows, delimiter, ending, quoting):
    names = ["x", "text", "day", "n"]
    rows = [(x, text, day.isoformat(), n) for x, text, day, n in rows]
    records = [dict(zip(names, row, strict=True)) for row in rows]
    text = delimited([names, *rows], delimiter=delimiter, lineterminator=ending, quoting=quoting)
    for content in (text, "".join(json.dumps(record) + ending for record in records)):
        assert stored(read(content).table).records() == records


@seeded(40)
@given(st.lists(st.tuples(FINITE, st.dictionaries(st.integers(0, 10**12), FINITE)), min_size=1))
def test_libsvm_text_round_trips(rows):
    lines = [" ".join([repr(y), *(f"{i}:{v!r}" for i, v in x.items())]) for y, x in rows]
    expected = [{"label": y} | {str(i): v for i, v in x.items() if v} for y, x in rows]
    assert read("\n".join(lines), format="libsvm").table.records() == expected


@seeded(100)
@given(FINITE, st.sampled_from(".,"), st.sampled_from(["", " ", "'", "other"]))
def test_numbers_round_trip(value, mark, spacer):
    spacer = {".": ",", ",": "."}[mark] if spacer == "other" else spacer
    text = f"{value:_}".replace(".", mark).replace("_", spacer)
    assert parse_number(text, mark) == value
    assert spacer or parse_plain(pl.Series([text]), mark)[0] == value


@seeded(60)
@given(st.datetimes(min_value=dt.datetime(1000, 1, 1), max_value=dt.datetime(9999, 1, 1)))
def test_dates_round_trip(moment):
    seconds = moment.replace(tzinfo=dt.UTC).timestamp()
    assert_allclose(parse_iso(pl.Series([moment.isoformat()])), seconds, rtol=1e-15)
    for order, layout in {
        None: "%d %b %Y %H:%M:%S.%f",
        "dmy": "%d.%m.%Y %H:%M:%S,%f",
        "mdy": "%m/%d/%Y %I:%M:%S.%f %p",
    }.items():
        assert_allclose(parse_date(moment.strftime(layout), order), seconds, rtol=1e-15, atol=1e-9)


@pytest.mark.parametrize(
    "odd_one", [0, 127, -128, 2**15, -(2**31), 0.1 + 0.2, 1e-10, 1e308, np.nan]
)
def test_narrow_storage_loses_nothing(odd_one):
    for usual in (1.0, 0.25, 214748.3647, np.nan):
        values = np.full(3000, usual)
        values[1] = odd_one
        table = Table(len(values), (Column("x", "number", values),))
        assert_array_equal(stored(table).columns[0].values, values)


def test_long_columns_are_typed_by_all_their_cells():
    rows = [[n, n / 8, f"name {n}", "2025-04-03"] for n in range(25_000)]
    rows[-2] = ["NA", "12kg", "", "3 April 2025"]
    parsed = read(delimited([list("abcd"), *rows]))
    assert [column.type for column in parsed.table.columns] == [
        *("number", "number", "category", "datetime")
    ]
    assert [int(column.missing.sum()) for column in parsed.table.columns] == [1, 1, 1, 0]
    (warning,) = parsed.warnings
    assert "'12kg' in row 24998" in warning.message
