"""Shared work and warm starts change the time taken, and not the answers."""

from dataclasses import replace

import numpy as np
import pytest

from solver import (
    CSVC,
    EpsilonSVR,
    Gaussian,
    HardMargin,
    InfeasibleNuError,
    KernelOverflowError,
    Linear,
    NuSVC,
    NuSVR,
    OneClass,
    Polynomial,
    Predictor,
    Trial,
    fit,
    sweep,
    tiles,
)
from tests.solver import truth
from tests.solver.libsvm import fit_libsvm


def examples(learner, n, width=4, n_classes=2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, width)) / np.sqrt(width / 4)
    x[:3] = x[3:6]
    score = x[:, :4].sum(axis=1) + rng.normal(size=n) / np.sqrt(width)
    score[:3] = score[3:6]
    if isinstance(learner, EpsilonSVR | NuSVR):
        return x, score
    cuts = np.quantile(score, np.linspace(0, 1, n_classes + 1)[1:-1])
    return x, None if isinstance(learner, OneClass) else np.digitize(score, cuts)


def answers(learner, x, y, queries):
    predictor = Predictor(fit(learner, x, y).model)
    decision = predictor.decision(queries)
    return predictor.predict(decision), decision[:, 0]


TYPES = [
    CSVC(kernel=Gaussian(0.3), C=3, tol=1e-5),
    HardMargin(kernel=Gaussian(1), tol=1e-5),
    NuSVC(kernel=Gaussian(0.3), nu=0.313, tol=1e-5),
    EpsilonSVR(kernel=Gaussian(0.3), C=3, epsilon=0.3, tol=1e-5),
    NuSVR(kernel=Gaussian(0.3), C=3, tol=1e-5),
    OneClass(kernel=Gaussian(0.3), nu=0.313, tol=1e-5),
]


@pytest.mark.parametrize(("n", "width"), [(300, 4), (1400, 4), (300, 100), (1400, 100)])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_grid_answers_as_libsvm_does(n, width, n_classes):
    kernels = [Gaussian(0.02), Gaussian(0.5), Polynomial(0.1, 2)]
    learners = [CSVC(kernel=kernel, C=C) for C in (30, 0.1, 1) for kernel in kernels]
    x, y = examples(learners[0], n, width, n_classes)
    trials = sweep(learners, x[100:], y[100:], held_out=x[:100])
    for learner, trial in zip(learners, trials, strict=True):
        oracle = fit_libsvm(learner, x[100:], y[100:])
        expected = oracle.decision_function(x[:100])
        assert trial.stop == "converged"
        assert trial.decision == pytest.approx(
            expected if n_classes == 2 else -expected[:, 0], abs=0.02
        )
        oracle.set_params(decision_function_shape="ovr", break_ties=True)
        assert (trial.predicted == oracle.predict(x[:100])).mean() >= 0.98


@pytest.mark.parametrize("learner", [*TYPES, replace(TYPES[0], probability=True)])
def test_every_type_sweeps_as_it_fits(learner):
    x, y = examples(learner, 400, n_classes=3)
    field = "C" if hasattr(learner, "C") else "nu" if hasattr(learner, "nu") else "tol"
    learners = [replace(learner, **{field: getattr(learner, field) * k}) for k in (1.5, 0.5, 1)]
    for each, trial in zip(learners, sweep(learners, x, y, held_out=x[:50] + 0.1), strict=True):
        predicted, decision = answers(each, x, y, x[:50] + 0.1)
        assert trial.decision == pytest.approx(decision, abs=2e-3)
        assert trial.predicted == pytest.approx(predicted, abs=2e-3)


def test_past_the_memory_budget_the_answers_are_the_same(monkeypatch):
    learners = [CSVC(kernel=Gaussian(gamma), tol=1e-6) for gamma in (0.1, 0.5)]
    x, y = examples(learners[0], 300, width=100)
    stored = sweep(learners, x, y, held_out=x)
    monkeypatch.setattr(tiles, "CACHE_BYTES", 0)
    for a, b in zip(stored, sweep(learners, x, y, held_out=x), strict=True):
        assert a.decision == pytest.approx(b.decision, abs=1e-5)


def test_a_failed_learner_does_not_sink_the_rest():
    x, y = examples(TYPES[0], 200)
    y[:60] = 0
    learners = [
        NuSVC(kernel=Polynomial(1e6, 60)),
        NuSVC(kernel=Gaussian(1), nu=0.99),
        NuSVC(kernel=Gaussian(1)),
    ]
    attempts = sweep(learners, x, y, held_out=x)
    assert list(map(type, attempts)) == [KernelOverflowError, InfeasibleNuError, Trial]


