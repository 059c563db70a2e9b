"""A stored table answers as the one in memory does, and reads only what it is asked for."""

import io
import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from solver.arrays import csr_array
from svmd_core.errors import ProblemError
from svmd_core.inspection.evaluation import evaluate
from svmd_core.inspection.sample import take_sample
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables import export, storage_format
from svmd_core.tables import table as table_module
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.storage_format import dump_table
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import Column, SparseFeatures, Table
from svmd_core.versions.training import check_request
from tests.svmd_core.tables import (
    LIMITS,
    mixed_table,
    sparse_table,
    stored,
    table_of,
    table_of_columns,
    trained,
    vector_table,
)


def notes_table(n_rows=120):
    """Free text, an id, a counter, and a category that only rows without a target have."""
    rng = np.random.default_rng(0)
    words = rng.choice(["red", "grün", "blue", "猫", "dog\n", '"owl"'], (n_rows, 6))
    y = [None if row % 10 == 3 else "ab"[row % 2] for row in range(n_rows)]
    return table_of_columns(
        note=[None if row % 17 == 5 else " ".join(own) for row, own in enumerate(words)],
        userId=[f"u{each}" for each in rng.permutation(n_rows)],
        number=range(n_rows),
        town=["gone" if label is None else f"town {row % 7}" for row, label in enumerate(y)],
        size=rng.normal(size=n_rows),
        price=[f"${each}" for each in rng.integers(0, 10**6, n_rows)],
        y=y,
        z=["pq"[row % 3 == 0] for row in range(n_rows)],
    )


TABLES = [mixed_table, sparse_table, vector_table, notes_table]


@pytest.fixture
def tiny_chunks(monkeypatch):
    """So that a few rows take every path that a large table does."""
    sizes = {"_CHUNK_BYTES": 64, "_TEXT_CHUNK_BYTES": 64, "_SAMPLED_FROM_ROWS": 50}
    sizes |= {"_MANIFEST_CHARACTERS": 5, "_FEW_CHARACTERS": 5, "_SAMPLE_ROWS": 9}
    for name, size in sizes.items():
        monkeypatch.setattr(storage_format, name, size)


def in_pieces(monkeypatch):
    monkeypatch.setattr(table_module, "_PIECE_CELLS", 1)
    monkeypatch.setattr(table_module, "_FEWEST_PIECE_ROWS", 7)
    monkeypatch.setattr(export, "_ROWS_WORTH_GROUPS", 1)


def summaries(table):
    return [
        (c.name, c.type, c.unit, c.width, c.n_rows, c.n_missing, c.counts_rows, c.missing_marker)
        for c in table.columns
    ]


@pytest.mark.parametrize("make", TABLES)
def test_any_rows_come_back_as_they_were(make, tiny_chunks):
    table, rng = make(), np.random.default_rng(0)
    chunks = dump_table(table)
    whole = StoredTable.of_chunks(chunks)
    assert len(chunks) > 20 and table_sha256(whole) == table_sha256(table)
    assert summaries(whole) == summaries(table) and whole.n_cells == table.n_cells
    for ours, column in zip(StoredTable.of_chunks(chunks).columns, table.columns, strict=True):
        assert ours.distinct.tolist() == column.distinct.tolist()
        assert ours.longest_text == column.longest_text
        if column.categories:
            assert ours.texts(column.distinct[::2]) == column.texts(column.distinct[::2])

    choices = [rng.integers(0, table.n_rows, size) for size in (0, 1, 5, 200)]
    for rows in (*choices, whole.sample_rows, np.arange(20, 45)):
        ours, expected = whole.take(rows), table.take(rows)
        assert ours.records() == expected.records() and summaries(ours) == summaries(expected)
        assert all(list(c.categories) == sorted(c.categories) for c in ours.columns)
        assert ours.slice(1, 4).records() == expected.slice(1, 4).records()
        assert whole.columns[0].take(rows).cells() == expected.columns[0].cells()


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except ProblemError as error:
        return error.code, error.detail, error.place()


@pytest.mark.parametrize("target", ["y", "z"])
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"features": ["note", "town"]},
        {"exclude": ["town", "size", "price"]},
        {"exclude": ["town", "size", "price", "note", "number", "y", "z"]},
        {"preprocess": {"encode": {"userId": "text", "number": "one_hot"}}},
        {"preprocess": {"encode": {"town": "number"}}},
        {"weight": "size"},
        {"cv": {"group_column": "note"}},
        {"cv": {"group_column": "town", "folds": 9}},
    ],
)
def test_a_check_gives_the_same_features_warnings_and_errors(target, fields, tiny_chunks):
    request, table = TrainingRequest.model_validate({"target": target} | fields), notes_table()

    def check(table):
        checked = check_request(request, table, LIMITS)
        return checked.plan.encoder.schema.features, checked.warnings

    assert outcome(check, stored(table)) == outcome(check, table)


def test_a_text_that_is_too_long_is_refused_by_the_check():
    table = stored(table_of_columns(note=["a b", "c " * 500_001 + "d"], y="ab"))
    request = TrainingRequest(target="y", preprocess={"encode": {"note": "text"}})
    with pytest.raises(ProblemError, match="Row 1, column 'note' has 1000003 characters"):
        check_request(request, table, LIMITS)


