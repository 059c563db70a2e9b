"""onnxruntime answers as the version does. Each registry is covered whole."""

import json
import subprocess
import sys

import numpy as np
import pytest

from svmd_core.encoding.registry import ENCODERS
from svmd_core.errors import Code, ProblemError
from svmd_core.exchange.formats import import_model
from svmd_core.learners.kernels import KERNELS
from svmd_core.learners.registry import LEARNERS
from svmd_core.limits import Limits
from tests.conftest import ROOT
from tests.service.libsvm_tools import Libsvm, as_text, needs_libsvm
from tests.svmd_core.onnx_runs import assert_onnx_agrees, export_onnx, session_of
from tests.svmd_core.tables import (
    LIMITS,
    mixed_table,
    sparse_table,
    table_of_columns,
    trained,
    vector_table,
)

FEATURES = ["size", "tree", "ripe", "picked", "weight"]
TABLE = mixed_table()


def rows_of(table):
    cells = {column.name: column.cells() for column in table.columns}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def rows_by_index(x):
    return [{str(index): value for index, value in enumerate(row, 1)} for row in x.tolist()]


ROWS = rows_of(mixed_table(40, seed=1))
ROWS += [ROWS[0] | {"tree": tree} for tree in ("yew", "?", None)]
ROWS += [dict.fromkeys(FEATURES), ROWS[0] | {"size": 40.0, "weight": -1e-12}]


def mixed(target="y", **request):
    return trained(TABLE, target=target, features=FEATURES, **request)


def blobs(n_classes, n_rows=150, spread=1.0):
    """Classes in a line, so that a cell has only some of them."""
    rng = np.random.default_rng(n_classes)
    y = np.arange(n_rows) % n_classes
    x = rng.normal(size=(2, n_rows)) * spread + [2 * y, y % 2]
    return table_of_columns(u=x[0], v=x[1], y=y)


BLOB_ROWS = [
    {"u": u, "v": v} for u, v in np.random.default_rng(0).uniform(-3, 10, (300, 2)).tolist()
]


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner(name):
    target = {"epsilon_svr": "amount", "nu_svr": "amount", "one_class": None}.get(name, "y")
    kernel = {"kernel": {"gamma": 2.0}} if name == "hard_margin" else {}
    assert_onnx_agrees(mixed(target, learner={"type": name} | kernel), ROWS)


@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel(name):
    learner = {"kernel": {"type": name}}
    if name == "precomputed":
        x = np.random.default_rng(0).normal(size=(30, 2))
        table = table_of_columns(kernel=x @ x.T, y=x[:, 0] > 0)
        assert_onnx_agrees(trained(table, target="y", learner=learner), rows_of(table))
    else:
        assert_onnx_agrees(mixed(learner=learner), ROWS)


@pytest.mark.parametrize("name", sorted(ENCODERS.keys() - {"precomputed", "text"}))
def test_every_encoder(name):
    if name == "sparse":
        rows = [{"1": 0.5, "700": -2.0}, {"2": None, "9": 1.0}, {}]
        assert_onnx_agrees(trained(sparse_table()), rows)
    elif name == "vector":
        rows = [*rows_of(vector_table(20, seed=1)), {"point": [0.0] * 3}]
        for normalize in (False, True):
            preprocess = {"encode": {"point": {"type": "vector", "normalize": normalize}}}
            asked = {"features": ["point"], "learner": {"type": "one_class"}}
            assert_onnx_agrees(trained(vector_table(), preprocess=preprocess, **asked), rows)
    else:
        column = {"number": "size", "log": "weight", "one_hot": "tree", "calendar": "picked"}[name]
        assert_onnx_agrees(mixed(preprocess={"encode": {column: name}}), ROWS)


def test_a_category_is_found_as_python_prints_it():
    table = table_of_columns(kind=["true", "2", "3", "3.0", "x"] * 4, y=list("abcde") * 4)
    rows = [{"kind": kind} for kind in ("True", "2.0", "3", "3.0", "x.0", ".0", None)]
    found = assert_onnx_agrees(trained(table, target="y"), rows)
    assert found["prediction"][:4].tolist() == list("abcd")


def test_the_calendar_holds_around_leap_days_and_in_other_centuries():
    calendar = {"type": "calendar", "parts": ["hour", "weekday", "month"], "trend": False}
    starts = [
        np.datetime64(f"{year}-{month:02}-01T00:00:00")
        for year in (1600, 1900, 1969, 2000, 2023, 2024, 2100)
        for month in range(1, 13)
    ]
    rows = [ROWS[0] | {"picked": f"{start - back}Z"} for start in starts for back in (0, 1)]
    assert_onnx_agrees(mixed(preprocess={"encode": {"picked": calendar}}), rows)


def test_the_logarithm_of_tiny_amounts_keeps_its_digits():
    amounts = np.linspace(-1e-13, 3e-13, 20)
    table = table_of_columns(amount=amounts, y=amounts > 0)
    new = trained(table, target="y", preprocess={"encode": {"amount": "log"}})
    assert_onnx_agrees(new, rows_of(table))


def test_unit_length_selection_and_pca():
    steps = {"scale": "l2", "select": {"k": 4}, "pca": {"components": 2, "whiten": True}}
    new = trained(TABLE, target="y", features=["size", "tree", "ripe"], preprocess=steps)
    assert_onnx_agrees(new, [*ROWS, {"size": 0, "tree": "yew", "ripe": False}])


