"""A model in feature space: each machine's w, and where the support vectors lie.

At the optimum only support vectors have slack, so nearly every figure follows from the model.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solver.arrays import Floats, csr_array
from solver.errors import NeedsFeaturesError
from solver.expansion import Expansion
from solver.kernels import Linear, Precomputed
from solver.model import Machine, Model
from solver.theory.mercer import can_be_indefinite, is_semidefinite, spectrum
from solver.theory.radius import enclosing_radius
from solver.theory.record import TrainingRecord
from solver.threads import Team


@dataclass(frozen=True, eq=False)
class Geometry:
    """Each figure is computed when first asked for.

    Without a `record`, the support vectors stand in for the training rows.
    """

    model: Model
    record: TrainingRecord | None = None

    def __post_init__(self) -> None:
        is_recorded = self.record and self.record.support_decisions is not None
        if isinstance(self.model.kernel, Precomputed) and not is_recorded:
            raise NeedsFeaturesError

    @cached_property
    def eigenvalues(self) -> Floats:
        if self.record and self.record.eigenvalues is not None:
            return self.record.eigenvalues
        return spectrum(self.model.kernel, self.model.support_vectors)

    @cached_property
    def semidefinite(self) -> bool:
        """Whether the sampled kernel matrix is positive semi-definite and no ‖w‖² is negative."""
        if not can_be_indefinite(self.model.kernel):
            return True
        sampled = is_semidefinite(self.model.kernel, self.eigenvalues)
        return sampled and min(self._squared_norms, default=0) >= 0

    @cached_property
    def w_norms(self) -> Floats | None:
        """‖w‖ = √(βᵀKβ) per machine; None without a feature space."""
        return np.sqrt(np.maximum(self._squared_norms, 0)) if self.semidefinite else None

    @cached_property
    def radius(self) -> float | None:
        if not (self.model.n_classes and self.semidefinite):
            return None
        if self.record:
            return self.record.radius
        if not self.model.support_vectors.shape[0]:
            return None
        with Team() as team:
            return enclosing_radius(self.model.kernel, self.model.support_vectors, team)

    def w(self, index: int) -> Floats:
        """Σ alphas·signs·x, for the linear kernel."""
        machine = self.model.machines[index]
        vectors = self.model.support_vectors[machine.support]
        return np.asarray((machine.alphas * machine.signs) @ vectors)

    def slacks(self, index: int, epsilon: float | None = None) -> Floats | None:
        """ξ at each of the machine's support vectors: how far it falls short of its margin or tube.

        ν-SVR finds its own `epsilon`, which shows as the least residual among them.
        """
        machine = self.model.machines[index]
        f = self._k_betas[index] + machine.b
        if self.model.scheme != "regression":
            wanted = 0 if self.model.scheme == "one_class" else 1
            return np.maximum(wanted - machine.signs * f, 0)
        if self.record is None or self.record.support_targets is None:
            return None
        residuals = np.abs(self.record.support_targets[machine.support] - f)
        tube = residuals.min(initial=math.inf) if epsilon is None else epsilon
        return np.maximum(residuals - tube, 0)

    def n_errors(self, index: int) -> int | None:
        """Support vectors on the wrong side of the hyperplane."""
        if self.model.scheme == "regression":
            return None
        machine = self.model.machines[index]
        f = self._k_betas[index] + machine.b
        positive = f >= 0 if self.model.scheme == "one_class" else f > 0
        return int((positive != (machine.signs > 0)).sum())

    @cached_property
    def _k_betas(self) -> list[Floats]:
        """Per machine, f − b at its own support vectors."""
        machines = self.model.machines
        if isinstance(self.model.kernel, Precomputed):
            assert self.record and self.record.support_decisions is not None
            ends = np.cumsum([len(machine.support) for machine in machines])
            parts = np.split(self.record.support_decisions, ends[:-1])
            return [f - machine.b for f, machine in zip(parts, machines, strict=True)]
        with Team() as team:
            return [self._k_beta(machine, team) for machine in machines]

    def _k_beta(self, machine: Machine, team: Team) -> Floats:
        if not len(machine.support):
            return np.empty(0)
        vectors = self.model.support_vectors[machine.support]
        beta = csr_array((machine.alphas * machine.signs)[np.newaxis])
        return Expansion(self.model.kernel, vectors, beta, np.zeros(1)).at(vectors, team)[:, 0]

    @cached_property
    def _squared_norms(self) -> list[float]:
        machines = self.model.machines
        if isinstance(self.model.kernel, Linear):
            # Compute w itself, because βᵀKβ cancels badly far from the origin.
            return [float(np.square(self.w(index)).sum()) for index in range(len(machines))]
        pairs = zip(machines, self._k_betas, strict=True)
        return [float((machine.alphas * machine.signs * k_beta).sum()) for machine, k_beta in pairs]