def strange_rows():
    """Unknown categories, far and empty rows, and dates whose order only the last row shows."""
    rows = [
        [row % 5 / 4, f"tree {row % 9}", True, "03/04/2025", 100, "abd"[row % 3]]
        for row in range(40)
    ]
    rows[3][0], rows[30][0], rows[31][4], rows[39][3] = 1e4, 1e6, -1e5, "25/03/2025"
    rows[8][:5] = rows[22][:5] = [None] * 5
    rows[12][5] = None
    cells = dict(
        zip(["Size", "tree", "ripe", "picked", "weight", "y"], zip(*rows, strict=True), strict=True)
    )
    table = table_of_columns(**cells, extra=range(40))
    dates = Column("picked", "category", np.append(np.zeros(39), 1), ("03/04/2025", "25/03/2025"))
    dates.values[[8, 22]] = np.nan
    return Table(40, tuple(dates if c.name == "picked" else c for c in table.columns))


def numbers_in(document):
    text = json.dumps(document)
    return json.loads(text, parse_float=lambda each: pytest.approx(float(each), abs=1e-9))


def test_evaluating_in_pieces_gives_the_same_scores_and_warnings(monkeypatch, tiny_chunks):
    request = {"target": "y", "exclude": ["amount"]}
    mixed = trained(mixed_table(), **request, learner={"probability": True}).pipeline
    overflowing = table_of("x,y\n" + "1,a\n" * 30 + "1e308,b")
    cases = [
        (mixed, mixed_table(seed=1)),
        (mixed, strange_rows()),
        (trained(mixed_table(), target="amount").pipeline, mixed_table(seed=1)),
        (trained(sparse_table()).pipeline, sparse_table(seed=1)),
        (trained(table_of("x,y\n0,a\n0.1,b"), target="y").pipeline, overflowing),
    ]

    def score(pipeline, table):
        return evaluate(pipeline, table, None, LIMITS).model_dump(mode="json")

    whole = [outcome(score, *case) for case in cases]
    codes = {each["code"] for each in whole[1]["warnings"]}
    assert codes >= {"unknown_category", "unknown_columns", "out_of_range", "all_missing"}
    assert whole[-1][2] == {"row": 30, "column": "x"}
    in_pieces(monkeypatch)
    pieces = [outcome(score, pipeline, stored(table)) for pipeline, table in cases]
    assert pieces[:-1] == numbers_in(whole[:-1]) and pieces[-1] == whole[-1]


@pytest.mark.parametrize("make", TABLES)
def test_exporting_in_pieces_gives_the_same_files(make, monkeypatch, tiny_chunks):
    def files(table):
        formats = ["csv", "parquet", *(["libsvm"] if table.sparse else [])]
        written = {format: io.BytesIO() for format in formats}
        for format, file in written.items():
            export.TABLE_FORMATS[format].write(table, file, LIMITS)
        frame = pl.read_parquet(written.pop("parquet").getvalue())
        return frame, [file.getvalue() for file in written.values()]

    frame, texts = files(make())
    in_pieces(monkeypatch)
    frame_of_pieces, texts_of_pieces = files(stored(make()))
    assert_frame_equal(frame_of_pieces, frame)
    assert texts_of_pieces == texts


def large_table(shape):
    """A target, and 10 to 25 MB of features."""
    rng, n_rows = np.random.default_rng(0), 500 if shape == "wide" else 20_000
    label, sparse = Column("label", "number", np.arange(n_rows) % 2.0), None
    if shape == "sparse":
        entries = (
            rng.random(50 * n_rows),
            np.tile(np.arange(50), n_rows),
            np.arange(n_rows + 1) * 50,
        )
        columns, sparse = [], SparseFeatures(np.arange(1, 51), csr_array(entries))
    elif shape == "text":
        texts = tuple(f"{row:05} " + f"word{row % 50} " * 150 for row in range(n_rows))
        columns = [Column("note", "category", rng.permutation(n_rows) * 1.0, texts)]
    elif shape == "vector":
        columns = [Column("v", "vector", np.arange(n_rows) * 1.0, vectors=rng.random((n_rows, 64)))]
    else:
        lines = rng.random((4000 if shape == "wide" else 64, n_rows))
        columns = [Column(f"x{at}", "number", line) for at, line in enumerate(lines)]
    return Table(n_rows, (label, *columns), sparse)


@pytest.mark.parametrize("shape", ["tall", "wide", "text", "vector", "sparse"])
def test_only_a_small_share_is_read(shape):
    table = large_table(shape)
    chunks = dump_table(table)
    assert len(chunks) < 1500

    def share_read(work):
        numbers = []
        work(StoredTable.open(lambda some: numbers.extend(some) or [chunks[at] for at in some]))
        return sum(len(chunks[at]) for at in numbers) / sum(map(len, chunks))

    request = TrainingRequest(target="label", cv={})
    assert share_read(lambda table: table.slice(300, 310).records()) < 0.15
    # The check of free text samples 200 texts, each in a chunk of its own.
    most = 0.25 if shape == "text" else 0.1
    assert share_read(lambda table: check_request(request, table, LIMITS)) < most
    assert share_read(table_sha256) > 0.9
    if shape != "wide":
        pipeline = trained(table.slice(0, 30), target="label").pipeline
        assert share_read(lambda table: take_sample(pipeline, table)) < 0.1
    if shape in ("tall", "wide"):
        few = TrainingRequest(target="label", features=["x7", "x8"])
        read = share_read(lambda table: check_request(few, table, LIMITS).plan.examples.take([0]))
        assert read < 0.15


def test_a_chart_of_a_large_table_shows_a_class_that_its_sample_lacks():
    x = np.random.default_rng(0).random(9000)
    table = Table(9000, (Column("x", "number", x), y := Column("y", "number", 1.0 * (x > 0.5))))
    y.values[np.setdiff1d(np.arange(20), stored(table).sample_rows)[:2]] = 2
    sample = take_sample(trained(table.slice(0, 30), target="y").pipeline, stored(table))
    assert sample.out_of == 9000
    assert len(sample.truth) == 600 and np.count_nonzero(sample.truth == 2) == 2
