"""What every step between the column encoders and the learner does."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

from solver.arrays import Floats, Ints, Matrix
from svmd_core.archive import Archive
from svmd_core.budget import Budget
from svmd_core.errors import not_exportable
from svmd_core.graph import Tensor
from svmd_core.learners.data import TrainingData
from svmd_core.limits import Limits
from svmd_core.notices import Notice
from svmd_core.schemas import Body, Reply

Options = TypeVar("Options", bound=Body)


class DescribedTransform(Reply):
    """One step, as `/parameters` describes it."""

    type: str


@dataclass(frozen=True, eq=False)
class Transform(ABC, Generic[Options]):
    """A fitted map from rows of one width to rows of another."""

    type: ClassVar[str]
    """Its name in stored models, which never changes."""
    description_type: ClassVar[builtins.type[DescribedTransform]]
    is_affine: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def fit_each(
        cls, options: Sequence[Options], data: TrainingData, budget: Budget, limits: Limits
    ) -> list[tuple[Self, list[Notice]]]:
        """One fit for each of `options`, which differ only in size and so share their work.

        A row of weight 3 counts as that row three times.
        """

    @abstractmethod
    def apply(self, x: Matrix) -> Matrix:
        """A row's result is the same to the last bit in any batch: warm starts match rows by it."""

    def apply_in_graph(self, x: Tensor) -> Tensor:
        """`apply` for ONNX."""
        raise not_exportable(f"ONNX cannot hold the step `{self.type}`", "train without it")

    @property
    @abstractmethod
    def width(self) -> int:
        """Of the result."""

    @property
    def dense_width(self) -> int:
        """The cells that it makes of a row, however sparse the row is."""
        return 0

    @property
    def kept(self) -> Ints | None:
        """Set if the result is just these columns, which ascend."""
        return None

    @abstractmethod
    def pull_back(self, w: Floats) -> tuple[Floats, float]:
        """The v and c with w·apply(x) = v·x + c; unless `is_affine`, up to a factor per row."""

    @abstractmethod
    def describe(self) -> DescribedTransform: ...

    @abstractmethod
    def dump(self) -> Archive: ...

    @classmethod
    @abstractmethod
    def load(cls, state: Archive) -> Self: ...

    @abstractmethod
    def check(self, width: int) -> None:
        """Refuse state that no fit on `width` columns could have made."""
