"""Blobs that a release has written stay readable. Never regenerate the files."""

import pytest

from svmd_core.pipeline.storage_format import load_pipeline
from svmd_core.tables.older_formats import load_older_table
from tests.conftest import FORMAT_1


def load(name):
    """A dataset, the pipeline that was trained on it, and its decision values there."""
    table = load_older_table((FORMAT_1 / f"{name}.dataset.npz").read_bytes())
    pipeline = load_pipeline((FORMAT_1 / f"{name}.model.npz").read_bytes())
    return table, pipeline, pipeline.decision(pipeline.encoder.read(table))


def test_a_table_and_a_calibrated_classifier():
    table, pipeline, decision = load("table")
    assert table.records() == [
        {"size": 0, "tree": "oak", "y": "a"},
        {"size": None, "tree": "oak", "y": "a"},
        {"size": 8, "tree": "elm", "y": "b"},
        {"size": 9, "tree": None, "y": "b"},
    ]
    assert (decision[:, 0] > 0).tolist() == [False, False, True, True]
    assert pipeline.model.calibrated and pipeline.model.expansion.class_weight == (2, 1)
    assert pipeline.target.classes == ("a", "b")


def test_sparse_data_and_a_regressor_that_interpolates_it():
    table, pipeline, decision = load("sparse")
    assert table.records()[1] == {"label": 20, "3": 2, "900": 4}
    assert pipeline.predict(decision) == pytest.approx([10, 20, 30], abs=1e-5)
