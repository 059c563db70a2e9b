from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from solver import (
    Basis,
    Gaussian,
    Machine,
    Model,
    Network,
    Predictor,
    SolverError,
    fit_network,
    sweep_networks,
    update_network,
)
from solver.networks.hidden import Points
from solver.networks.objective import Layers, Objective
from solver.threads import Team
from tests.solver.truth import dense

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (300, 2))
VALUES = np.sin(2 * X[:, 0]) + X[:, 1] / 2 + RNG.normal(0, 0.1, 300)
CLASSES = np.digitize(VALUES, [-0.5, 0.5])
WEIGHTS = RNG.uniform(0.5, 2, 300)
REGRESSOR = Network(task="regression", n_centers=15)


def hidden(centers, basis, x):
    exponents = -cdist(dense(x), dense(centers), "sqeuclidean") / (2 * basis.sigmas**2)
    return softmax(exponents, axis=1) if basis.normalized else np.exp(exponents)


def outputs(found, x):
    return Predictor(found.model).decision(x)


def ridge_outputs(found, x, y, weights, at):
    """What scikit-learn's ridge regression makes of the same hidden layer."""
    layer = found.model.support_vectors, found.model.basis
    ridge = Ridge(found.learner.ridge, solver="svd").fit(hidden(*layer, x), y, weights)
    return ridge.predict(hidden(*layer, at)).reshape(at.shape[0], -1)


