import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax

from solver import CSVC, Gaussian, Linear, NuSVC, Predictor, fit
from solver.calibration import fit_sigmoid
from solver.multiclass import couple


def answers(learner, x, y, queries, weights=None):
    predictor = Predictor(fit(learner, x, y, weights).model)
    decision = predictor.decision(queries)
    return predictor.predict(decision), predictor.probability(decision)


def blobs(priors, n, seed):
    """Unit Gaussians, with the exact posterior of each row."""
    rng = np.random.default_rng(seed)
    centres = np.array([[0, 0], [2, 0], [0, 2.0]])[: len(priors)]
    y = rng.choice(len(priors), n, p=priors)
    x = centres[y] + rng.normal(size=(n, 2))
    return x, y, softmax(np.log(priors) - np.square(x[:, None] - centres).sum(axis=2) / 2, axis=1)


@pytest.mark.parametrize(
    ("learner", "priors", "error"),
    [
        (CSVC(kernel=Linear(), probability=True), [0.7, 0.3], 0.02),
        (CSVC(kernel=Linear(), C=1e-5, probability=True), [0.5, 0.5], 0.02),
        (NuSVC(kernel=Linear(), probability=True), [0.5, 0.5], 0.02),
        (CSVC(kernel=Linear(), probability=True), [0.5, 0.3, 0.2], 0.02),
        (CSVC(kernel=Linear(), probability=True, multiclass="ovr"), [0.4, 0.3, 0.3], 0.05),
    ],
)
def test_probabilities_approach_the_true_posterior(learner, priors, error):
    x, y, _ = blobs(priors, 3000, seed=0)
    queries, _, posterior = blobs(priors, 1000, seed=1)
    labels, probability = answers(learner, x, y, queries)
    assert np.abs(probability - posterior).mean() < error
    assert probability.sum(axis=1) == pytest.approx(1)
    assert (labels == probability.argmax(axis=1)).all()


def test_class_weights_move_the_label_and_not_the_probability():
    x, y, _ = blobs([0.95, 0.05], 4000, seed=0)
    queries, classes, posterior = blobs([0.95, 0.05], 4000, seed=1)
    learner = CSVC(kernel=Linear(), probability=True, class_weight=(1, 19))
    labels, probability = answers(learner, x, y, queries)
    assert np.abs(probability - posterior).mean() < 0.01
    assert (
        labels[classes == 1].mean() > 0.75 > 0.5 > probability.argmax(axis=1)[classes == 1].mean()
    )


def test_a_memorised_noise_label_is_not_believed():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 10)), rng.integers(2, size=600)
    _, probability = answers(CSVC(kernel=Gaussian(0.3), C=100, probability=True), x, y, x)
    assert np.abs(probability - 0.5).max() < 0.2


def test_few_distinct_rows_give_their_frequencies():
    x = np.repeat([[0.0], [1.0]], 500, axis=0)
    y = np.repeat([0, 1, 0, 1], [400, 100, 150, 350])
    _, probability = answers(CSVC(kernel=Gaussian(1), probability=True), x, y, x[[0, -1]])
    assert probability[:, 1] == pytest.approx([0.2, 0.7], abs=0.01)


def test_four_rows_at_a_tiny_c():
    x, y = np.array([[0.0], [1], [8], [9]]), [0, 0, 1, 1]
    labels, probability = answers(CSVC(kernel=Linear(), C=0.001, probability=True), x, y, x)
    assert labels.tolist() == probability.argmax(axis=1).tolist() == y


@pytest.mark.parametrize("half", [3, 50])
def test_identical_rows_are_a_coin_toss(half):
    x, y = np.ones((2 * half, 1)), np.repeat([0, 1], half)
    _, probability = answers(CSVC(kernel=Gaussian(1), probability=True), x, y, x[:1])
    assert probability[0] == pytest.approx([0.5, 0.5], abs=0.01)


def test_sigmoid_maximises_platts_likelihood():
    rng = np.random.default_rng(0)
    y = rng.choice([-1.0, 1], 300)
    f, weights = y + rng.normal(size=300), rng.uniform(1, 3, 300)
    positive, negative = weights[y > 0].sum(), weights[y < 0].sum()
    t = np.where(y > 0, (positive + 1) / (positive + 2), 1 / (negative + 2))

    def loss(line):
        p = expit(line[0] * f + line[1])
        return -weights @ (t * np.log(p) + (1 - t) * np.log(1 - p))

    sigmoid = fit_sigmoid(f, y, weights)
    assert [sigmoid.slope, sigmoid.intercept] == pytest.approx(minimize(loss, [1, 0]).x, abs=1e-4)


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20)
    earlier, later = np.triu_indices(5, 1)
    assert couple(p[:, later] / (p[:, later] + p[:, earlier]), 5) == pytest.approx(p)
