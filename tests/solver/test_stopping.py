"""A fit always ends, says truthfully how, and gives the same model on any number of threads."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher
from scipy.sparse import csr_array

from solver import (
    CSVC,
    EpsilonSVR,
    Gaussian,
    HardMargin,
    Linear,
    NuSVC,
    NuSVR,
    OneClass,
    Polynomial,
    Predictor,
    Sigmoid,
    SolverError,
    fit,
    is_compiled,
    sweep,
    warm_up,
)
from tests.solver import truth


def noisy(n, n_classes=2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 6))
    return x, (x[:, :n_classes] + 0.5 * rng.normal(size=(n, n_classes))).argmax(axis=1)


@pytest.mark.parametrize("limit", [0, 0.05])
def test_time_limit_returns_a_feasible_model_with_its_true_violation(limit):
    x, y = noisy(6000)
    learner = CSVC(kernel=Gaussian(0.3), C=1e7)
    found = fit(learner, x, y, time_limit=limit)
    assert (found.report.stop, found.report.converged) == ("time_limit", False)
    assert found.report.kkt_violation == pytest.approx(
        truth.kkt_violation(learner, found.model, x, y), rel=1e-4
    )


@pytest.mark.parametrize("kind", [HardMargin, NuSVC, NuSVR, EpsilonSVR, OneClass])
def test_every_type_heeds_the_time_limit(kind):
    report = fit(kind(kernel=Gaussian(0.3)), *noisy(500), time_limit=0).report
    assert report.stop == "time_limit"
    assert np.isfinite([report.objective, report.duality_gap, report.kkt_violation]).all()


@pytest.mark.parametrize(
    ("learner", "scale"),
    [(CSVC(kernel=Gaussian(0.3), tol=1e-18), 1), (CSVC(kernel=Polynomial(1, 3)), 1e4)],
)
def test_what_float64_cannot_resolve_is_a_stall(learner, scale):
    x, y = noisy(600)
    assert fit(learner, x * scale, y).report.stop == "stalled"


def test_a_cost_beyond_float64_on_overlapping_classes_stalls_within_few_steps():
    x, y = noisy(1200)
    report = fit(CSVC(kernel=Gaussian(0.3), C=1e100), x[:, :2], y, max_steps=2_000_000).report
    assert report.stop == "stalled"


def test_a_cost_beyond_float64_converges_where_the_kernel_separates_the_classes():
    x, y = noisy(1200)
    learner = CSVC(kernel=Gaussian(0.3), C=1e100)
    found = fit(learner, x, y)
    assert found.report.converged
    assert truth.kkt_violation(learner, found.model, x, y) <= learner.tol


def test_progress_rises_to_one():
    seen = []
    fit(CSVC(kernel=Gaussian(0.3), probability=True), *noisy(3000, 3), on_progress=seen.append)
    assert len(set(seen)) > 10
    assert seen == sorted(seen)
    assert (seen[0] < 0.3, seen[-1]) == (True, pytest.approx(1))


def test_an_error_in_the_progress_callback_ends_the_fit():
    def cancel(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        fit(CSVC(kernel=Gaussian(0.3)), *noisy(3000, 4), on_progress=cancel, threads=3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_concurrent_fits_on_any_threads_give_the_same_bits(n_classes):
    x, y = noisy(6000, n_classes)

    def parameters(threads):
        model = fit(CSVC(kernel=Gaussian(0.3), probability=True), x, y, threads=threads).model
        return [(m.alphas.tolist(), m.b, m.calibration) for m in model.machines]

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(parameters, [1, 2, 5])
    assert others == [first, first]


def test_nothing_is_compiled_after_warming_up():
    warm_up()
    assert is_compiled()
    loops = [
        each
        for each in gc.get_objects()
        if issubclass(type(each), Dispatcher)
        and each.__module__.startswith("solver")
        and not each.targetoptions.get("forceinline")
    ]
    before = {loop: len(loop.signatures) for loop in loops}
    x, y = noisy(900, 3)
    x = np.asfortranarray(x)
    x.flags.writeable = False
    wide = np.tile(x, 20)
    for matrix in (x, wide, csr_array(wide * (wide > 1)), x.astype(np.float32)):
        for learner in (
            CSVC(kernel=Polynomial(1, 2, 0), probability=True, class_weight=(1, 2, 3)),
            CSVC(kernel=Linear(), C=1000),
            NuSVC(kernel=Gaussian(1), multiclass="ovr", nu=0.5),
            NuSVR(kernel=Sigmoid(0.01, 1), C=1),
            OneClass(kernel=Gaussian(1), tol=1),
        ):
            predictor = Predictor(fit(learner, matrix, y, time_limit=0.2).model)
            predictor.predict(predictor.decision(matrix))
            predictor.predict(predictor.decision(matrix[:1]))
            sweep([learner], matrix[:300], y[:300], held_out=matrix, time_limit=0.2)
    assert len(loops) > 10
    assert {loop: len(loop.signatures) for loop in loops} == before


def powers(low, high):
    return st.integers(low, high).map(lambda exponent: 10.0**exponent)


KERNELS = st.one_of(
    st.just(Linear()),
    st.builds(Gaussian, powers(-6, 6)),
    st.builds(Polynomial, powers(-3, 1), st.integers(1, 6), st.sampled_from([0.0, 1.0, -1.0])),
    st.builds(Sigmoid, powers(-3, 1), st.sampled_from([0.0, -1.0])),
)
NU = st.sampled_from([1e-4, 0.1, 0.5, 1.0])
LEARNERS = st.one_of(
    st.builds(CSVC, kernel=KERNELS, C=powers(-6, 12), probability=st.booleans()),
    st.builds(HardMargin, kernel=KERNELS),
    st.builds(NuSVC, kernel=KERNELS, nu=NU, probability=st.booleans()),
    st.builds(EpsilonSVR, kernel=KERNELS, C=powers(-6, 12), epsilon=st.sampled_from([0.0, 0.3])),
    st.builds(NuSVR, kernel=KERNELS, C=powers(-6, 12), nu=NU),
    st.builds(OneClass, kernel=KERNELS, nu=NU),
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    LEARNERS,
    st.integers(2, 90),
    st.integers(1, 4),
    powers(-8, 8),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_fit_ends_and_converged_is_true(learner, n, width, scale, on_a_grid, seed):
    rng = np.random.default_rng(seed)
    x = (rng.integers(3, size=(n, width)) if on_a_grid else rng.normal(size=(n, width))) * scale
    y = None if isinstance(learner, OneClass) else np.arange(n) % 2
    try:
        found = fit(learner, x, y)
    except SolverError as error:
        assert error.code in ("not_separable", "infeasible_nu")
        return
    report = found.report
    assert np.isfinite([report.objective, report.duality_gap, report.kkt_violation]).all()
    assert np.isfinite(Predictor(found.model).decision(x)).all()
    if report.converged:
        assert truth.kkt_violation(learner, found.model, x, y) <= 2 * learner.tol


@pytest.mark.parametrize(
    "learner",
    [
        CSVC(kernel=Linear(), C=1e6),
        NuSVC(kernel=Gaussian(1), nu=0.7),
        HardMargin(kernel=Gaussian(30)),
        EpsilonSVR(kernel=Gaussian(1), C=100),
    ],
)
def test_each_machine_stops_at_max_steps(learner):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 2)), rng.integers(3, size=150)
    full = fit(learner, x, y).report
    assert full.converged and sum(full.machine_iterations) == full.iterations
    for limit in (1, min(full.machine_iterations) - 1):
        report = fit(learner, x, y, max_steps=limit).report
        assert set(report.machine_iterations) == {limit}
    assert fit(learner, x, y, max_steps=1).report.stop == "time_limit"
    assert fit(learner, x, y, max_steps=max(full.machine_iterations)).report.converged