def test_a_network_with_an_svms_numbers_gives_its_decision_values():
    svm = SVC(C=10, gamma=0.5).fit(X, CLASSES > 0)
    a, k = svm.dual_coef_[0], len(svm.support_)
    machine = Machine(1, 0, np.arange(k), np.abs(a), np.sign(a).astype(int), svm.intercept_[0])
    model = Model(Gaussian(0.5), "ovo", 2, svm.support_vectors_, np.arange(k), (machine,))
    # Widths that differ in the last bit take the other way through the code.
    for sigmas in (np.ones(k), 1 + np.arange(k) % 2 * 2e-16):
        network = Predictor(replace(model, basis=Basis(sigmas, normalized=False)))
        np.testing.assert_allclose(network.decision(X)[:, 0], svm.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("centers", ["kmeans", "sample", "som"])
def test_least_squares_is_ridge_regression_on_the_activations(centers, normalized):
    learner = Network(task="classification", centers=centers, normalized=normalized)
    found = fit_network(learner, X, CLASSES, WEIGHTS)
    expected = ridge_outputs(found, X, 2 * np.eye(3)[CLASSES] - 1, WEIGHTS, X + 0.1)
    np.testing.assert_allclose(outputs(found, X + 0.1), expected, atol=1e-7)
    assert (outputs(found, X).argmax(axis=1) == CLASSES).mean() > 0.85


def test_the_defaults_let_a_normalised_network_follow_a_smooth_function():
    x = np.random.default_rng(0).normal(size=(3000, 8))
    y = x[:, 0] * x[:, 1] + x[:, 2] * x[:, 3] + x[:, 4]

    def error(normalized):
        found = fit_network(Network(task="regression", normalized=normalized), x[:2000], y[:2000])
        return np.mean(np.square(outputs(found, x[2000:])[:, 0] - y[2000:]))

    assert error(normalized=True) < error(normalized=False) / 2 < y.var() / 20


def test_each_way_of_placing_centres_does_what_it_says():
    def centers(how, k=16):
        return fit_network(replace(REGRESSOR, centers=how, n_centers=k), X, VALUES).model

    def error(model):
        return cdist(X, model.support_vectors, "sqeuclidean").min(axis=1).mean()

    sample, kmeans, som = centers("sample"), centers("kmeans"), centers("som")
    assert (cdist(sample.support_vectors, X).min(axis=1) == 0).all()
    assert max(error(kmeans), error(som)) < 0.7 * error(sample)
    winners = cdist(X, kmeans.support_vectors).argmin(axis=1)
    means = [X[winners == j].mean(axis=0) for j in range(16)]
    np.testing.assert_allclose(kmeans.support_vectors, means, atol=1e-12)
    # On a map, the centre nearest to each is one of its neighbours on the grid.
    nearest = np.argsort(cdist(som.support_vectors, som.support_vectors), axis=1)[:, 1]
    assert np.abs(np.subtract(np.divmod(nearest, 4), np.divmod(np.arange(16), 4))).max() == 1


@pytest.mark.parametrize("learn_widths", [False, True])
def test_normalised_outputs_far_from_all_centres(learn_widths):
    learner = replace(REGRESSOR, normalized=True, learn_widths=learn_widths, steps=3)
    model = fit_network(learner, X, VALUES).model
    [machine] = model.machines
    far = np.array([[1.0, 0.3]]) * np.geomspace(1, 1e6, 40)[:, None]
    rho = hidden(model.support_vectors, model.basis, far)
    expected = rho @ (machine.alphas * machine.signs) + machine.b
    np.testing.assert_allclose(Predictor(model).decision(far)[:, 0], expected, atol=1e-8)
    assert np.isfinite(Predictor(model).decision(np.array([[1e300, -1e300]]))).all()


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_gradients_agree_with_finite_differences(normalized, form):
    rng = np.random.default_rng(1)
    parts = [rng.normal(size=(4, 2)), rng.normal(0, 0.3, 4), rng.normal(size=(5, 3))]

    def loss():
        centers, log_sigmas, theta = parts
        f = hidden(centers, Basis(np.exp(log_sigmas), normalized), X) @ theta[:-1] + theta[-1]
        squares = WEIGHTS @ np.square(f - (2 * np.eye(3)[CLASSES] - 1)).sum(axis=1)
        return (squares + 0.7 * np.square(theta[:-1]).sum()) / 2

    with Team() as team:
        objective = Objective(Points.of(form(X), team), CLASSES, 3, WEIGHTS, ridge=0.7)
        layers = Layers(parts[0], Basis(np.exp(parts[1]), normalized), parts[2])
        value, gradient = objective.gradient(layers)
    assert value == pytest.approx(loss())
    for part, slopes in zip(parts, gradient, strict=True):
        for at in np.ndindex(part.shape):
            part[at] += 1e-6
            above = loss()
            part[at] -= 2e-6
            assert slopes[at] == pytest.approx((above - loss()) / 2e-6, rel=1e-5, abs=1e-5)
            part[at] += 1e-6


@pytest.mark.parametrize("normalized", [False, True])
def test_the_delta_rule_approaches_the_least_squares_loss(normalized):
    learner = replace(REGRESSOR, sigma=0.7, normalized=normalized)
    least = fit_network(learner, X, VALUES, WEIGHTS).loss
    losses = [
        fit_network(replace(learner, fit="delta_rule", epochs=epochs), X, VALUES, WEIGHTS).loss
        for epochs in (1, 30, 1000)
    ]
    assert least < losses[2] < losses[1] < losses[0]
    assert losses[2] < 1.001 * least


@pytest.mark.parametrize("fit", ["least_squares", "delta_rule"])
@pytest.mark.parametrize("learnt", ["learn_centers", "learn_widths"])
def test_descent_moves_only_what_it_is_asked_to(fit, learnt):
    learner = replace(REGRESSOR, n_centers=6, fit=fit, epochs=50, steps=20)
    fixed = fit_network(learner, X, VALUES)
    moved = fit_network(replace(learner, **{learnt: True}), X, VALUES)
    assert moved.loss < 0.9 * fixed.loss
    same_centers = np.array_equal(moved.model.support_vectors, fixed.model.support_vectors)
    assert same_centers != moved.model.basis.has_one_width == (learnt == "learn_centers")


@pytest.mark.parametrize("fit", ["least_squares", "delta_rule"])
@pytest.mark.parametrize("normalized", [False, True])
def test_descent_from_the_narrowest_width_leaves_a_model(fit, normalized):
    learner = replace(REGRESSOR, sigma=1e-150, fit=fit, epochs=1, normalized=normalized)
    moved = fit_network(replace(learner, learn_centers=True, learn_widths=True), X, VALUES)
    assert moved.loss <= fit_network(learner, X, VALUES).loss


@pytest.mark.parametrize("memory", [1, 0.25, 0])
def test_a_least_squares_update_equals_a_fit_on_all_rows(memory):
    found = fit_network(replace(REGRESSOR, learn_widths=True, steps=3), X[:100], VALUES[:100])
    for new in (slice(100, 299), slice(299, 300)):
        share = memory if new.start == 100 else 1
        found = update_network(
            found.learner, found.model, found.gram, X[new], VALUES[new], memory=share
        )
    weights = np.r_[np.full(100, memory), np.ones(200)]
    np.testing.assert_allclose(
        outputs(found, X), ridge_outputs(found, X, VALUES, weights, X), atol=1e-7
    )


def test_a_delta_rule_update_learns_near_the_new_rows():
    learner = replace(REGRESSOR, n_centers=40, sigma=0.4, fit="delta_rule", epochs=100)
    found = fit_network(learner, X, VALUES)
    corner, elsewhere = (X > 1).all(axis=1), (X < 0).all(axis=1)
    updated = update_network(learner, found.model, None, X[corner], VALUES[corner] + 1)
    change = outputs(updated, X) - outputs(found, X)
    assert change[corner].mean() == pytest.approx(1, abs=0.1)
    assert np.abs(change[elsewhere]).max() < 0.2


def test_leaving_one_out_equals_refitting_the_output_weights():
    x, y, weights = X[:40], VALUES[:40], WEIGHTS[:40]
    [trial] = sweep_networks([REGRESSOR], x, y, weights, held_out=None)
    found = fit_network(REGRESSOR, x, y, weights)
    for row in range(0, 40, 5):
        others = weights * (np.arange(40) != row)
        expected = ridge_outputs(found, x, y, others, x[[row]])
        assert trial.predicted[row] == pytest.approx(expected.item(), abs=1e-7)


def test_the_result_depends_on_the_seed_and_not_on_threads_or_form():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 30)) * (rng.random((1500, 30)) < 0.2)
    learner, y = replace(REGRESSOR, n_centers=400, centers="sample"), x.sum(axis=1)
    one = outputs(fit_network(learner, x, y, threads=1), x)
    assert np.array_equal(one, outputs(fit_network(learner, x, y, threads=3), x))
    np.testing.assert_allclose(one, outputs(fit_network(learner, csr_array(x), y), x), atol=1e-9)
    assert not np.allclose(one, outputs(fit_network(learner, x, y, seed=1), x))


