"""A table predicted in parts is the table of one prediction, stored as an upload would be."""

import csv
import io
import tracemalloc

import numpy as np
import pytest

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.pipeline.batch import BatchPrediction, Findings
from svmd_core.pipeline.csv_answers import write_csv
from svmd_core.pipeline.prediction import Question, predict_table
from svmd_core.tables import assembly, stored_columns
from svmd_core.tables.digest import table_sha256
from svmd_core.tables.overview import overviews
from svmd_core.tables.stored_table import StoredTable
from svmd_core.tables.table import Column, Table
from tests.svmd_core.tables import (
    LIMITS,
    mixed_table,
    sparse_table,
    stored,
    table_of_columns,
    trained,
    vector_table,
)


@pytest.fixture
def small_parts(monkeypatch):
    """So that a few hundred rows have several parts, chunks and bands."""
    for name, value in {"_CHUNK_CELLS": 32, "_FEWEST_CHUNK_ROWS": 8, "_CELLS_ACROSS": 64}.items():
        monkeypatch.setattr(assembly, name, value)
    monkeypatch.setattr(stored_columns, "_CHUNKS_AT_ONCE", 3)
    monkeypatch.setattr(stored_columns, "_TEXTS_AT_ONCE", 1000)


def run(pipeline, table, question, **span):
    """The new table, its digest and the warnings. Each part is done afresh, and in reverse."""
    source, chunks, findings = stored(table), {}, []
    batch = BatchPrediction(pipeline, source, question, LIMITS, **span)
    batch.try_first_row()
    for part in reversed(batch.grid.parts):
        assistant = BatchPrediction(pipeline, source, question, LIMITS, **span)
        own, found = assistant.predict_part(part, Budget())
        assert not own.keys() & chunks.keys()
        chunks |= own
        findings.insert(0, Findings.model_validate_json(found.model_dump_json()))
    sha256 = batch.finish(lambda numbers: map(chunks.__getitem__, numbers), chunks.update)
    assert sorted(chunks) == list(range(len(chunks)))
    return StoredTable.of_chunks(chunks), sha256, batch.warnings(findings)


def as_uploaded(table):
    columns = []
    for column in table.columns:
        column = column.holding(column.values)
        if column.type == "category":
            labels = column.labels()
            texts = sorted(set(labels) - {None})
            codes = {text: code for code, text in enumerate(texts)} | {None: np.nan}
            values = np.array([codes[label] for label in labels], float)
            column = Column(column.name, "category", values, tuple(texts))
        columns.append(column)
    return Table(table.n_rows, tuple(columns))


def assert_as_one_call(pipeline, table, question, offset=0, limit=None):
    made, sha256, warnings = run(pipeline, table, question, offset=offset, limit=limit)
    rows = stored(table).slice(offset, offset + (limit or table.n_rows))
    answers = predict_table(pipeline, rows, question, LIMITS)
    header, *lines = csv.reader(io.StringIO(write_csv(answers)))
    assert made.names == header
    for name in question.keep or ():
        assert made.find(name).cells() == [row[name] for row in answers.kept]
    assert made.find("prediction").labels() == pytest.approx(answers.predictions)
    for at in range(header.index("prediction") + 1, len(header)):
        assert made.columns[at].values == pytest.approx([float(line[at]) for line in lines])
    assert warnings == answers.warnings
    uploaded = as_uploaded(made)
    assert sha256 == table_sha256(uploaded)
    assert [column.n_missing for column in made.columns] == uploaded.missing_counts
    return made, uploaded


@pytest.mark.parametrize(
    ("request_", "outputs"),
    [
        ({"target": "y", "learner": {"probability": True}}, ["decision", "probability"]),
        ({"target": "y"}, ["contributions", "distance"]),
        ({"target": "amount", "cv": {"folds": 3}}, ["interval"]),
        ({"target": "ripe"}, []),
        ({"learner": {"type": "one_class"}}, ["decision"]),
    ],
)
@pytest.mark.parametrize("span", [{}, {"offset": 13, "limit": 70}])
def test_parts_make_the_table_of_one_call(small_parts, request_, outputs, span):
    pipeline = trained(mixed_table(), **request_).pipeline
    question = Question(["y", "picked", "ripe", "weight", "tree"], outputs)
    made, uploaded = assert_as_one_call(pipeline, mixed_table(100, seed=1), question, **span)
    assert made.overviews() == overviews(uploaded)


