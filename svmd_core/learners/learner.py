"""What every family of learners does. A learner is a request's `learner`, with its methods."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, ClassVar, Self

import solver
from solver.arrays import Matrix
from svmd_core.budget import Budget
from svmd_core.learners.data import FitSize, TrainingData
from svmd_core.learners.model import Fit
from svmd_core.learners.options import Params
from svmd_core.learners.outcomes import Sweep
from svmd_core.learners.search_space import SearchSpace
from svmd_core.learners.tasks import Task
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Label
from svmd_core.tables.table import Column


class LearnerRequest(Body):
    """A learner whose type or task may still depend on the target."""

    starts_warm: ClassVar[bool] = False
    """Whether a fit can start from an earlier model's machines."""
    remedies: ClassVar[Mapping[str, str]] = {}
    """What to tell a user who gives one of these fields, which belong elsewhere."""

    type: str | None

    @abstractmethod
    def for_target(self, column: Column | None) -> tuple["Learner", list[Notice]]:
        """The learner with its type and task settled, and a warning if that was a guess."""

    def for_text(self) -> Self:
        """The request with the defaults that suit text."""
        return self


class Learner(LearnerRequest):
    type: str

    if TYPE_CHECKING:  # A family has it as a property, or as a field of the request.

        @property
        def task(self) -> Task | None: ...

    @property
    def takes_kernel_values(self) -> bool:
        """Whether a row holds its kernel values against the training rows, and not features."""
        return False

    def check(self, n_rows: int, width: int, labels: Sequence[Label]) -> None:
        """Refuse to train on so many rows and encoded columns, or with these classes."""

    def least_bytes(self, size: FitSize) -> int:
        """The memory that a fit is sure to take beside its matrix. A job is refused by this."""
        return 0

    @property
    @abstractmethod
    def imbalance_remedy(self) -> str | None:
        """What to try if one class is rare; None if there is nothing, or it has been done."""

    @property
    def weights_classes(self) -> bool:
        return False

    @property
    def calibrates(self) -> bool:
        """Whether its models and trials have probabilities."""
        return False

    @abstractmethod
    def train(
        self, data: TrainingData, budget: Budget, start: Sequence[solver.Machine] = ()
    ) -> Fit:
        """`start` is for a family that `starts_warm`."""

    @classmethod
    @abstractmethod
    def sweep(
        cls, learners: Sequence[Self], data: TrainingData, held_out: Matrix | None, budget: Budget
    ) -> Sweep:
        """Fit each learner and predict `held_out`, or each row from the others if that is None."""

    @classmethod
    def into_paths(cls, learners: Sequence[Self]) -> list[list[int]]:
        """The learners' positions, grouped so that `sweep` can share work within a group."""
        return [[position] for position in range(len(learners))]

    def check_leave_one_out(self) -> None:
        """Refuse if `sweep` cannot leave out one row at a time."""

    def can_vary(self, name: str, params: Params) -> bool:
        """Whether a candidate that has `params` can set the field `name`."""
        return name not in ("type", "task") and name in self.__class__.model_fields

    def with_params(self, params: Params) -> Self:
        """A validated copy with those fields replaced."""
        return self.model_validate(self.model_dump() | params)

    @abstractmethod
    def complexity(self) -> tuple[float, ...]:
        """Orders a family's learners from the smoothest model to the most flexible."""

    @abstractmethod
    def search_space(self, data: Callable[[], TrainingData], budget: Budget) -> SearchSpace:
        """`data` encodes the rows, so it is called only where a default depends on them."""

    def usual_values(self, names: Set[str], data: Callable[[], TrainingData]) -> dict[str, float]:
        """The values to try first for those of a grid's fields that have a usual one."""
        return {}