def test_with_no_time_only_the_first_learner_gets_a_turn():
    learners = [CSVC(kernel=Gaussian(gamma), C=C) for gamma in (1, 2) for C in (2, 1)]
    x, y = examples(learners[0], 200)
    first, *rest = sweep(learners, x, y, held_out=x, time_limit=0)
    assert (first.stop, rest) == ("time_limit", [None] * 3)


@pytest.mark.parametrize(
    ("learner", "n_classes"),
    [
        (TYPES[0], 2),
        (TYPES[0], 3),
        (replace(TYPES[0], multiclass="ovr"), 3),
        (TYPES[1], 2),
        (TYPES[3], 0),
    ],
)
def test_leave_one_out_equals_refitting_for_every_row(learner, n_classes):
    x, y = examples(learner, 60, n_classes=n_classes)
    [trial] = sweep([learner], x, y, held_out=None)
    for row in range(60):
        predicted, decision = answers(learner, np.delete(x, row, 0), np.delete(y, row), x[[row]])
        assert trial.decision[row] == pytest.approx(decision[0], abs=1e-3)
        assert trial.predicted[row] == pytest.approx(predicted[0], abs=1e-3)


@pytest.mark.parametrize("learner", [TYPES[2], TYPES[4], TYPES[5]])
def test_leave_one_out_of_the_nu_types_is_exact_for_support_vectors(learner):
    x, y = examples(learner, 60)
    [trial] = sweep([learner], x, y, held_out=None)
    for row in fit(learner, x, y).model.support_rows:
        rest = None if y is None else np.delete(y, row)
        _, decision = answers(learner, np.delete(x, row, 0), rest, x[[row]])
        assert trial.decision[row] == pytest.approx(decision[0], abs=1e-3)


def test_leaving_out_the_only_row_of_a_class():
    x = np.array([[0.0], [1], [2], [9]])
    [trial] = sweep([CSVC(kernel=Linear())], x, [0, 0, 0, 1], held_out=None)
    assert trial.predicted.tolist() == [0, 0, 0, 0]


def by_row(model):
    return [replace(m, support=model.support_rows[m.support]) for m in model.machines]


@pytest.mark.parametrize("learner", TYPES)
def test_a_warm_start_reaches_the_cold_optimum(learner):
    x, y = examples(learner, 630, n_classes=3)
    earlier = fit(learner, x[:620], None if y is None else y[:620]).model
    cold, warm = fit(learner, x, y), fit(learner, x, y, start=by_row(earlier))
    assert warm.report.objective == pytest.approx(cold.report.objective, rel=1e-5)
    assert truth.kkt_violation(learner, warm.model, x, y) <= learner.tol
    again = fit(learner, x, y, start=by_row(cold.model))
    assert again.report.iterations < cold.report.iterations / 10


@pytest.mark.parametrize("learner", TYPES)
def test_a_misleading_start_does_no_harm(learner):
    x, y = examples(learner, 300)
    other = fit(replace(learner, kernel=Gaussian(5)), x[::-1], None if y is None else y[::-1]).model
    start = [replace(machine, alphas=machine.alphas * 50) for machine in by_row(other)]
    warm = fit(learner, x, y, start=start)
    assert warm.report.objective == pytest.approx(fit(learner, x, y).report.objective, rel=1e-5)
    assert truth.kkt_violation(learner, warm.model, x, y) <= learner.tol


def test_a_start_far_too_large_leaves_no_rounding_behind():
    learner = CSVC(kernel=Linear())
    x, y = examples(learner, 300)
    start = [replace(m, alphas=m.alphas * 1e16) for m in by_row(fit(learner, x, y).model)]
    warm = fit(learner, x, y, start=start)
    assert warm.report.converged
    assert warm.report.kkt_violation == pytest.approx(
        truth.kkt_violation(learner, warm.model, x, y)
    )


def test_a_huge_step_in_c():
    learners = [CSVC(kernel=Gaussian(0.3), C=C) for C in (1e-17, 1)]
    x, y = examples(learners[0], 200)
    trial = sweep(learners, x, y, held_out=x)[1]
    assert trial.decision == pytest.approx(answers(learners[1], x, y, x)[1], abs=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_the_smallest_tolerance_is_not_met(seed):
    x = np.random.default_rng(seed).normal(size=(8, 2))
    learners = [CSVC(kernel=Gaussian(0.1), C=C, tol=5e-324) for C in (1, 1000)]
    assert [trial.stop for trial in sweep(learners, x, [0, 1] * 4, held_out=x)] == ["stalled"] * 2
