"""What every fitted model must do. A new kind needs only an entry in CASES."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from svmd._from_sklearn.conversion import convert
from svmd_core.archive import Archive
from svmd_core.errors import ProblemError
from svmd_core.exchange.formats import export_model, import_model
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.learners.registry import MODELS
from svmd_core.pipeline.output import Batch
from svmd_core.pipeline.outputs import OUTPUTS
from svmd_core.pipeline.prediction import Question, predict_rows
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.tables.table import Column, Table
from tests.svmd_core.tables import LIMITS, mixed_table, numbered, sparse_table, table_of, trained

NETWORK = {"type": "rbf_network", "n_centers": 6}
CASES = {
    "svm": [
        {"target": "y", "learner": {"probability": True}},
        {"target": "amount", "learner": {"kernel": {"type": "linear"}}},
        {"learner": {"type": "one_class"}},
    ],
    "svm_cells": [
        {"target": "y", "learner": {"probability": True, "cells": {"max_rows": 20}}},
        {"target": "amount", "learner": {"kernel": {"type": "linear"}, "cells": {"max_rows": 30}}},
        {"learner": {"type": "one_class", "cells": "auto"}},
    ],
    "rbf_network": [
        {"target": "y", "learner": NETWORK | {"normalized": True}},
        {"target": "amount", "learner": NETWORK | {"learn_widths": True, "steps": 3}},
    ],
    "sklearn_svm": [SVC(break_ties=True)],
    "linear_weights": [LinearSVC()],
}
TABLE = mixed_table()


def through_libsvm(new):
    file = export_model(numbered(new), dump_pipeline(new.pipeline), "libsvm", LIMITS)
    return import_model(file.content, None, LIMITS)


@pytest.fixture(
    scope="module", params=[*((name, asked) for name in MODELS for asked in CASES[name]), None]
)
def case(request):
    """A version, and the table that it was trained on. The last one comes from a LIBSVM file."""
    if request.param is None:
        return through_libsvm(trained(sparse_table())), sparse_table()
    name, asked = request.param
    features = ["size", "weight"]
    if isinstance(asked, dict):
        new = trained(TABLE, features=features, **asked)
    else:
        x = np.column_stack([TABLE.find(feature).values for feature in features])
        theirs = make_pipeline(SimpleImputer(), StandardScaler(), asked)
        new = convert(theirs.fit(x, TABLE.find("y").labels()), columns=features)
    assert new.pipeline.model.type == name
    return new, TABLE


def test_it_gives_just_the_outputs_that_it_offers(case):
    new, table = case
    pipeline, inputs = new.pipeline, new.pipeline.encoder.read(table)
    decision = pipeline.decision(inputs)
    assert decision.shape == (table.n_rows, pipeline.model.n_outputs)
    batch = Batch(pipeline, inputs, decision, LIMITS)
    for output in OUTPUTS.values():
        if output.is_offered(pipeline):
            values = output.compute(batch).values
            assert values.reshape(len(values), -1).shape == (
                table.n_rows,
                len(output.suffixes(pipeline)),
            )
            assert np.isfinite(values).all()
        else:
            with pytest.raises(ProblemError, match="This version has no"):
                output.compute(batch)


def test_its_file_gives_the_same_model(case):
    new, table = case
    file = export_model(numbered(new), dump_pipeline(new.pipeline), "svmd", LIMITS)
    back = import_model(file.content, None, LIMITS)
    assert dump_pipeline(back.pipeline) == dump_pipeline(new.pipeline)
    first, second = (
        each.pipeline.decision(each.pipeline.encoder.read(table)) for each in (new, back)
    )
    assert_array_equal(first, second)


def test_every_stored_array_is_checked(case):
    new, _ = case
    model, classes = new.pipeline.model, new.content.classes or ()
    state, shape = model.dump(), (new.content.learner, len(classes), new.pipeline.encoder.width)
    model.load(state).check(*shape)
    floats = [name for name, array in state.arrays.items() if array.dtype == np.float64]
    floats = [name for name in floats if state.arrays[name].size]
    assert len(floats) >= 2
    for name in floats:
        damaged = Archive(state.manifest, {**state.arrays, name: state.arrays[name] * np.nan})
        with pytest.raises(ProblemError, match="damaged"):
            model.load(damaged).check(*shape)


def test_it_is_exported_to_libsvm_faithfully_or_not_at_all(case):
    new, _ = case
    if new.pipeline.model.type != "svm":
        with pytest.raises(ProblemError, match="use format=svmd") as caught:
            through_libsvm(new)
        assert caught.value.code == "not_exportable"
        return
    rows = [[0.5 * number] * len(new.content.features) for number in range(-3, 4)]
    ours, theirs = new.pipeline, through_libsvm(new).pipeline
    answers = [
        predict_rows(each, rows, None, Question(), LIMITS).predictions for each in (ours, theirs)
    ]
    assert answers[1] == pytest.approx(answers[0])


def test_its_parameters_reproduce_its_decisions_and_it_can_be_diagnosed(case):
    new, table = case
    pipeline, version = new.pipeline, numbered(new)
    found = describe_parameters(version, pipeline)
    x = pipeline.encoder.encode(pipeline.encoder.read(table))
    dense, vectors = (
        x if isinstance(x, np.ndarray) else x.toarray(),
        np.array(found.support_vectors),
    )
    squares = np.square(dense[:, None] - vectors).sum(axis=2)
    if found.basis:
        k = np.exp(-squares / (2 * np.square(found.basis.sigmas)))
        k /= k.sum(axis=1, keepdims=True) if found.basis.normalized else 1
    else:
        k = (
            dense @ vectors.T
            if found.kernel.type == "linear"
            else np.exp(-found.kernel.gamma * squares)
        )
    by_hand = [k[:, m.support] @ np.multiply(m.alphas, m.signs) + m.b for m in found.machines]
    if not found.tree:  # test_cells.py follows a tree.
        assert_allclose(pipeline.model.decision(x), np.transpose(by_hand), atol=1e-8)
    machines = diagnose(version, pipeline, DiagnosticsQuery()).machines
    assert [each.w_norm is not None for each in machines] == [not found.basis] * len(by_hand)


def wide_sparse():
    rng = np.random.default_rng(0)
    rows = (np.unique(rng.integers(1, 10**9, 100)) for _ in range(60))
    lines = (f"{n % 3} " + " ".join(f"{index}:1" for index in row) for n, row in enumerate(rows))
    return trained(table_of("\n".join(lines)))


def tall_dense():
    rng = np.random.default_rng(0)
    columns = [Column(f"c{at}", "number", rng.normal(size=800)) for at in range(30)]
    return trained(Table(800, tuple(columns)), target="c0")


def many_classes():
    lines = (
        f"{number % 40 + number / 1000},k{number % 40},t{number % 300}" for number in range(600)
    )
    return trained(table_of("x,y,town\n" + "\n".join(lines)), target="y")


@pytest.mark.parametrize("make", [wide_sparse, tall_dense, many_classes])
def test_the_estimate_of_its_memory_is_near_what_is_allocated(make):
    """A sparse model takes many times its stored size, so that would not do for a cache."""
    stored = dump_pipeline(make().pipeline)
    load_pipeline(stored).lay_out()
    tracemalloc.start()
    try:
        pipeline = load_pipeline(stored)
        estimate = pipeline.lay_out()
        assert pipeline.schema.positions
        allocated, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0.7 < estimate / allocated < 1.5
