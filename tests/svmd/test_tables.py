"""Frames, arrays and dicts arrive as the rows that they hold."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from svmd import SvmdError

NOON = datetime(2025, 4, 3, 12, 30, tzinfo=UTC)
TYPES = {
    "count": "number",
    "share": "number",
    "flag": "boolean",
    "text": "category",
    "zip": "category",
    "day": "datetime",
    "moment": "datetime",
    "span": "number",
}
ROWS = [
    {
        "count": 3,
        "share": 0.5,
        "flag": True,
        "text": "a",
        "zip": "10115",
        "day": "2025-04-03",
        "moment": "2025-04-03T12:30:00Z",
        "span": 90,
    },
    dict.fromkeys(TYPES),
]
PANDAS = pd.DataFrame(
    {
        "count": pd.array([3, None], dtype="Int64"),
        "share": np.array([0.5, np.nan], dtype=np.float32),
        "flag": pd.array([True, None], dtype="boolean"),
        "text": ["a", None],
        "zip": pd.Categorical([10115, None]),
        "day": pd.to_datetime(["2025-04-03", None]).as_unit("ns"),
        "moment": pd.to_datetime([NOON, None]).tz_convert("Asia/Tokyo"),
        "span": pd.to_timedelta([90, None], unit="s"),
    },
    index=[7, 5],
)
POLARS = pl.DataFrame(
    {
        "count": [Decimal(3), None],
        "share": [0.5, float("nan")],
        "flag": [True, None],
        "text": ["a", None],
        "zip": pl.Series(["10115", None], dtype=pl.Enum(["10115"])),
        "day": [date(2025, 4, 3), None],
        "moment": [NOON, None],
        "span": [timedelta(seconds=90), None],
    }
)
COLUMNS = {
    "count": np.ma.array([3, 4], mask=[False, True]),
    "share": pd.Series([0.5, np.nan], index=[7, 5]),
    "flag": [np.True_, None],
    "text": pl.Series(["a", None]),
    "zip": ("10115", None),
    "day": np.array(["2025-04-03", "NaT"], dtype="datetime64[ns]"),
    "moment": [NOON, pd.NaT],
    "span": [time(0, 1, 30), np.timedelta64("NaT", "ns")],
}


@pytest.mark.parametrize(
    "data",
    [PANDAS, POLARS, POLARS.lazy(), COLUMNS],
    ids=["pandas", "polars", "lazy", "columns"],
)
def test_types_and_gaps_survive(client, data):
    dataset = client.datasets.upload(data)
    assert {column.name: column.type for column in dataset.columns} == TYPES
    assert list(client.datasets.rows(dataset)) == ROWS


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        (np.array([[1.5, np.nan]]), [{"c1": 1.5, "c2": None}]),
        (np.array([(1, "a")], dtype=[("n", "i4"), ("t", "U1")]), [{"n": 1, "t": "a"}]),
        (pd.DataFrame([[1, 2.5]]), [{"0": 1, "1": 2.5}]),
        (pd.DataFrame({"read": pd.cut([1], [0, 2])}), [{"read": "(0, 2]"}]),
        ({np.int64(7): 1, "gap": float("nan")}, [{"7": 1, "gap": None}]),
        (pd.DataFrame({"n": [1], "t": ["a"]}).iloc[0], [{"n": 1, "t": "a"}]),
        (({"n": n} for n in range(2)), [{"n": 0}, {"n": 1}]),
        ([[np.array(1.5)]], [{"c1": 1.5}]),
        (pd.Series([None, "a b"]), [{"c1": None}, {"c1": "a b"}]),
    ],
    ids=["array", "records", "numbered", "bins", "row", "series", "generator", "no axes", "texts"],
)
def test_columns_get_their_names(client, data, rows):
    assert list(client.datasets.rows(client.datasets.upload(data))) == rows


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (pd.DataFrame({"x": [1, np.inf]}), "Row 1, column 'x' is infinite"),
        (pl.DataFrame({"x": [{"a": 1}, {"a": 2}]}), r"A dict cannot be sent \(row 0, column 'x'\)"),
        (np.arange(3), "Row 0 is a single int"),
        ({"a": [1, 2], "b": [1]}, "'a' and 'b' differ in length"),
        ({"a": [1, 2], "b": "xy"}, "'a' and 'b' differ in length"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "'1'"),
        (7, "has no rows"),
    ],
)
def test_what_is_no_table_is_refused_with_its_place(client, data, complaint):
    with pytest.raises(SvmdError, match=complaint):
        client.datasets.upload(data)


def test_misplaced_data_is_refused_with_the_remedy(client, penguins_csv):
    with pytest.raises(SvmdError, match=r"datasets\.upload"):
        client.train(POLARS, model="any", target="flag")
    with pytest.raises(SvmdError, match="leave out `columns`"):
        client.datasets.create(POLARS, columns=list("abcdefgh"))
    with penguins_csv.open() as text, pytest.raises(SvmdError, match="'rb'"):
        client.datasets.upload(text)
