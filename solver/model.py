"""What a fit returns: the model, and a report on how the solver stopped."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, get_args

import numpy as np

from solver.arrays import Floats, Ints, Matrix, Sparse, csr_array
from solver.kernels import Gaussian, Kernel
from solver.libsvm_rules import LibsvmRules

Scheme: TypeAlias = Literal["ovo", "ovr", "regression", "one_class"]
"""How the machines' decision values become a prediction. Two classes are always `ovo`."""

Stop: TypeAlias = Literal["converged", "stalled", "time_limit"]
"""`time_limit` stands for both of the caller's limits, in seconds and in steps."""


def worst_stop(stops: Iterable[Stop]) -> Stop:
    return max(stops, key=get_args(Stop).index, default="converged")


@dataclass(frozen=True)
class Calibration:
    """Platt's sigmoid: P(positive | f) = 1 / (1 + exp(−(slope·f + intercept)))."""

    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class Machine:
    """One decision function, f(x) = Σ alphas·signs·k(support_vectors[support], x) + b."""

    positive: int | None
    """The class on the positive side, the later of a pair; None without classes."""
    negative: int | None
    """The class on the negative side; None for "the rest", and without classes."""
    support: Ints
    alphas: Floats
    signs: Ints
    b: float
    calibration: Calibration | None = None


def compacted(machines: Sequence[Machine], n_rows: int) -> tuple[Ints, tuple[Machine, ...]]:
    """The rows that any machine has in its `support`, and the machines with positions in those."""
    used = np.zeros(n_rows, bool)
    for machine in machines:
        used[machine.support] = True
    position = np.cumsum(used) - 1
    renumbered = (replace(machine, support=position[machine.support]) for machine in machines)
    return np.flatnonzero(used), tuple(renumbered)


@dataclass(frozen=True, eq=False)
class Basis:
    """An RBF network's Gaussians, which take the kernel's place in each machine's sum."""

    sigmas: Floats
    """One width per centre."""
    normalized: bool
    """Whether each activation is divided by the sum of all activations."""

    @property
    def kernel(self) -> Gaussian:
        """The Gaussian kernel of the median width."""
        return Gaussian(0.5 / float(np.median(self.sigmas)) ** 2)

    @property
    def has_one_width(self) -> bool:
        return bool((self.sigmas == self.sigmas[0]).all())

    @property
    def is_kernel(self) -> bool:
        """Whether the network is a sum of kernel values, just as an SVM is."""
        return self.has_one_width and not self.normalized


@dataclass(frozen=True, eq=False)
class Model:
    kernel: Kernel
    scheme: Scheme
    n_classes: int
    """0 for regression and one-class."""
    support_vectors: Matrix
    """Shared by the machines; sparse if the training matrix was."""
    support_rows: Ints
    """The support vectors' rows in the training matrix, ascending."""
    machines: tuple[Machine, ...]
    class_weight: tuple[float, ...] | None = None
    libsvm: LibsvmRules | None = None
    """Set for a model that LIBSVM trained, so that it predicts by LIBSVM's rules."""
    basis: Basis | None = None
    """Set for an RBF network, whose support vectors are its centres, numbered from 0."""

    def coefficients(self) -> Sparse:
        """alphas·signs: (machines, support vectors)."""
        parts = (
            np.concatenate([machine.alphas * machine.signs for machine in self.machines]),
            np.concatenate([machine.support for machine in self.machines]),
            np.cumsum([0] + [len(machine.support) for machine in self.machines]),
        )
        return csr_array(parts, shape=(len(self.machines), self.support_vectors.shape[0]))


@dataclass(frozen=True)
class Report:
    """Figures of the returned model, computed in float64."""

    stop: Stop
    iterations: int
    objective: float
    """The dual's value as maximised, summed over machines."""
    duality_gap: float
    """Primal minus dual, summed over machines."""
    kkt_violation: float
    """The largest over machines; at most `tol` when converged."""
    seconds: float
    machine_iterations: tuple[int, ...] = ()
    """The steps of each machine, which sum to `iterations`."""

    @property
    def converged(self) -> bool:
        return self.stop == "converged"


@dataclass(frozen=True)
class Fit:
    model: Model
    report: Report
