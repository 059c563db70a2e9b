"""What every column encoder must do. A new one needs only its entry in CASES."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse

from svmd_core.archive import Archive
from svmd_core.encoding.registry import ENCODERS
from svmd_core.encoding.schema import InputSchema
from svmd_core.encoding.table_encoder import TableEncoder
from svmd_core.errors import ProblemError
from svmd_core.pipeline.features import choose_features
from svmd_core.pipeline.request import FitRequest
from svmd_core.pipeline.rows import read_rows
from tests.svmd_core.tables import mixed_table, sparse_table, vector_table

CASES = {
    "number": (mixed_table, ["size", "ripe", "picked", "weight"]),
    "log": (mixed_table, ["size", "weight"]),
    "one_hot": (mixed_table, ["tree"]),
    "text": (mixed_table, ["tree"]),
    "sparse": (sparse_table, ["9", "1", "700"]),
    "calendar": (mixed_table, ["picked"]),
    "vector": (vector_table, ["point"]),
    "precomputed": (vector_table, ["kernel"]),
}
SCALES = ["standard", "minmax", "unit", "maxabs", "none"]


def dense(block):
    return block.toarray() if issparse(block) else block.astype(float)


def unfitted(name):
    make, names = CASES[name]
    table = make()
    encode = dict.fromkeys(names, name) if ENCODERS[name].options_type else None
    request = FitRequest.model_validate({"features": names, "preprocess": {"encode": encode}})
    schema, _ = choose_features(request, table, np.arange(table.n_rows), set())
    [encoder] = TableEncoder.unfitted(schema, request.preprocess.encode).encoders
    if name == "precomputed":  # The kernel asks for this one.
        encoder = ENCODERS[name].unfitted(schema.features)
    assert encoder.type == name
    return encoder, schema, table


@pytest.fixture(params=ENCODERS)
def case(request):
    encoder, _, table = unfitted(request.param)
    return encoder, table, encoder.read(table, [])


@pytest.fixture(params=SCALES)
def scale(request):
    return request.param


def test_a_block_has_the_stated_shape_and_layout(case, scale):
    encoder, table, values = case
    fitted = encoder.fit(values, np.ones(table.n_rows), scale)
    block = fitted.encode(values)
    assert block.shape == (table.n_rows, fitted.width) and np.isfinite(dense(block)).all()
    assert dense(block).std(axis=0).any()
    assert issparse(block) == fitted.sparse == encoder.stays_sparse(scale)
    assert_array_equal(fitted.encode_sparse(values).toarray(), dense(block))
    assert fitted.sparse or np.count_nonzero(block, axis=1).max() <= fitted.entries_per_row
    columns = fitted.columns()
    assert len({column.model_dump_json() for column in columns}) == fitted.width
    assert {column.feature for column in columns} == {each.name for each in encoder.features}
    assert all(isinstance(column, fitted.column_type) for column in columns)
    some = np.arange(0, len(columns), 2)
    assert list(fitted.columns_at(some)) == [columns[at] for at in some]


def test_only_the_training_rows_are_learnt_from(case, scale):
    encoder, table, values = case
    rows = np.arange(12)
    within_the_job = encoder.fit(values[rows], np.ones(12), scale)
    alone = encoder.fit(encoder.read(table.take(rows), []), np.ones(12), scale)
    assert_array_equal(dense(within_the_job.encode(values)), dense(alone.encode(values)))


# A precomputed kernel has a column for each training row, repeated or not.
@pytest.mark.parametrize("case", sorted(ENCODERS.keys() - {"precomputed"}), indirect=True)
def test_a_weight_counts_as_repeats(case, scale):
    encoder, table, values = case
    weights = np.random.default_rng(0).integers(1, 4, table.n_rows)
    repeated = np.repeat(np.arange(table.n_rows), weights)
    by_weight = encoder.fit(values, weights.astype(float), scale).encode(values)
    by_repeats = encoder.fit(values[repeated], np.ones(len(repeated)), scale).encode(values)
    assert_allclose(dense(by_weight), dense(by_repeats), atol=1e-9)


def test_a_row_is_encoded_alike_in_any_company_and_is_left_unchanged(case, scale):
    encoder, table, values = case
    fitted = encoder.fit(values, np.ones(table.n_rows), scale)
    whole = dense(fitted.encode(values)).copy()
    for row in range(0, table.n_rows, 7):
        alone = fitted.read(table.slice(row, row + 1), [])
        assert_array_equal(dense(fitted.encode(alone)), whole[[row]])
    assert_array_equal(dense(fitted.encode(values)), whole)


def test_the_stored_state_gives_the_same_encoder(case, scale):
    encoder, table, values = case
    fitted = encoder.fit(values, np.ones(table.n_rows), scale)
    loaded = fitted.load(fitted.features, Archive.from_bytes(fitted.dump().to_bytes()))
    loaded.check()
    assert_array_equal(dense(loaded.encode(loaded.read(table, []))), dense(fitted.encode(values)))
    assert loaded.columns() == fitted.columns()


@pytest.mark.parametrize(
    "damage", [lambda a: a[None], lambda a: a.astype(np.float32), lambda a: np.append(a, 10**6)]
)
def test_every_stored_array_is_checked(case, damage):
    encoder, table, values = case
    state = encoder.fit(values, np.ones(table.n_rows), "standard").dump()
    assert state.arrays
    for name, array in state.arrays.items():
        damaged = Archive(state.manifest, {**state.arrays, name: damage(array)})
        with pytest.raises(ProblemError, match="damaged"):
            encoder.load(encoder.features, damaged).check()


@pytest.mark.parametrize("name", ENCODERS)
def test_the_typical_row_can_be_sent(name):
    encoder, schema, table = unfitted(name)
    joined = TableEncoder(schema, (encoder,))
    joined = joined.fit(joined.read(table), np.ones(table.n_rows), "standard")
    inputs = read_rows(joined, [joined.typical_row()], None, ())
    assert inputs.warnings == [] and np.abs(dense(joined.encode(inputs))).max() < 2


def test_blocks_are_joined_in_order_and_stay_sparse_if_one_is():
    (numbers, _, table), (one_hot, _, _) = unfitted("number"), unfitted("one_hot")
    sparse, _, other = unfitted("sparse")
    table = replace(table, sparse=other.sparse)
    for encoders in ((one_hot, numbers), (numbers, sparse, one_hot)):
        features = tuple(feature for encoder in encoders for feature in encoder.features)
        joined = TableEncoder(InputSchema(features, False, frozenset(table.names)), encoders)
        inputs = joined.read(table)
        joined = joined.fit(inputs, np.ones(table.n_rows), "maxabs")
        blocks = [dense(each.encode(each.read(table, []))) for each in joined.encoders]
        x = joined.encode(inputs)
        assert issparse(x) == (sparse in encoders) and x.dtype == np.float64
        assert_array_equal(dense(x), np.hstack(blocks))
