"""What a model should satisfy, written from the textbook in plain float64 NumPy."""

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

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
)


def dense(x):
    return x.toarray() if issparse(x) else np.asarray(x, float)


def kernel_matrix(kernel, p, q):
    p, q = dense(p), dense(q)
    if isinstance(kernel, Linear):
        return p @ q.T
    if isinstance(kernel, Gaussian):
        return np.exp(-kernel.gamma * cdist(p, q, "sqeuclidean"))
    inner = kernel.gamma * (p @ q.T) + kernel.coef0
    return inner**kernel.degree if isinstance(kernel, Polynomial) else np.tanh(inner)


def decision(model, x):
    k = kernel_matrix(model.kernel, x, model.support_vectors)
    return np.column_stack([k[:, m.support] @ (m.alphas * m.signs) + m.b for m in model.machines])


def _spread(gradient, can_rise, can_fall):
    return max(0, gradient[can_rise].max(initial=-np.inf) - gradient[can_fall].min(initial=np.inf))


def kkt_violation(learner, model, x, y=None, weights=None):
    """LIBSVM's stopping measure, from the model alone. Also asserts that the model is feasible."""
    weights = np.ones(x.shape[0]) if weights is None else np.asarray(weights, float)
    if model.class_weight:
        weights = weights * np.array(model.class_weight)[y]
    violations = []
    for machine, f in zip(model.machines, decision(model, x).T, strict=True):
        assert (machine.alphas > 0).all()
        beta = np.zeros(len(weights))
        beta[model.support_rows[machine.support]] = machine.alphas * machine.signs
        own = weights > 0
        if machine.negative is not None:
            own &= np.isin(y, [machine.positive, machine.negative])
        assert not beta[~own].any()
        target = np.ones(len(f)) if y is None else np.asarray(y)
        if machine.positive is not None:
            target = np.where(target == machine.positive, 1, -1)
        violations.append(_machine_violation(learner, beta[own], f[own], target[own], weights[own]))
    return max(violations)


def _machine_violation(learner, beta, f, y, weights):
    alpha = np.abs(beta)
    if isinstance(learner, OneClass):
        C = 1
        np.testing.assert_allclose(alpha.sum(), learner.nu * weights.sum(), rtol=1e-9)
    else:
        assert abs(beta.sum()) <= 1e-9 * max(1, alpha.sum())
    if isinstance(learner, NuSVC):
        C = alpha.sum() / (learner.nu * weights.sum())
    elif isinstance(learner, HardMargin):
        C = np.inf
    elif not isinstance(learner, OneClass):
        C = learner.C
    assert (alpha <= C * weights * (1 + 1e-10)).all()
    below = alpha < C * weights * (1 - 1e-10)

    if isinstance(learner, OneClass):
        return _spread(-f, below, alpha > 0)
    if isinstance(learner, EpsilonSVR | NuSVR):
        lift = (below | (beta < 0), beta > 0)
        lower = (beta < 0, below | (beta > 0))
        if isinstance(learner, NuSVR):
            return max(_spread(y - f, *lift), _spread(y - f, *lower))
        gradient = np.concatenate([y - f - learner.epsilon, y - f + learner.epsilon])
        return _spread(
            gradient, *(np.concatenate(masks) for masks in zip(lift, lower, strict=True))
        )
    assert (beta * y >= 0).all()
    can_rise, can_fall = np.where(y > 0, below, alpha > 0), np.where(y > 0, alpha > 0, below)
    if isinstance(learner, CSVC | HardMargin):
        return _spread(y - f, can_rise, can_fall)
    return max(_spread(y - f, can_rise & (y == s), can_fall & (y == s)) for s in (1, -1))
