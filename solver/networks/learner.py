"""What network to fit."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

from solver.errors import SolverError

Placement: TypeAlias = Literal["kmeans", "sample", "som"]
Method: TypeAlias = Literal["least_squares", "delta_rule"]

MOST_CENTERS = 2048
"""Least squares holds centres² numbers, and takes centres³ steps that cannot be interrupted."""
MOST_CENTER_CELLS = 1 << 24
"""The limit on centres × features. Centres are dense, whatever the rows are."""
SIGMA_RANGE = (1e-150, 1e150)


@dataclass(frozen=True, kw_only=True)
class Network:
    """Minimises ½ Σ weight·(f(x) − y)² + ½·ridge·‖a‖², where a class is y = ±1."""

    task: Literal["classification", "regression"]
    n_centers: int | None = None
    """By default 2√rows, up to 512. Never more than there are distinct rows."""
    centers: Placement = "kmeans"
    sigma: float | None = None
    """By default from the spacing of the centres."""
    normalized: bool = False
    fit: Method = "least_squares"
    ridge: float | None = None
    """By default 1e-3, or 1e-5 if normalised."""
    epochs: int | None = None
    """Passes of the delta rule; by default enough to see two million rows."""
    learning_rate: float = 1.0
    """The delta rule's first step. At 1, no row's error is overcorrected."""
    learn_centers: bool = False
    learn_widths: bool = False
    steps: int = 50
    """The steps of gradient descent on the centres and widths."""

    def __post_init__(self) -> None:
        valid = {
            "n_centers": self.n_centers is None or 1 <= self.n_centers <= MOST_CENTERS,
            "sigma": self.sigma is None or SIGMA_RANGE[0] <= self.sigma <= SIGMA_RANGE[1],
            "ridge": 0 <= self.penalty < math.inf,
            "epochs": self.epochs is None or self.epochs >= 1,
            "learning_rate": 0 < self.learning_rate <= 1,
            "steps": self.steps >= 1,
        }
        for name in (name for name, holds in valid.items() if not holds):
            raise SolverError(f"{name} is out of range: {getattr(self, name)}.")

    @property
    def penalty(self) -> float:
        """`ridge`, or its default. Normalised activations are small, so their weights are large."""
        if self.ridge is not None:
            return self.ridge
        return 1e-5 if self.normalized else 1e-3

    @property
    def descends(self) -> bool:
        return self.learn_centers or self.learn_widths

    @property
    def can_leave_one_out(self) -> bool:
        """Whether leave-one-out has a closed form, which needs least squares on fixed centres."""
        return self.fit == "least_squares" and not self.descends


def default_n_centers(n_rows: int, n_features: int) -> int:
    return max(
        1, min(math.ceil(2 * math.sqrt(n_rows)), 512, MOST_CENTER_CELLS // max(1, n_features))
    )


def default_epochs(n_rows: int) -> int:
    return min(max(2_000_000 // n_rows, 10), 5000)