@pytest.mark.parametrize("span", [{}, {"offset": 4000, "limit": 300}])
def test_many_texts_and_vectors_are_kept(monkeypatch, span):
    monkeypatch.setattr(stored_columns, "_TEXTS_AT_ONCE", 1000)
    rng, n_rows = np.random.default_rng(0), 9000
    pipeline = trained(
        table_of_columns(x=[0, 1, 2, 3, 8, 9], y=list("aabbcc")), target="y"
    ).pipeline
    ids = [
        f'customer "{n}" of the shop' if n % 50 else None for n in rng.integers(0, 10**5, n_rows)
    ]
    points = [None if n % 9 == 0 else [n / 7, 1.0] for n in range(n_rows)]
    table = table_of_columns(id=ids, x=rng.uniform(0, 3, n_rows), point=points)
    assert "texts" in stored(table).source.layout.details(0)
    made, _ = assert_as_one_call(pipeline, table, Question(["point", "id"]), **span)
    assert set(made.find("prediction").labels()) <= {"a", "b"}


def test_sparse_rows_and_vectors_are_predicted(small_parts):
    pipeline = trained(sparse_table()).pipeline
    assert_as_one_call(pipeline, sparse_table(seed=1), Question(["label", "5"], ["decision"]))
    pipeline = trained(vector_table(), features=["point"], learner={"type": "one_class"}).pipeline
    assert_as_one_call(pipeline, vector_table(seed=1), Question(["point"]))


def test_warnings_count_the_rows_of_all_parts(small_parts):
    training = table_of_columns(x=[0, 1, 2, 3], tree=["ash", "elm"] * 2, y=[0, 0, 1, 1])
    x, trees = [1e6, 1, None] * 30 + [1e300], ["oak", "ash", None] * 30 + ["yew"]
    table = table_of_columns(x=x, tree=trees, typo=x)
    pipeline = trained(training, target="y").pipeline
    _, _, warnings = run(pipeline, table, Question())
    assert len(warnings) == 4
    assert warnings == predict_table(pipeline, table, Question(), LIMITS).warnings


def test_an_error_names_the_datasets_row(small_parts):
    pipeline = trained(table_of_columns(x=[0, 1e-3, 2e-3], y=[0, 0, 1]), target="y").pipeline
    for x in ([0.0] * 77 + [1e308, 0.0], ["0"] * 77 + ["many", "0"]):
        with pytest.raises(ProblemError) as expected:
            predict_table(pipeline, table_of_columns(x=x), Question(), LIMITS)
        with pytest.raises(ProblemError) as refusal:
            run(pipeline, table_of_columns(x=x), Question(), offset=20)
        assert refusal.value.place() == expected.value.place() != {}


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(assembly, "_PART_ROWS", 8192)
    monkeypatch.setattr(stored_columns, "_CHUNKS_AT_ONCE", 1)
    pipeline = trained(table_of_columns(x=[0, 1, 2, 3], y=list("aabb")), target="y").pipeline

    paths = [tmp_path / str(number) for number in range(200)]

    def put(chunks):
        for number, chunk in chunks.items():
            paths[number].write_bytes(chunk)

    def peak(n_rows):
        x = Column("x", "number", np.random.default_rng(0).uniform(0, 3, n_rows))
        source, question = stored(Table(n_rows, (x,))), Question(["x"], ["decision"])
        tracemalloc.start()
        batch = BatchPrediction(pipeline, source, question, LIMITS)
        for part in batch.grid.parts:
            put(batch.predict_part(part, Budget(threads=lambda: 1))[0])
        batch.finish(lambda numbers: (paths[n].read_bytes() for n in numbers), put)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(100)
    assert peak(400_000) - peak(20_000) < 380_000  # A byte for each further row.
