"""A table with many categories trains on a sparse matrix, to the model that a dense one gives."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import issparse
from sklearn.svm import SVC

from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.inspection import parameters
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.projection import projection
from svmd_core.inspection.sample import take_sample
from svmd_core.limits import Limits
from svmd_core.pipeline.fitting import encode_examples
from svmd_core.pipeline.prediction import Question, predict_rows, predict_table
from svmd_core.pipeline.warm_start import warm_start
from svmd_core.selection.request import TrainingRequest
from svmd_core.tables.table import Column, Table
from svmd_core.versions.training import check_request, train
from tests.svmd_core.tables import LIMITS, numbered, trained

DECISION = Question(outputs=["decision"])


def shops(n_rows, n_shops):
    rng = np.random.default_rng(0)
    shop, size = rng.permutation(n_rows) % n_shops, rng.normal(size=n_rows)
    y = size + rng.normal(size=n_shops)[shop] > 0
    columns = (
        Column("size", "number", size),
        Column("shop", "category", shop + 0.0, tuple(f"s{k:05}" for k in range(n_shops))),
        Column("y", "boolean", y + 0.0),
    )
    return Table(n_rows, columns)


TABLE = shops(800, 300)
SIZE, SHOP, Y = (column.values for column in TABLE.columns)
X = np.column_stack(((SIZE - SIZE.mean()) / SIZE.std(), SHOP[:, None] == np.arange(300)))


def decisions(new):
    return np.ravel(predict_table(new.pipeline, TABLE, DECISION, LIMITS).outputs["decision"].values)


def checked(table, limits=LIMITS, **request):
    return check_request(TrainingRequest.model_validate({"target": "y", **request}), table, limits)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_model_is_that_of_the_dense_matrix(kernel):
    new = trained(TABLE, target="y", learner={"kernel": {"type": kernel}, "tol": 1e-8})
    assert issparse(new.pipeline.model.vectors)
    peer = SVC(kernel=kernel, tol=1e-8).fit(X, Y)
    assert_allclose(decisions(new), peer.decision_function(X), atol=1e-4)

    rows = [TABLE.slice(0, 1).records()[0], {"size": float(SIZE[0]), "shop": "new"}]
    few = predict_rows(new.pipeline, rows, None, DECISION, LIMITS).outputs["decision"].values
    unknown = np.where(np.arange(301) == 0, X[0], 0)
    assert_allclose(np.ravel(few), peer.decision_function([X[0], unknown]), atol=1e-4)


def test_parameters_are_arrays_unless_those_would_be_huge(monkeypatch):
    new = trained(TABLE, target="y")
    found = parameters.describe_parameters(new.content, new.pipeline)
    assert_allclose(found.support_vectors, X[found.support_rows])

    monkeypatch.setattr(parameters, "WIDEST_SPARSE_ARRAY", 100)
    assert parameters.describe_parameters(new.content, new.pipeline) == found
    monkeypatch.setattr(parameters, "_MOST_CELLS_OF_A_TABLE", 1000)
    objects = parameters.describe_parameters(new.content, new.pipeline).support_vectors
    spread = [[vector.get(str(at), 0) for at in range(301)] for vector in objects]
    assert spread == found.support_vectors


def test_diagnostics_and_pictures():
    new = trained(TABLE, target="y", learner={"kernel": {"type": "linear"}})
    [machine] = diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines
    size, *by_shop = (each.weight for each in machine.w_original.weights)
    by_hand = machine.w_original.intercept + size * SIZE + np.array(by_shop)[SHOP.astype(int)]
    assert_allclose(by_hand, decisions(new), atol=1e-9)
    assert machine.n_errors == np.count_nonzero((by_hand > 0) != Y)
    for table in (TABLE, None):
        x = take_sample(new.pipeline, table).x
        assert projection(new.pipeline.model, x)(x).std(axis=0).all()


def test_a_network_fits_its_outputs_to_the_sparse_rows():
    new = trained(TABLE, target="y", learner={"type": "rbf_network", "n_centers": 20})
    found = parameters.describe_parameters(new.content, new.pipeline)
    [machine], sigmas = found.machines, np.array(found.basis.sigmas)
    distances = np.square(X[:, None] - np.array(found.support_vectors)).sum(axis=2)
    activations = np.exp(-distances / (2 * sigmas**2))[:, machine.support]
    by_hand = activations @ np.multiply(machine.alphas, machine.signs) + machine.b
    assert_allclose(decisions(new), by_hand, atol=1e-6)
    assert np.mean((by_hand > 0) == Y) > 0.7


def test_a_warm_start_finds_its_rows_in_either_layout():
    for n_rows in (420, 700):
        earlier = trained(TABLE.slice(0, n_rows), target="y").pipeline
        assert issparse(earlier.model.vectors) == (n_rows == 700)
        request = checked(TABLE)
        start = warm_start(earlier, TABLE, request.plan)
        assert list(start.machines[0].support) == list(earlier.model.vector_rows)
        assert train(request, Budget(), start=start).content.training.converged


def test_memory_and_the_limit_follow_the_entries():
    table = shops(100_000, 2600)
    tracemalloc.start()
    plan = checked(table).plan
    x = encode_examples(plan, plan.examples, Budget()).data.x
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.shape == (100_000, 2601) and x.nnz == 200_000 and peak < 50e6
    with pytest.raises(ProblemError, match="100000 × 2 cells"):
        checked(table, Limits(max_dense_cells=199_999))


def test_an_ordinary_table_stays_dense():
    plan = checked(shops(30_000, 100)).plan
    assert not issparse(encode_examples(plan, plan.examples, Budget()).data.x)
