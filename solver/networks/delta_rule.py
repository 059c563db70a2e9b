"""Output weights learnt online: after each row, Δa_j = ε·(y − f(x))·ρ_j and Δb = ε·(y − f(x))."""

import numpy as np

from solver.arrays import Floats, Ints
from solver.jit import reordering
from solver.networks.hidden import activations
from solver.networks.objective import Layers, Objective
from solver.qp.optimiser import Watch

_KEPT_CELLS = 1 << 24
"""Up to this many activations are computed once and kept for all epochs."""


def delta_rule(
    objective: Objective, layers: Layers, epochs: int, rate: float, seed: int, watch: Watch
) -> tuple[Floats, int]:
    """`layers.theta` after going over the rows in random order, and the number of steps taken.

    ε falls linearly to 0, so that the weights settle. From a blank start the rule sees each ρ_j
    less its mean, which b makes up for: otherwise their common part would force tiny steps.
    A trained network keeps the plain rule, whose changes stay near the rows that cause them.
    """
    n_rows, n_centers = len(objective.y), len(layers.centers)

    def hidden(_: Ints, distances: Floats) -> Floats:
        return activations(distances, layers.basis)

    keep = n_rows * n_centers <= _KEPT_CELLS
    kept = list(objective.points.map(layers.centers, hidden)) if keep else []
    total, shares = objective.weights.sum(), objective.weights / objective.weights.max()
    some, rho = kept[0] if keep else next(objective.points.map(layers.centers, hidden))
    mean = np.average(rho, axis=0, weights=objective.weights[some]) * (not layers.theta.any())
    typical = np.average(np.square(rho - mean).sum(axis=1), weights=objective.weights[some])

    # b's input is as large as the typical activation, so that it learns at the same pace.
    unit = np.sqrt(typical / n_centers) or 1.0
    a = np.array(layers.theta[:-1].T, order="C")
    level = (layers.theta[-1] + a @ mean) / unit
    rng, steps, decay = np.random.default_rng(seed), 0, objective.ridge / total
    for _ in range(epochs):
        for some, rho in kept or objective.points.map(layers.centers, hidden):
            if steps and watch.expired():
                return np.vstack((a.T, level * unit - a @ mean)), steps
            left = 1 - (steps + np.arange(len(some))) / (epochs * n_rows)
            order = rng.permutation(len(some))
            rates = rate * left * shares[some[order]]
            targets = objective.targets(some)
            _steps(rho, mean, unit, targets, order, rates, 4 * typical + unit**2, decay, a, level)
            steps += len(some)
            watch.progress(steps / (epochs * n_rows))
    return np.vstack((a.T, level * unit - a @ mean)), steps


@reordering
def _steps(
    rho: Floats,
    mean: Floats,
    unit: float,
    targets: Floats,
    order: Ints,
    rates: Floats,
    scale: float,
    decay: float,
    a: Floats,
    level: Floats,
) -> None:
    """ε is the row's rate over `scale`, or over its own ‖input‖² if that would overcorrect."""
    centred = np.empty(len(mean))
    for step, row in enumerate(order):
        length = unit * unit
        for j in range(len(mean)):
            centred[j] = rho[row, j] - mean[j]
            length += centred[j] * centred[j]
        epsilon = min(rates[step] / (scale + decay), 1 / (length + decay))
        for output in range(len(a)):
            error = targets[row, output] - level[output] * unit
            for j in range(len(mean)):
                error -= a[output, j] * centred[j]
            for j in range(len(mean)):
                a[output, j] += epsilon * (error * centred[j] - decay * a[output, j])
            level[output] += epsilon * error * unit