def test_unscaled_columns_do_not_cancel_in_a_distance():
    new = mixed(preprocess={"scale": "none"}, learner={"kernel": {"gamma": 0.01}})
    assert_onnx_agrees(new, rows_of(TABLE))


@pytest.mark.parametrize("cells", [None, {"max_rows": 20}])
@pytest.mark.parametrize(
    ("n_classes", "learner"),
    [
        (2, {"probability": True, "class_weight": {"1": 5}}),
        (5, {}),
        (5, {"multiclass": "ovr"}),
        (5, {"probability": True, "class_weight": {"1": 5}}),
        (5, {"probability": True, "multiclass": "ovr"}),
    ],
)
def test_votes_and_probabilities(n_classes, learner, cells):
    table = blobs(n_classes, spread=0.5)
    new = trained(table, target="y", learner=learner | {"type": "c_svc", "cells": cells})
    assert len(set(assert_onnx_agrees(new, BLOB_ROWS)["prediction"])) == n_classes


def test_tied_votes_go_to_the_larger_sum():
    rng = np.random.default_rng(0)
    table = table_of_columns(u=rng.random(60) * 9, v=rng.random(60) * 9, y=list("abc") * 20)
    new = trained(table, target="y", learner={"C": 100})
    ab, ac, bc = (assert_onnx_agrees(new, BLOB_ROWS)["decision"] > 0).T
    assert ((ab == bc) & (ab != ac)).sum() > 3


@pytest.mark.parametrize(("target", "kind"), [("amount", "nu_svr"), (None, "one_class")])
@pytest.mark.parametrize("cells", [{"max_rows": 15}, {"max_rows": 1000}])
def test_cells_without_classes(target, kind, cells):
    assert_onnx_agrees(mixed(target, learner={"type": kind, "cells": cells}), ROWS)


@pytest.mark.parametrize("fields", [{"normalized": True}, {"learn_widths": True, "steps": 3}])
def test_networks(fields):
    learner = {"type": "rbf_network", "n_centers": 6} | fields
    assert_onnx_agrees(mixed("amount", learner=learner), ROWS)


@pytest.mark.parametrize("probability", [False, True])
def test_a_stored_threshold_is_used(probability):
    asked = {"threshold": {"recall": 0.99}, "learner": {"probability": probability}}
    found = assert_onnx_agrees(trained(blobs(2), target="y", **asked), BLOB_ROWS)
    assert (found["prediction"] != (found["decision"][:, 0] > 0)).any()


def test_a_model_without_support_vectors_is_a_constant():
    new = mixed("amount", learner={"epsilon": 100})
    assert new.content.n_support == 0
    assert_onnx_agrees(new, ROWS)


@needs_libsvm
@pytest.mark.parametrize(
    ("labels", "flags"),
    [([3, 1, 4, 2], "-c 100"), ([3, 1, 4, 2], "-b 1"), ([1, -1], "-b 1"), ([1], "-s 2")],
)
def test_a_model_of_libsvm_keeps_its_rules(labels, flags, tmp_path):
    x, new_x = np.random.default_rng(0).normal(size=(2, 120, 3))
    y = np.resize(labels, 120)
    x[:, 0] += y / 2
    file = Libsvm(tmp_path).train(as_text(x, y), flags)
    if flags == "-s 2":
        file = file.replace(b"\nSV\n", b"\nprob_density_marks -9 -7 -5 -3 -1 .1 .3 .5 1 2\nSV\n")
    assert_onnx_agrees(import_model(file, None, LIMITS), rows_by_index(2 * new_x))


def test_the_inputs_and_outputs_are_declared_and_only_plain_operators_are_used():
    table = table_of_columns(
        t0=[1.0, 2, 3, 4] * 3,
        **{"größe (cm)": list("abab") * 3},
        point=np.eye(12)[:, :2],
        y=[True, False] * 6,
    )
    content = export_onnx(trained(table, target="y", learner={"probability": True}))
    session = session_of(content)
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        ("t0", "tensor(double)", ["N"]),
        ("größe (cm)", "tensor(string)", ["N"]),
        ("point", "tensor(double)", ["N", 2]),
    ]
    assert [(each.name, each.type, each.shape) for each in session.get_outputs()] == [
        ("prediction", "tensor(bool)", ["N"]),
        ("decision", "tensor(double)", ["N", 1]),
        ("probability", "tensor(double)", ["N", 2]),
    ]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [False, True]
    assert b"ai.onnx.ml" not in content


def test_what_onnx_cannot_hold_is_refused_with_the_reason():
    clashing = table_of_columns(decision=[1.0, 2, 3, 4], y=list("aabb"))
    for new, limits, reason in [
        (mixed(preprocess={"encode": {"tree": "text"}}), LIMITS, "split the text in 'tree'"),
        (trained(clashing, target="y"), LIMITS, "feature 'decision' the name of an output"),
        (mixed(), Limits(max_dense_cells=100), "over 100 numbers.*SVMD_MAX_DENSE_CELLS"),
    ]:
        with pytest.raises(ProblemError, match=reason) as refusal:
            export_onnx(new, limits)
        assert refusal.value.code == Code.NOT_EXPORTABLE


@pytest.mark.slow
def test_a_server_starts_without_loading_onnx():
    program = "import sys, service.runtime.app; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
