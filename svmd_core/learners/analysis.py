"""What a fitted model is told, and what it tells, when it is diagnosed."""

from dataclasses import dataclass, field
from typing import Protocol

from solver.arrays import Floats
from svmd_core.learners.outcomes import Training
from svmd_core.learners.tasks import Task


class DescribedLearner(Protocol):
    """A learner as a version records it: in full, or as far as an imported file states it."""

    @property
    def type(self) -> str: ...

    @property
    def task(self) -> Task | None: ...


@dataclass(frozen=True)
class History:
    """How the model was trained. A model from LIBSVM has no `training` or `n_rows`."""

    learner: DescribedLearner
    training: Training | None
    n_rows: int | None
    weighted: bool
    n_columns: int


@dataclass(frozen=True, eq=False)
class MachineFigures:
    """A figure is None where it does not apply, or where the model cannot tell."""

    n_rows: int | None
    n_errors: int | None = None
    vc_dimension: int | None = None
    margin: float | None = None
    w_norm: float | None = None
    radius: float | None = None
    n_free: int | None = None
    n_bounded: int | None = None
    loo_bound: float | None = None
    slacks: Floats | None = None
    """One for each of the machine's support vectors."""


@dataclass(frozen=True, eq=False)
class Analysis:
    machines: list[MachineFigures]
    has_kernel_matrix: bool
    """False for a model that is not a sum of kernel values."""
    slack_tolerance: float = 0.0
    """A slack below this may be the solver's inexactness."""
    estimates: list[str] = field(default_factory=list)
    """The names of the figures that are not exact."""
    notes: list[str] = field(default_factory=list)
