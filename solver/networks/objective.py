"""A network's loss on some rows, and its gradient."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from solver.arrays import Floats, Ints
from solver.model import Basis
from solver.networks.hidden import Points, activations


@dataclass(frozen=True, eq=False)
class Layers:
    centers: Floats
    basis: Basis
    theta: Floats
    """One column per output: a_j for each centre, then b."""


class Gradient(NamedTuple):
    centers: Floats
    log_sigmas: Floats
    theta: Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """E = ½ Σ weights·‖f(x) − targets‖² + ½·ridge·‖a‖²"""

    points: Points
    y: Floats
    """Class codes, or the values to regress on."""
    n_classes: int
    weights: Floats
    ridge: float

    @property
    def n_outputs(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def targets(self, some: Ints | slice) -> Floats:
        """An output is 1 for its class and −1 for the rest. Two classes share the later one's."""
        y = self.y[some, np.newaxis]
        if not self.n_classes:
            return y
        return np.where(y == np.arange(self.n_classes)[-self.n_outputs :], 1.0, -1.0)

    def loss(self, layers: Layers, outputs: Floats, some: Ints | slice) -> float:
        """The share of these rows in E, given the network's `outputs` for them."""
        squares = self.weights[some] @ np.square(outputs - self.targets(some)).sum(axis=1)
        penalty = self.ridge * np.square(layers.theta[:-1]).sum()
        return float(squares + penalty * len(outputs) / len(self.y)) / 2

    def gradient(self, layers: Layers) -> tuple[float, Gradient]:
        """E and its gradient, by the chain rule through z_j = −‖x − c_j‖² / 2σ_j²."""
        a, b, precision = layers.theta[:-1], layers.theta[-1], layers.basis.sigmas**-2

        def of_batch(some: Ints, distances: Floats) -> tuple[float, Gradient]:
            rho = activations(distances, layers.basis)
            outputs = rho @ a + b
            by_output = self.weights[some, np.newaxis] * (outputs - self.targets(some))
            by_z = (by_output @ a.T) * rho
            if layers.basis.normalized:
                by_z -= rho * by_z.sum(axis=1, keepdims=True)
            towards_rows = by_z.T @ self.points.x[some] - by_z.sum(axis=0)[:, None] * layers.centers
            return self.loss(layers, outputs, some), Gradient(
                centers=towards_rows * precision[:, None],
                log_sigmas=np.einsum("ij,ij->j", by_z, distances) * precision,
                theta=np.vstack((rho.T @ by_output, by_output.sum(axis=0))),
            )

        penalty = np.vstack((self.ridge * a, np.zeros_like(b)))
        loss, total = 0.0, Gradient(np.zeros_like(layers.centers), np.zeros(len(a)), penalty)
        for _, (share, gradient) in self.points.map(layers.centers, of_batch):
            loss += share
            for whole, part in zip(total, gradient, strict=True):
                whole += part
        return loss, total
