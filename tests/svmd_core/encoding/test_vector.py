"""Training on vectors, and predicting for them."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from svmd_core.errors import ProblemError
from svmd_core.exchange.libsvm.to_libsvm import to_libsvm
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.pipeline.csv_answers import write_csv
from svmd_core.pipeline.prediction import Question, predict_file, predict_rows, predict_table
from svmd_core.pipeline.rows import read_rows
from svmd_core.readers.options import FileOptions
from tests.svmd_core.tables import LIMITS, numbered, table_of_columns, trained

X = np.random.default_rng(0).normal(5, [1, 10, 100], size=(40, 3))
Y = (X[:, 0] > 5) * 1
TABLE = table_of_columns(x=X, y=Y)
DECISION = Question(outputs=["decision"])
UNIT = {"encode": {"x": {"type": "vector", "normalize": True}}}


@pytest.fixture(scope="module")
def pipeline():
    return trained(TABLE, target="y").pipeline


def of_rows(pipeline, rows, question=DECISION):
    return predict_rows(pipeline, rows, None, question, LIMITS)


def of_file(pipeline, data, question=DECISION):
    return predict_file(pipeline, io.BytesIO(data), FileOptions(), question, LIMITS)


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
def test_a_vector_is_worth_its_numbers_as_columns(scale):
    spread = table_of_columns(a=X[:, 0], b=X[:, 1], c=X[:, 2], y=Y)
    request = {"target": "y", "preprocess": {"scale": scale}, "learner": {"tol": 1e-9}}
    one, other = (
        predict_table(trained(table, **request).pipeline, table, DECISION, LIMITS).outputs
        for table in (TABLE, spread)
    )
    assert_allclose(one["decision"].values, other["decision"].values, atol=1e-7)


def test_normalising_gives_the_unit_vector_at_any_magnitude():
    encoder = trained(TABLE, target="y", preprocess=UNIT).pipeline.encoder
    rows = [*X.tolist(), [3e300, 4e300, 0], [3e-300, 0, -4e-300], [0, 0, 0], [None]]
    expected = [*normalize(X), [0.6, 0.8, 0], [0.6, 0, -0.8], [0, 0, 0], normalize(X).mean(axis=0)]
    assert_allclose(encoder.encode(read_rows(encoder, rows, None, ())), expected)


def test_a_missing_vector_is_the_mean_and_leaves_a_constant_constant():
    vectors = [[0.1, k] for k in range(7)] + [None]
    encoder = trained(table_of_columns(x=vectors, y=[0, 1] * 4), target="y").pipeline.encoder
    assert [(c.fill, c.factor > 0) for c in encoder.columns()] == [
        (0.1, False),
        (pytest.approx(3), True),
    ]


def test_every_way_of_sending_a_vector_agrees(pipeline):
    row, array = X[0].tolist(), io.BytesIO()
    np.save(array, X[:1])
    expected = predict_table(pipeline, TABLE, DECISION, LIMITS).outputs["decision"].values[:1]
    for answers in (
        *(of_rows(pipeline, [each]) for each in ({"x": row}, [row], row, {"x": str(row)})),
        of_file(pipeline, f'x,y\n"{row}",1\n'.encode()),
        of_file(pipeline, f'{{"x": {row}}}\n'.encode()),
        of_file(pipeline, array.getvalue()),
    ):
        assert_allclose(answers.outputs["decision"].values, expected)
        assert answers.warnings == []


def test_a_wrong_length_names_its_row(pipeline):
    for predict in (
        lambda: of_rows(pipeline, [{"x": None}, {"x": [1, 2]}]),
        lambda: of_file(pipeline, b'x,y\n,1\n"[1, 2]",1\n'),
        lambda: predict_table(pipeline, table_of_columns(x=[None, [1, 2]]), DECISION, LIMITS),
    ):
        with pytest.raises(ProblemError, match="length 2; give 3") as refused:
            predict()
        assert (refused.value.row, refused.value.column) == (1, "x")


def test_keep_echoes_vectors(pipeline):
    keep, line = Question(keep=["x", "id"]), b'{"x": [1, 2.5, 3], "id": [7, 8]}\n'
    row = {"x": [1, 2.5, 3], "id": [7, 8]}
    assert of_rows(pipeline, [row], keep).kept == [row]
    assert of_file(pipeline, line * 2, keep).kept == [row, row]
    assert '"[1, 2.5, 3]","[7, 8]"' in write_csv(of_rows(pipeline, [row], keep))


@pytest.mark.parametrize(
    "request_", [{"target": "x"}, {"weight": "x"}, {"cv": {"group_column": "x"}}], ids=str
)
def test_a_vector_can_only_be_a_feature(request_):
    with pytest.raises(ProblemError, match="holds vectors"):
        trained(table_of_columns(x=X, z=X[:, 0], y=Y), **{"target": "y"} | request_)


def test_a_linear_model_has_a_weight_for_each_number_and_exports_to_libsvm():
    new = trained(TABLE, target="y", learner={"kernel": {"type": "linear"}})
    found = diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines[0].w_original
    assert [each.index for each in found.weights] == [0, 1, 2]
    by_hand = X @ [each.weight for each in found.weights] + found.intercept
    assert_allclose(by_hand, np.ravel(of_rows(new.pipeline, X.tolist()).outputs["decision"].values))
    names = to_libsvm(new.content, new.pipeline, LIMITS).feature_names
    assert names == {"1": "x[0]", "2": "x[1]", "3": "x[2]"}

    normalised = trained(TABLE, target="y", preprocess=UNIT)
    with pytest.raises(ProblemError, match="svm-scale can only shift and scale"):
        to_libsvm(normalised.content, normalised.pipeline, LIMITS)