def test_a_weight_counts_as_copies_of_the_row():
    counts = np.random.default_rng(0).integers(0, 4, 300)
    weighted = fit_network(REGRESSOR, X, VALUES, counts)
    copied = fit_network(REGRESSOR, X.repeat(counts, axis=0), VALUES.repeat(counts))
    np.testing.assert_allclose(outputs(weighted, X), outputs(copied, X), atol=1e-8)


@pytest.mark.parametrize("fit", ["least_squares", "delta_rule"])
def test_progress_rises_and_a_time_limit_leaves_a_model(fit):
    learner, seen = replace(REGRESSOR, fit=fit, epochs=3, learn_centers=True, steps=3), []
    assert fit_network(learner, X, VALUES, on_progress=seen.append).stop == "converged"
    assert seen == sorted(seen) and seen[0] < 0.1 and seen[-1] == 1
    rushed = fit_network(replace(learner, epochs=10**9), X, VALUES, time_limit=0)
    assert rushed.stop == "time_limit"
    assert np.mean(np.square(outputs(rushed, X)[:, 0] - VALUES)) < VALUES.var()


@pytest.mark.parametrize("fit", ["least_squares", "delta_rule"])
def test_identical_rows_give_one_centre_and_the_mean(fit):
    learner = replace(REGRESSOR, fit=fit, ridge=0)
    found = fit_network(learner, np.ones((20, 2)), np.arange(20))
    assert found.learner.n_centers == 1
    assert outputs(found, np.zeros((1, 2))).item() == pytest.approx(9.5, abs=0.01)


def test_what_has_no_answer_is_refused():
    with pytest.raises(SolverError, match="scale"):
        fit_network(REGRESSOR, X * 1e200, VALUES)
    with pytest.raises(SolverError, match="Classes"):
        fit_network(Network(task="classification"), X, VALUES)
    with pytest.raises(SolverError, match="n_centers"):
        Network(task="regression", n_centers=10**6)
