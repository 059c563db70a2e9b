"""Precomputed kernels, against scikit-learn and against the kernel computed by svmd itself."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_score
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

from svmd_core.errors import ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.exchange.libsvm.model_file import write_model_file
from svmd_core.exchange.libsvm.to_libsvm import to_libsvm
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.pipeline.plan import plan_training
from svmd_core.pipeline.prediction import Question, predict_rows, predict_table
from svmd_core.pipeline.request import FitRequest
from svmd_core.pipeline.storage_format import dump_pipeline, load_pipeline
from svmd_core.pipeline.warm_start import warm_start
from tests.svmd_core.tables import LIMITS, numbered, table_of, table_of_columns, trained

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 3)), RNG.normal(size=(9, 3))
AMOUNT = X[:, 0] * X[:, 1] + RNG.normal(0, 0.3, 60)
Y = (AMOUNT > 0) * 1
K, K_NEW = rbf_kernel(X, gamma=0.5), rbf_kernel(NEW, X, gamma=0.5)
TABLE = table_of_columns(k=K, y=Y)
LEARNER = {"kernel": {"type": "precomputed"}, "tol": 1e-8}
DECISION = Question(outputs=["decision"])


def decisions(pipeline, rows=K_NEW):
    answers = predict_rows(pipeline, rows.tolist(), None, DECISION, LIMITS)
    return np.ravel(answers.outputs["decision"].values)


def libsvm_form(labels, serials, matrix):
    pairs = (
        " ".join(f"{j}:{value!r}" for j, value in enumerate(row, 1)) for row in matrix.tolist()
    )
    return table_of("\n".join(map("{} 0:{} {}".format, labels, serials, pairs)))


@pytest.mark.parametrize(
    ("type_", "peer", "y"),
    [("c_svc", SVC, Y), ("epsilon_svr", SVR, AMOUNT), ("one_class", OneClassSVM, Y)],
)
def test_with_weights_and_dropped_rows(type_, peer, y):
    weights, labels, vectors = RNG.integers(0, 4, 60), y.tolist(), K.tolist()
    weights[3], vectors[3] = 0, None
    used = weights > 0
    if type_ != "one_class":
        labels[5], used[5] = None, False
    table = table_of_columns(k=vectors, w=weights, y=labels)
    new = trained(table, target="y", weight="w", learner=LEARNER | {"type": type_})
    fitted = peer(kernel="precomputed", tol=1e-8).fit(K[used][:, used], y[used], weights[used])
    decide = fitted.predict if peer is SVR else fitted.decision_function
    stored = replace(new, pipeline=load_pipeline(dump_pipeline(new.pipeline)))
    check_version(stored, LIMITS)
    assert_allclose(decisions(stored.pipeline), decide(K_NEW[:, used]), atol=1e-5)
    assert set(new.pipeline.model.vector_rows) == set(np.flatnonzero(used)[fitted.support_])


def test_every_fold_gets_its_own_columns():
    folds, weights = RNG.integers(0, 4, 60), np.arange(60) % 7 > 0
    table = table_of_columns(k=K, y=Y, fold=folds, w=weights * 1)
    cv = {"fold_column": "fold", "grid": {"C": [0.3, 30]}, "metric": "accuracy"}
    found = trained(table, target="y", weight="w", learner=LEARNER, cv=cv).content.cv
    kept, split = K[weights][:, weights], PredefinedSplit(folds[weights])
    for candidate in found.candidates:
        peer = SVC(kernel="precomputed", tol=1e-8, **candidate.params)
        assert_allclose(candidate.scores, cross_val_score(peer, kept, Y[weights], cv=split))

    left_out = trained(TABLE, target="y", learner=LEARNER, cv={"folds": "loo"}).content.cv
    expected = cross_val_score(SVC(kernel="precomputed", tol=1e-8), K, Y, cv=LeaveOneOut())
    assert left_out.metrics.accuracy == pytest.approx(expected.mean())


def test_all_else_is_as_with_the_kernel_itself():
    classes, cv = np.digitize(AMOUNT, [-0.3, 0.3]), {"grid": {"C": [1, 10]}, "outer_folds": 2}
    own = trained(
        table_of_columns(x=X, y=classes),
        target="y",
        learner=LEARNER | {"kernel": {"gamma": 0.5}},
        preprocess={"scale": "none"},
        cv=cv,
    )
    given = trained(table_of_columns(k=K, y=classes), target="y", learner=LEARNER, cv=cv)
    assert given.content.cv == own.content.cv and given.content.warnings == own.content.warnings
    query = DiagnosticsQuery()
    found, expected = (diagnose(numbered(new), new.pipeline, query) for new in (given, own))
    assert_allclose(found.mercer.eigenvalues, expected.mercer.eigenvalues, atol=1e-9)
    for one, other in zip(found.machines, expected.machines, strict=True):
        figures = {"margin", "slack_sum", "n_errors", "n_bounded", "loo_bound"}
        assert one.model_dump(include=figures) == pytest.approx(
            other.model_dump(include=figures), 1e-5, 1e-5
        )
        assert one.radius is None and one.vc_bound is None


def test_libsvm_serial_numbers_pick_the_columns_and_are_exported():
    rows = RNG.permutation(60)[:45]
    table = libsvm_form(Y[rows], rows + 1, K[rows])
    new = trained(table, learner=LEARNER | {"type": "nu_svc"}, cv={"folds": 3})
    peer = NuSVC(kernel="precomputed", tol=1e-8).fit(K[rows][:, rows], Y[rows])
    expected = peer.decision_function(K_NEW[:, rows])
    answers = predict_table(new.pipeline, libsvm_form([0] * 9, [0] * 9, K_NEW), DECISION, LIMITS)
    assert_allclose(np.ravel(answers.outputs["decision"].values), expected, atol=1e-5)
    assert_allclose(decisions(new.pipeline), expected, atol=1e-5)
    assert answers.warnings == []
    with pytest.raises(ProblemError, match="length 59; give 60"):
        predict_table(new.pipeline, libsvm_form([0], [1], K_NEW[:, :59]), DECISION, LIMITS)

    export = to_libsvm(new.content, new.pipeline, LIMITS)
    header, vectors = write_model_file(export.model).decode().split("SV\n")
    assert "kernel_type precomputed" in header and export.scalings is None
    terms = [line.split(" 0:") for line in vectors.splitlines()]
    sums = sum(float(coefficient) * K_NEW[:, int(serial) - 1] for coefficient, serial in terms)
    assert_allclose(sums - export.model.rho[0], expected, atol=1e-5)


def test_a_warm_start_goes_by_row_numbers():
    earlier = trained(table_of_columns(k=K[:50, :50], y=Y[:50]), target="y", learner=LEARNER)
    table = table_of_columns(k=K, y=[None, *Y[1:].tolist()])
    plan = plan_training(
        FitRequest.model_validate({"target": "y", "learner": LEARNER}), table, LIMITS
    )
    [machine] = warm_start(earlier.pipeline, table, plan).machines
    assert list(machine.support + 1) == [row for row in earlier.pipeline.model.vector_rows if row]


def test_only_a_matrix_that_is_really_indefinite_is_warned_of():
    def codes(matrix):
        new = trained(table_of_columns(k=matrix, y=Y), target="y", learner=LEARNER | {"tol": 1e-3})
        return [warning.code for warning in new.content.warnings]

    assert codes((X @ X.T).round(4)) == []
    assert codes(K - 0.5 * np.eye(60)) == ["indefinite_kernel"]


@pytest.mark.parametrize(
    ("table", "request_", "cause"),
    [
        (table_of_columns(k=K[:50], y=Y[:50]), {}, "60 numbers and the dataset has 50 rows"),
        (table_of_columns(k=K[::-1], y=Y), {}, "Row 0, column 'k' .* symmetric"),
        (table_of_columns(k=[*K[:59].tolist(), None], y=Y), {}, "Row 59, column 'k' is missing"),
        (table_of_columns(k=K, age=AMOUNT, y=Y), {}, "takes one feature"),
        (table_of_columns(age=AMOUNT, y=Y), {}, "takes one feature"),
        (TABLE, {"preprocess": {"scale": "standard"}}, "`preprocess.scale` would change"),
        (TABLE, {"cv": {"grid": {"kernel": ["precomputed", "rbf"]}}}, "cannot vary"),
        (TABLE, {"cv": {"grid": {"pca.components": [2, 3]}}}, "would change the values"),
        (libsvm_form(Y, [1, 61] * 30, K), {"target": None}, "Row 1 lacks its serial number"),
        (table_of("0 1:1 2:0.5\n1 1:0.5 2:1"), {"target": None}, "Row 0 lacks its serial number"),
    ],
)
def test_refusals(table, request_, cause):
    with pytest.raises(ProblemError, match=cause):
        trained(table, **{"target": "y", "learner": LEARNER} | request_)
