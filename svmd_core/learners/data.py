"""What a learner is fitted on."""

from dataclasses import dataclass
from functools import cached_property

from solver.arrays import Floats, Ints, Matrix
from svmd_core.learners.kernels import derive_gamma
from svmd_core.schemas import Label


@dataclass(frozen=True)
class FitSize:
    """What is known of a fit before its rows are encoded. No count is too high."""

    n_rows: int
    n_distinct: int
    width: int
    entries_per_row: float
    """Those that are not 0."""
    n_classes: int
    may_stop_early: bool


@dataclass(frozen=True, eq=False)
class TrainingData:
    x: Matrix
    y: Floats | Ints | None
    """Positions in `classes`, or the values to regress on. None for one-class."""
    weights: Floats
    seed: int = 0
    classes: tuple[Label, ...] = ()
    """The classes that occur in these rows."""
    labels: tuple[Label, ...] = ()
    """Every class that a request may name, though these rows may lack some."""

    @cached_property
    def scale_gamma(self) -> float | None:
        return derive_gamma(self.x, self.weights)
