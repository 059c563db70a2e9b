"""A wide table is read like a narrow one, at a cost that follows its cells."""

import json
import time

import numpy as np
import polars as pl
import pytest

from svmd_core.tables.digest import table_sha256
from tests.svmd_core.readers.files import delimited, notes, parquet, read, workbook
from tests.svmd_core.tables import stored

KINDS = {
    "plain": [1.5, -2, 3e-7, 4, 5, 6.25],
    "whole": [1, 200, 3, 40_000, 5, 6],
    "gaps": [1.5, None, 3, 4, 5, 6],
    "marked": [1.5, "NA", 3, "NA", 5, 6],
    "two marks": [1.5, "NA", 3, "?", 5, 6],
    "empty": [None] * 6,
    "calls": ["A", "P", "P", None, "M", "A"],
    "few calls": ["P", "P", "P", "P", "M", "P"],
    "unknown": ["A", "?", "P", "NA", "M", "A"],
    "flags": ["true", "false"] * 3,
    "zip": ["01067", "10115"] * 3,
    "well": ["1E02", "2E03"] * 3,
    "units": ["12.500", "980"] * 3,
    "day": [45292, 45300] * 3,
    "key": [2**60, 1] * 3,
    "price": ["$5", "$6"] * 3,
    "date": ["2024-01-02", "3 Apr 2025"] * 3,
    "mixed": [1, 2, "x", 4, 5, 6],
}


def described(table):
    return [(c.name, c.type, c.cells(), c.categories, c.missing_marker) for c in table.columns]


def as_rows(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    "save",
    [
        lambda columns: delimited(as_rows(columns)),
        lambda columns: delimited(as_rows(columns), quoting=2, delimiter="\t"),
        lambda columns: "Title\n" + delimited(as_rows(columns)).replace("\r\n", " \n\n"),
        lambda columns: workbook(s=as_rows(columns)),
    ],
    ids=range(4),
)
def test_columns_are_typed_as_in_a_narrow_table(save):
    filler = {f"g{at}": [at / 8] * 6 for at in range(150)}
    narrow, wide = read(save(KINDS)), read(save(KINDS | filler))
    assert described(wide.table)[: len(KINDS)] == described(narrow.table)
    assert wide.table.columns[-1].cells() == filler["g149"]
    assert notes(wide) == notes(narrow) and len(notes(narrow)) >= 6
    assert described(stored(wide.table)) == described(wide.table)


def test_every_format_gives_the_same_wide_table_and_digest():
    rng = np.random.default_rng(0)
    columns = {f"g{at}": rng.normal(size=7).round(at % 9).tolist() for at in range(150)}
    columns |= {"gap": [None, *range(6)], "kind": list("abababa")}
    records = pl.DataFrame(columns).to_dicts()
    files = delimited(as_rows(columns)), json.dumps(records), parquet(columns)
    tables = [read(file).table for file in files]
    assert all(table.records() == records for table in tables)
    (digest,) = {table_sha256(stored(table)) for table in tables}
    assert table_sha256(tables[0]) == digest
    for changed in ({"g9": [0.5, *columns["g9"][1:]]}, {"kind": list("acacaca")}, {"new": [1] * 7}):
        assert table_sha256(read(parquet(columns | changed)).table) != digest


def test_one_warning_is_not_repeated_for_thousands_of_columns():
    warnings = read(delimited([[f"g{at}" for at in range(300)], ["007"] * 300])).warnings
    assert len(warnings) == 51 and warnings[-1].message.startswith("250 more")


def test_time_follows_the_number_of_cells():
    def seconds(n_rows, n_columns):
        cells = np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(4)
        text = delimited([[f"g{at}" for at in range(n_columns)], *cells.tolist()])
        start = time.process_time()
        assert len(stored(read(text).table).columns) == n_columns
        return time.process_time() - start

    # A call of Polars for each column would make it hundreds of times slower.
    assert seconds(12, 30_000) < 15 * seconds(30_000, 12)
