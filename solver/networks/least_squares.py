"""Output weights from the normal equations, which new rows can be added to at any time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solver.arrays import Floats, Ints
from solver.model import Basis
from solver.networks.hidden import activations
from solver.networks.objective import Objective
from solver.qp.optimiser import Watch


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """(gram + ridge on a)·theta = moments, with u = (ρ, 1) for each row."""

    gram: Floats
    """Σ weight·u·uᵀ"""
    moments: Floats
    """Σ weight·u·targetsᵀ"""
    ridge: float

    @staticmethod
    def of(objective: Objective, centers: Floats, basis: Basis, watch: Watch) -> "NormalEquations":
        """The equations of all rows or, when time is up, of the rows seen so far."""

        def of_batch(some: Ints, distances: Floats) -> tuple[Floats, Floats]:
            roots = np.sqrt(objective.weights[some, np.newaxis])
            u = np.hstack((activations(distances, basis) * roots, roots))
            return u.T @ u, u.T @ (objective.targets(some) * roots)

        size, seen = len(centers) + 1, 0
        gram, moments = np.zeros((size, size)), np.zeros((size, objective.n_outputs))
        for some, (own_gram, own_moments) in objective.points.map(centers, of_batch):
            gram += own_gram
            moments += own_moments
            seen += len(some)
            watch.progress(seen / len(objective.y))
            if seen < len(objective.y) and watch.expired():
                break
        return NormalEquations(gram, moments, objective.ridge)

    def joined(self, gram: Floats, theta: Floats, share: float) -> "NormalEquations":
        """Add earlier rows, weighted by `share`. Their moments follow from `gram` and `theta`."""
        moments = gram @ theta
        moments[:-1] += self.ridge * theta[:-1]
        return NormalEquations(self.gram + share * gram, self.moments + share * moments, self.ridge)

    def solve(self) -> Floats:
        centred = self.moments[:-1] - np.outer(self._mean, self.moments[-1])
        a = self._whitening @ (self._whitening.T @ centred)
        return np.vstack((a, self.moments[-1] / self.gram[-1, -1] - self._mean @ a))

    def leverages(self, rho: Floats, weights: Floats) -> Floats:
        """How much of each row's output is owed to its own target."""
        spread = np.square((rho - self._mean) @ self._whitening).sum(axis=1)
        return np.asarray(weights * (spread + 1 / self.gram[-1, -1]))

    @cached_property
    def _mean(self) -> Floats:
        return np.asarray(self.gram[-1, :-1] / self.gram[-1, -1])

    @cached_property
    def _whitening(self) -> Floats:
        """W with W·Wᵀ the inverse, once centring has taken b out.

        Wide Gaussians are nearly collinear, so directions that are lost in rounding are left out.
        """
        values, vectors = np.linalg.eigh(
            self.gram[:-1, :-1] - np.outer(self._mean, self.gram[-1, :-1])
        )
        kept = values > 1e-15 * self.gram[:-1, :-1].trace()
        return np.asarray(vectors[:, kept] / np.sqrt(values[kept] + self.ridge))
