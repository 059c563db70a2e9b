"""Lists of numbers in every kind of file."""

import io
import json

import numpy as np
import polars as pl
import pytest

from svmd_core.errors import ProblemError
from svmd_core.limits import Limits
from svmd_core.readers.options import FileOptions
from svmd_core.readers.reading import read_file
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.export import TABLE_FORMATS
from svmd_core.tables.extension import extend
from tests.svmd_core.tables import stored

VECTORS = [[0.5, -2.0, 0.125], None, [3.0, 4.5, 0.0], [0.5, -2.0, 0.125]]
LABELS = ["a", "b", "a", "b"]
RECORDS = [{"x": x, "y": y} for x, y in zip(VECTORS, LABELS, strict=True)]


def read(data, limits=None, **options):
    file = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    return read_file(file, FileOptions(**options), limits or Limits())


def parquet(vectors, dtype=None):
    file = io.BytesIO()
    labels = (LABELS * len(vectors))[: len(vectors)]
    pl.DataFrame({"x": pl.Series(vectors, dtype=dtype), "y": labels}).write_parquet(file)
    return file.getvalue()


def lines(vectors):
    return "".join(
        json.dumps({"x": x, "y": y}) + "\n" for x, y in zip(vectors, LABELS, strict=False)
    )


def delimited(vectors, spell=str, layout='"{}",{}', header="x,y"):
    cells = ("" if x is None else spell(x) for x in vectors)
    return "\n".join([header, *map(layout.format, cells, LABELS)])


FILES = {
    "json": json.dumps(RECORDS),
    "json lines": lines(VECTORS),
    "json text": lines([x and str(x) for x in VECTORS]),
    "parquet list": parquet(VECTORS),
    "parquet array": parquet(VECTORS, pl.Array(pl.Float32, 3)),
    "csv": delimited(VECTORS),
    "csv of numpy arrays": delimited(VECTORS, lambda x: str(np.array(x))),
    "tsv": delimited(VECTORS, layout="{}\t{}", header="x\ty"),
    "semicolons": delimited(VECTORS, layout="{};{}", header="x;y"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_table(name):
    parsed = read(FILES[name])
    assert parsed.table.records() == RECORDS and parsed.warnings == []
    assert parsed.table.find("x").width == 3
    assert table_sha256(parsed.table) == table_sha256(read(FILES["json"]).table)


@pytest.mark.parametrize("form", ["{{{},{},{}}}", "({}, {}, {})", "{} {} {}"])
def test_other_spellings_need_types(form):
    text = delimited(VECTORS, lambda x: form.format(*x))
    assert read(text).table.find("x").type == "category"
    assert read(text, types="x:vector").table.records() == RECORDS


@pytest.mark.parametrize(
    "cells",
    [
        ["[18, 30]", "[31, 45]", "[18, 30]", "[31, 45]"],
        ["[1, 2]", "[3]", "[4, 5, 6]", "[7, 8]"],
        ["[1]", "[2]", "[3]", "[4]"],
        ["[a, b]", "[deleted]", "[1, 2]", "[x]"],
        ["[0.5, 2]", "other", "[1, 2]", "[3, 4]"],
    ],
)
def test_bins_and_tags_stay_categories(cells):
    assert read(delimited(cells)).table.find("x").cells() == cells


def test_vectors_that_numpy_abridged_are_warned_of():
    [warning] = read(delimited(np.random.default_rng(0).normal(size=(4, 1536)))).warnings
    assert "cut short" in warning.message


@pytest.mark.parametrize("write", [lines, delimited, parquet])
@pytest.mark.parametrize(
    ("row", "cell", "cause"),
    [
        (0, [1.5], "length 1; give 2"),
        (2, [], "length 0; give 2"),
        (3, [1.0, None], "index 1|holds .\\[1.0, null"),
    ],
)
def test_a_faulty_vector_is_refused_with_its_row(write, row, cell, cause):
    vectors = [[0.5, 1.0], [1.5, 2.0], [2.5, 3.0], [3.5, 4.0]]
    vectors[row] = cell
    data = delimited(vectors, json.dumps) if write is delimited else write(vectors)
    with pytest.raises(ProblemError, match=cause) as refused:
        read(data)
    assert (refused.value.row, refused.value.column) == (row, "x")


@pytest.mark.parametrize(
    "cell", [[1, "2"], [1, True], [[1], [2]], 3, "tall", {"a": 1}, "[1e999 1]"]
)
def test_only_finite_numbers_make_a_vector(cell):
    with pytest.raises(ProblemError) as refused:
        read(lines([[1, 2], cell, [3, 4]]))
    assert refused.value.place() == {"row": 1, "line": 2, "column": "x"}


@pytest.mark.parametrize("name", ["json", "csv", "parquet list"])
def test_the_numbers_count_as_cells_but_not_as_columns(name):
    read(FILES[name], Limits(max_columns=2, max_dense_cells=16))
    with pytest.raises(ProblemError, match="SVMD_MAX_DENSE_CELLS"):
        read(FILES[name], Limits(max_dense_cells=15))


def test_storing_extending_and_exporting_lose_nothing():
    more = [[0.1, 1e-300, 1e300], None]
    table = extend(read(FILES["json"]).table, read(lines(more)).table)
    assert table.find("x").cells() == VECTORS + more
    assert table_sha256(table) != table_sha256(
        extend(read(FILES["json"]).table, read(lines([[1, 2, 3], None])).table)
    )
    for each in (table, read(FILES["json"]).table):
        assert stored(each).records() == each.records()
    for format in ("csv", "parquet"):
        TABLE_FORMATS[format].write(table, file := io.BytesIO(), Limits())
        assert table_sha256(read(file.getvalue()).table) == table_sha256(table)
    with pytest.raises(ProblemError, match="length 2; give 3"):
        extend(table, read(lines([[1, 2], [3, 4]])).table)
