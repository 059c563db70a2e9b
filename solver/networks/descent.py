"""Gradient descent on the centres and widths, with L-BFGS choosing the steps."""

import contextlib
from dataclasses import replace

import numpy as np

from solver.arrays import Floats
from solver.networks.learner import SIGMA_RANGE, Network
from solver.networks.least_squares import NormalEquations
from solver.networks.objective import Layers, Objective
from solver.qp.optimiser import Watch

_LARGEST_LOG_CHANGE = 20.0


class _StopError(Exception):
    """Time is up, or the next step cannot be computed."""


def descend(
    objective: Objective, start: Layers, learner: Network, watch: Watch
) -> tuple[Layers, int]:
    """The layers of the lowest loss met, and the number of gradients taken.

    Under least squares the output weights are solved for at every point. The loss is flat in them
    there, so its gradient in the rest needs no correction (variable projection). After the delta
    rule they descend with the rest.
    """
    from scipy.optimize import minimize  # Slow to import, and seldom needed.

    solves = learner.fit == "least_squares"
    # The variables are changes from the start; a centre's are in units of the width.
    width = float(start.basis.sigmas.mean())
    moving = (learner.learn_centers, learner.learn_widths, not solves)
    sizes = np.multiply(moving, (start.centers.size, len(start.centers), start.theta.size))
    quiet = replace(watch, progress=lambda _: None)

    def layers_at(changes: Floats) -> Layers:
        shifts, growth, nudges = np.split(changes, np.cumsum(sizes)[:-1])
        centers, basis = start.centers, start.basis
        if learner.learn_centers:
            centers = centers + width * shifts.reshape(centers.shape)
        if learner.learn_widths:
            factors = np.exp(growth.clip(-_LARGEST_LOG_CHANGE, _LARGEST_LOG_CHANGE))
            basis = replace(basis, sigmas=(basis.sigmas * factors).clip(*SIGMA_RANGE))
        if solves:
            theta = NormalEquations.of(objective, centers, basis, quiet).solve()
            return Layers(centers, basis, theta)
        return Layers(centers, basis, start.theta + nudges.reshape(start.theta.shape))

    best, losses = start, list[float]()

    def evaluate(changes: Floats) -> tuple[float, Floats]:
        nonlocal best
        if not np.isfinite(changes).all():  # A very narrow Gaussian overflows the gradient.
            raise _StopError
        layers = layers_at(changes)
        if watch.expired():
            raise _StopError
        loss, gradient = objective.gradient(layers)
        if loss < min(losses, default=np.inf):
            best = layers
        losses.append(loss)
        watch.progress(min(1.0, len(losses) / learner.steps))
        parts = (width * gradient.centers, gradient.log_sigmas, gradient.theta)
        flat = np.concatenate([p.ravel() for p, moves in zip(parts, moving, strict=True) if moves])
        unit = losses[0] or 1.0
        return loss / unit, flat / unit

    with contextlib.suppress(_StopError):
        minimize(
            evaluate,
            np.zeros(sizes.sum()),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": learner.steps, "maxcor": 5},
        )
    return best, len(losses)
