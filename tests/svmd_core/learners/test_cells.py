"""SVMs with cells, held against scikit-learn, the exact model and their own `/parameters`."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.sparse import csr_array

from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import ProblemError
from svmd_core.exchange.consistency import check_version
from svmd_core.inspection.diagnostics import diagnose
from svmd_core.inspection.diagnostics_report import DiagnosticsQuery
from svmd_core.inspection.parameters import describe_parameters
from svmd_core.learners.data import TrainingData
from svmd_core.learners.registry import LEARNERS
from svmd_core.limits import Limits
from svmd_core.pipeline.prediction import Question, predict_rows
from tests.svmd_core.tables import LIMITS, numbered, table_of_columns, trained

CELLS = {"max_rows": 120}


def stripes(n_rows, seed=0, n_classes=4):
    """Wavy stripes, so that most cells lack some class, and some have only one."""
    x = np.random.default_rng(seed).uniform(-2, 2, (n_rows, 2))
    value = x[:, 0] + 0.3 * np.sin(2 * x[:, 1])
    return x, value, np.digitize(value, [-0.3, 0.1, 0.5][: n_classes - 1])


def learner_of(type_, **fields):
    return LEARNERS[type_].model_validate({"type": type_, "kernel": {"gamma": 1.0}} | fields)


def data_for(learner, n_rows=800, n_classes=4, form=np.asarray):
    x, value, codes = stripes(n_rows, n_classes=n_classes)
    weights = np.random.default_rng(1).integers(1, 3, n_rows).astype(float)
    if learner.task != "classification":
        return TrainingData(form(x), value if learner.task == "regression" else None, weights)
    classes = tuple(range(n_classes))
    return TrainingData(form(x), codes, weights, 0, classes, classes)


VARIANTS = [
    ("c_svc", {"C": 10.0}),
    ("c_svc", {"C": 10.0, "multiclass": "ovr", "probability": True}),
    ("c_svc", {"C": 10.0, "class_weight": "balanced", "probability": True}),
    ("nu_svc", {"nu": 0.05}),
    ("hard_margin", {"multiclass": "ovr"}),
    ("epsilon_svr", {"epsilon": 0.02}),
    ("nu_svr", {}),
    ("one_class", {"nu": 0.1}),
]
NEW_ROWS = stripes(400, seed=5)[0]


@pytest.mark.parametrize(("type_", "fields"), VARIANTS)
def test_cells_answer_nearly_as_the_exact_model_does(type_, fields):
    # A one-class cell also needs room for a fair sample of all the other rows.
    max_rows = 400 if type_ == "one_class" else 120
    exact, split = (
        learner_of(type_, **fields),
        learner_of(type_, cells={"max_rows": max_rows}, **fields),
    )
    data = data_for(exact)
    fit, whole = split.train(data, Budget()), exact.train(data, Budget()).model
    assert fit.training.converged and fit.warnings == [] and fit.model.n_cells > 800 / max_rows
    assert max(fit.model.record.n_rows) <= max_rows
    decision = fit.model.decision(NEW_ROWS)
    ours, theirs = fit.model.predict(decision), whole.predict(whole.decision(NEW_ROWS))
    assert decision.shape == (400, whole.n_outputs)
    assert np.mean(np.abs(ours - theirs) < 0.1) > 0.94
    assert_array_equal(fit.model.decision(NEW_ROWS[:1]).round(9), decision[:1].round(9))
    if exact.calibrates:
        probability = fit.model.probability(decision)
        assert_allclose(probability.sum(axis=1), 1)
        assert np.abs(probability - whole.probability(whole.decision(NEW_ROWS))).mean() < 0.05


@pytest.mark.parametrize(("type_", "fields"), VARIANTS)
def test_a_sweep_answers_as_separate_fits_do(type_, fields):
    sizes = [CELLS, None, {"max_rows": 200}]
    learners = [learner_of(type_, cells=cells, tol=1e-7, **fields) for cells in sizes]
    data = data_for(learners[0], 400, n_classes=2)
    sweep = learners[0].sweep(learners, data, NEW_ROWS, Budget())
    for learner, trial in zip(learners, sweep.trials, strict=True):
        model = learner.train(data, Budget()).model
        decision = model.decision(NEW_ROWS)
        assert_allclose(trial.decision, decision[:, 0], atol=1e-3, rtol=1e-3)
        assert_allclose(trial.predicted, model.predict(decision), atol=1e-3)
        if learner.calibrates:
            assert_allclose(trial.probability, model.probability(decision), atol=1e-4)


def test_the_model_does_not_depend_on_the_threads_or_on_sparseness():
    learner = learner_of("c_svc", cells=CELLS, probability=True)
    data = data_for(learner)
    one, three = (learner.train(data, Budget(threads=lambda n=n: n)).model for n in (1, 3))
    assert one.dump().to_bytes() == three.dump().to_bytes()
    sparse = learner.train(data_for(learner, form=csr_array), Budget()).model
    assert_allclose(sparse.decision(csr_array(NEW_ROWS)), one.decision(NEW_ROWS), atol=1e-6)
    other = learner.train(replace(data, seed=1), Budget()).model
    assert not np.allclose(other.decision(NEW_ROWS), one.decision(NEW_ROWS))


def test_one_cell_is_the_exact_model():
    exact = learner_of("nu_svc", nu=0.1, probability=True)
    data = data_for(exact, 200)
    fit, whole = (
        exact.with_params({"cells": "auto"}).train(data, Budget()),
        exact.train(data, Budget()),
    )
    assert fit.model.n_cells == 1 and fit.learner.cells.max_rows >= 200
    decision = fit.model.decision(NEW_ROWS)
    assert_array_equal(decision, whole.model.decision(NEW_ROWS))
    assert_array_equal(fit.model.distance(decision), whole.model.distance(decision))


@pytest.mark.parametrize("fields", [{}, {"multiclass": "ovr"}, {"probability": True}])
def test_a_cell_never_answers_a_class_that_it_lacks(fields):
    learner = learner_of("c_svc", cells=CELLS, C=1e-3, class_weight={"1": 1e6}, **fields)
    data = data_for(learner, n_classes=3 if learner.calibrates else 4)
    model = learner.train(data, Budget()).model
    x = np.vstack((NEW_ROWS, 5 * NEW_ROWS))
    has = model.cells.absence[model.cells.tree.route(x)] == 0
    assert (has.sum(axis=1) == 1).any() and (has.sum(axis=1) > 1).any()
    assert has[np.arange(len(x)), model.predict(model.decision(x)).astype(int)].all()


def decision_by_parameters(found, classes, row):
    node = 0
    while node >= 0:
        at = found.tree[node]
        node = at.children[int(np.dot(at.normal, row[at.columns]) > at.offset)]
    cell = found.cells[-1 - node]
    absence = dict(zip(classes, cell.absence, strict=True))
    values = {(a, b): absence[a] - absence[b] for a, b in combinations(classes, 2)}
    for machine in (found.machines[at] for at in cell.machines):
        vectors = np.array(found.support_vectors)[machine.support]
        k = np.exp(-found.kernel.gamma * np.square(vectors - row).sum(axis=1))
        f = k @ np.multiply(machine.alphas, machine.signs) + machine.b
        sigmoid = machine.calibration
        values[machine.negative, machine.positive] = sigmoid.slope * f + sigmoid.intercept
    return list(values.values())


@pytest.fixture(scope="module")
def version():
    x, _, codes = stripes(600)
    table = table_of_columns(a=x[:, 0], b=x[:, 1], y=[f"k{code}" for code in codes])
    learner = {"C": 10, "probability": True, "cells": CELLS}
    return trained(table, target="y", learner=learner, preprocess={"scale": "none"}, cv={})


def test_the_parameters_give_the_tree_and_each_cells_machines(version):
    content, model = version.content, version.pipeline.model
    found = describe_parameters(content, version.pipeline)
    assert len(found.cells) == content.n_cells and content.cv.best.mean > 0.9
    assert sum(cell.n_rows for cell in found.cells) == content.n_rows
    by_hand = [decision_by_parameters(found, content.classes, row) for row in NEW_ROWS[:50]]
    assert_allclose(model.decision(NEW_ROWS[:50]), by_hand, atol=1e-8)
    machines = diagnose(numbered(version), version.pipeline, DiagnosticsQuery()).machines
    assert [each.cell for each in machines] == [
        number for number, cell in enumerate(found.cells) for _ in cell.machines
    ]


def test_contributions_sum_to_the_decision(version):
    question = Question(outputs=["decision", "contributions"])
    reply = predict_rows(version.pipeline, NEW_ROWS[:5].tolist(), None, question, LIMITS).to_json()
    total = np.sum(reply["contributions"], axis=2) + reply["explanation"]["reference_decision"]
    assert_allclose(total, reply["decision"], atol=1e-9)


def test_cells_that_all_have_one_class_need_no_machines():
    x = np.repeat([0.0, 10, 20], 30) + np.linspace(0, 1, 90)
    table = table_of_columns(a=x, y=np.repeat(["p", "q", "r"], 30))
    new = trained(table, target="y", learner={"probability": True, "cells": {"max_rows": 40}})
    assert (new.content.n_support, new.content.warnings) == (0, [])
    assert new.content.training.converged
    model = new.pipeline.model
    model.load(model.dump()).check(new.content.learner, 3, 1)
    answers = predict_rows(new.pipeline, [[0], [10], [20]], None, Question(), LIMITS)
    assert answers.predictions == ["p", "q", "r"]
    assert diagnose(numbered(new), new.pipeline, DiagnosticsQuery()).machines == []


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("tree.children", lambda children: np.where(children == 1, 0, children)),
        ("tree.children", lambda children: np.where(children == -1, -99, children)),
        ("tree.children", lambda children: children[::-1]),
        ("tree.offsets", lambda offsets: offsets[1:]),
        ("tree.normals.indices", lambda columns: columns + 1),
        ("tree.normals.indices", lambda columns: columns[::-1]),
        ("tree.normals.indptr", lambda starts: np.append([0, 0], starts[2:])),
        ("cells.absence", np.zeros_like),
        ("cells.absence", lambda absence: absence + 1),
        ("cells.n_rows", lambda n_rows: n_rows[1:]),
    ],
)
def test_damaged_cells_are_refused(version, name, change):
    state = version.pipeline.model.dump()
    damaged = Archive(state.manifest, {**state.arrays, name: change(state.arrays[name])})
    with pytest.raises(ProblemError, match="damaged"):
        version.pipeline.model.load(damaged).check(version.content.learner, 4, 2)


def test_the_cells_copies_of_the_vectors_count_against_the_limit(version):
    size = version.pipeline.model.vectors.size
    check_version(version, Limits(max_dense_cells=2 * size))
    with pytest.raises(ProblemError, match="spreads out"):
        check_version(version, Limits(max_dense_cells=size))


@pytest.mark.parametrize("cells", [CELLS, None])
def test_a_model_of_cells_starts_another_fit(cells):
    learner = learner_of("c_svc", C=100.0, cells=CELLS, tol=1e-6)
    data = data_for(learner, n_classes=2)
    earlier = learner.train(data, Budget()).model
    rows = earlier.vector_rows
    start = [replace(each, support=rows[each.support]) for each in earlier.starting_machines()]
    again = learner.with_params({"cells": cells})
    cold, warm = again.train(data, Budget()), again.train(data, Budget(), start)
    assert_allclose(warm.model.decision(NEW_ROWS), cold.model.decision(NEW_ROWS), atol=1e-2)
    assert warm.training.iterations != cold.training.iterations


def test_a_time_limit_leaves_a_model_that_says_so():
    learner = learner_of("c_svc", C=1e6, cells=CELLS)
    fit = learner.train(data_for(learner), Budget(deadline=0.0))
    assert fit.training.converged == ("time_limit" not in [each.code for each in fit.warnings])
    assert np.isfinite(fit.model.decision(NEW_ROWS)).all()


def test_a_precomputed_kernel_has_no_cells():
    with pytest.raises(ValidationError, match="precomputed kernel lacks"):
        learner_of("c_svc", cells="auto", kernel={"type": "precomputed"})
